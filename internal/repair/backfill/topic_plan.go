package backfill

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/repair/rewrite"
)

// topicPlan is what a replay to a topic stores before it sends a record. It never changes.
type topicPlan struct {
	Selection selection `json:"selection"`
	// LastEntry is where the ledger ended. Later batches are not part of the replay.
	LastEntry int64 `json:"last_entry"`
	// Files is a hash of the files that the records come from.
	Files string `json:"files"`

	TopicID string `json:"topic_id"`
	// Starts holds, by partition, the offset of the replay's first record.
	Starts   []int64    `json:"starts"`
	Producer producerID `json:"producer"`

	key      string
	finished bool
	isNew    bool // this run made it
}

// selection is the flags that decide which records are sent.
type selection struct {
	From       time.Time `json:"from,omitzero"`
	Before     time.Time `json:"before,omitzero"`
	Batches    []string  `json:"batches,omitempty"`
	Lanes      []string  `json:"lanes,omitempty"`
	RestorePII bool      `json:"restore_pii,omitempty"`
}

func newSelection(choice rewrite.Choice, restorePII bool) selection {
	s := selection{From: choice.From, Before: choice.Before, RestorePII: restorePII}
	for _, batches := range choice.Batches {
		s.Batches = append(s.Batches, batches.String())
	}
	s.Batches = slices.Compact(slices.Sorted(slices.Values(s.Batches)))
	s.Lanes = slices.Compact(slices.Sorted(slices.Values(choice.Lanes)))
	return s
}

func (s selection) choice() (rewrite.Choice, error) {
	choice := rewrite.Choice{From: s.From, Before: s.Before, Lanes: s.Lanes}
	for _, text := range s.Batches {
		batches, err := rewrite.ParseBatchRange(text)
		if err != nil {
			return rewrite.Choice{}, err
		}
		choice.Batches = append(choice.Batches, batches)
	}
	return choice, nil
}

// String returns the flags. It also names the plan, so two selections are the same if these are.
func (s selection) String() string {
	var flags []string
	if !s.From.IsZero() {
		flags = append(flags, "--from "+s.From.Format(time.DateOnly))
	}
	if !s.Before.IsZero() {
		flags = append(flags, "--to "+s.Before.AddDate(0, 0, -1).Format(time.DateOnly))
	}
	if len(s.Batches) > 0 {
		flags = append(flags, "--batch "+strings.Join(s.Batches, ","))
	}
	if len(s.Lanes) > 0 {
		flags = append(flags, "--lane "+strings.Join(s.Lanes, ","))
	}
	if s.RestorePII {
		flags = append(flags, "--restore-pii")
	}
	if len(flags) == 0 {
		return "no selection flags"
	}
	return strings.Join(flags, " ")
}

const howToStartAnew = "To send every record again, give --again with a name that is new for this topic"

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// series names the replays that take account of each other: those to one cluster, with the same --again.
func (p *producer) series() string { return shortHash(p.topic.cluster + "\x00" + p.opts.Again) }

func (p *producer) readPlans(ctx context.Context) (plans []*topicPlan, err error) {
	main := p.source.Stores.Main
	folder := p.source.Ledger.ReplayFolder(p.opts.Topic, p.series())
	for object, err := range main.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if !ledger.IsReplayPlan(object.Key) {
			continue
		}

		content, err := store.ReadAll(ctx, main, object.Key)
		if err != nil {
			return nil, err
		}
		plan := &topicPlan{key: object.Key}
		if err := json.Unmarshal(content, plan); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w. %s", object.Key, err, howToStartAnew)
		}
		plan.finished, err = store.Exists(ctx, main, ledger.ReplayFinishedKey(plan.key))
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// findOrMakePlan returns the plan of an earlier run of the same command, or else a new one.
func (p *producer) findOrMakePlan(ctx context.Context) (*topicPlan, error) {
	plans, err := p.readPlans(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the plans of earlier replays: %w", err)
	}

	chosen := newSelection(p.choice, p.opts.RestorePII)
	key := p.source.Ledger.ReplayPlanKey(p.opts.Topic, p.series(), shortHash(chosen.String()))
	for _, plan := range plans {
		if plan.key != key {
			continue
		}
		if plan.TopicID != p.topic.id {
			return nil, p.cannotResume("the topic was deleted and created again")
		}
		return plan, nil
	}

	for _, other := range plans {
		if err := p.checkAgainstOther(ctx, other); err != nil {
			return nil, err
		}
	}

	return p.makePlan(ctx, chosen, key)
}

// makePlan stores a new plan, unless this is a dry run.
func (p *producer) makePlan(ctx context.Context, chosen selection, key string) (plan *topicPlan, err error) {
	plan = &topicPlan{
		Selection: chosen,
		LastEntry: p.reader.View.Last().Number,
		TopicID:   p.topic.id,
		key:       key,
		isNew:     true,
	}
	plan.Files, err = p.hashFiles(ctx, plan.LastEntry)
	if err != nil {
		return nil, err
	}
	_, plan.Starts, err = p.topic.offsets(ctx)
	if err != nil {
		return nil, err
	}
	if p.opts.DryRun {
		return plan, nil
	}

	plan.Producer, err = p.topic.newProducerID(ctx)
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	err = p.source.Stores.Main.Create(ctx, key, bytes.NewReader(content))
	if errors.Is(err, store.ErrExists) { // another run of the same command was first
		return p.findOrMakePlan(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("store the replay's plan: %w", err)
	}
	return plan, nil
}

// checkAgainstOther lets a new selection follow only finished replays of other records.
func (p *producer) checkAgainstOther(ctx context.Context, other *topicPlan) error {
	if other.TopicID != p.topic.id {
		return nil // its records went with that topic
	}
	if !other.finished {
		return fmt.Errorf("a replay to %q with another selection (%s) is unfinished; run that one again first. %s",
			p.opts.Topic, other.Selection, howToStartAnew)
	}
	sent, err := other.Selection.choice()
	if err != nil {
		return err
	}
	inBoth := func(f ledger.File) bool { return sent.HasLane(f) && p.choice.HasLane(f) }
	return p.reader.Each(ctx, "checking", 1, other.LastEntry, p.choice, func(batch ledger.BatchFiles) error {
		if !sent.Has(batch) || len(batch.Select(inBoth)) == 0 {
			return nil
		}
		if p.opts.DryRun {
			p.result.Repeats = true
			return nil
		}
		return fmt.Errorf("a replay with another selection (%s) has sent its records to %q already. %s",
			other.Selection, p.opts.Topic, howToStartAnew)
	})
}

func (p *producer) hashFiles(ctx context.Context, lastEntry int64) (string, error) {
	sum := sha256.New()
	err := p.reader.Each(ctx, "checking", 1, lastEntry, p.choice, func(batch ledger.BatchFiles) error {
		for _, committed := range p.filesOf(batch) {
			sum.Write([]byte(committed.File.Key + "\n")) // a name never gets other content
		}
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// countSent returns, by partition, how many of the plan's records the topic has. It fails unless that is certain.
func (p *producer) countSent(ctx context.Context, plan *topicPlan) ([]int64, error) {
	counts := make([]int64, len(plan.Starts))
	if plan.isNew {
		return counts, nil
	}
	files, err := p.hashFiles(ctx, plan.LastEntry)
	if err != nil {
		return nil, err
	}
	if files != plan.Files {
		return nil, p.cannotResume("a repair or an expiry has changed its files")
	}

	firsts, ends, err := p.topic.offsets(ctx)
	if err != nil {
		return nil, err
	}
	if len(ends) != len(plan.Starts) {
		return nil, p.cannotResume("the topic has another number of partitions")
	}
	for partition, start := range plan.Starts {
		if firsts[partition] > start || ends[partition] < start {
			return nil, p.cannotResume(fmt.Sprintf("records of partition %d have been deleted", partition))
		}
		counts[partition] = ends[partition] - start
	}

	problem, err := p.topic.checkWrittenBy(ctx, plan.Producer, plan.Starts, ends)
	if err != nil {
		return nil, fmt.Errorf("read %q, to see where the replay had got to: %w", p.opts.Topic, err)
	}
	if problem != "" {
		return nil, p.cannotResume(problem)
	}
	return counts, nil
}

func (p *producer) cannotResume(change string) error {
	return fmt.Errorf("since this replay to %q began, %s. bronzed cannot tell which records the topic lacks, "+
		"so it sends none. %s", p.opts.Topic, change, howToStartAnew)
}

func (p *producer) recordFinished(ctx context.Context, plan *topicPlan) error {
	key := ledger.ReplayFinishedKey(plan.key)
	err := p.source.Stores.Main.Create(ctx, key, strings.NewReader("All records were sent.\n"))
	if err != nil && !errors.Is(err, store.ErrExists) {
		return fmt.Errorf("all records are sent, but that could not be recorded: %w. Run the same command again", err)
	}
	return nil
}
