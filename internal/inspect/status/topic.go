package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/words"
)

// Topic is how far the ledger is behind the broker. What is nil is not known, or does not apply.
type Topic struct {
	Name    string `json:"name"`
	Group   string `json:"group"`
	Members *int   `json:"members"`
	Lag     int64  `json:"lag"` // offsets that have not landed, including those in open batches
	// Oldest is the timestamp of the oldest record among them.
	Oldest           *time.Time `json:"oldest"`
	RetentionSeconds *int64     `json:"retention_seconds"`
	// HeadroomSeconds is the time until retention may delete that record.
	HeadroomSeconds *int64      `json:"headroom_seconds"`
	Partitions      []Partition `json:"partitions"`
	// Unavailable lists the partitions whose leaders gave no answer. They are in none of the figures.
	Unavailable []int32 `json:"unavailable,omitempty"`
}

// Partition is one partition's part of that.
type Partition struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start"`
	Next      int64 `json:"next"` // the first offset that has not landed
	End       int64 `json:"end"`
	Lag       int64 `json:"lag"`
	// Headroom is the landed offsets that the broker must delete before it reaches Next. Below 0, it has passed it.
	Headroom int64 `json:"headroom"`
}

func (e *examiner) examineTopic(ctx context.Context) error {
	seen, err := e.inspectTopic(ctx)
	if err != nil {
		e.report.lacksTopic = errors.Is(err, kafka.ErrNoTopic)
		e.problem("broker", e.command("doctor"), "The lag is not known: %v.%s", err, e.stoppedFor(err.Error()))
		return ctx.Err()
	}

	e.report.Topic = e.describe(seen)
	switch {
	case seen.Change != "":
		accept := e.command("accept", string(seen.Change))
		e.problem(
			"halted",
			accept,
			"No daemon can run: %s. If that is a mistake, correct it; if not, accept it.%s",
			seen.Found,
			e.stoppedFor(accept),
		)
	case e.isHeldUp():
		// The cases below would advise starting a daemon, and one is running.
		if seen.Continues {
			e.checkRetention()
		}
	case e.last.Number == 0:
		e.problem(
			"no_ledger",
			e.command("run"),
			"There is no ledger in %s: no daemon has run yet, or store.url is wrong.",
			e.cfg.Stores.Main,
		)
	case !e.last.HasStream():
		e.note("no_stream", e.command("run"), "The ledger has only imports. No daemon has read the topic yet.")
	case !seen.Continues:
		e.problem(
			"recreated",
			e.command("run"),
			"The topic was re-created. A daemon will read the new topic from its start, as a new stream.",
		)
	default:
		e.checkRetention()
		e.checkProgress()
	}

	if err := seen.Unavailable.Err(); err != nil {
		e.problem(
			"unavailable",
			e.command("doctor"),
			"Check the brokers. Daemons land the other partitions, but %v",
			err,
		)
	}
	return nil
}

func (e *examiner) inspectTopic(ctx context.Context) (*kafka.Inspection, error) {
	if e.cfg.BrokerFault != nil {
		return nil, e.cfg.BrokerFault
	}
	return e.cfg.Checker.Inspect(ctx, e.last)
}

func (e *examiner) describe(seen *kafka.Inspection) *Topic {
	t := &Topic{Name: e.cfg.Checker.Kafka.Topic, Group: e.cfg.Checker.Kafka.Group, Members: seen.Members}
	t.Unavailable = seen.Unavailable.Partitions()
	for _, extent := range seen.Partitions {
		next := extent.Start
		if seen.Continues && !slices.Contains(e.last.Unstarted, extent.Partition) {
			next = e.last.Next[extent.Partition]
		}

		lag := max(0, extent.End-max(next, extent.Start))
		t.Partitions = append(t.Partitions, Partition{
			Partition: extent.Partition,
			Start:     extent.Start,
			Next:      next,
			End:       extent.End,
			Lag:       lag,
			Headroom:  next - extent.Start,
		})

		t.Lag += lag
		if !extent.Oldest.IsZero() && (t.Oldest == nil || extent.Oldest.Before(*t.Oldest)) {
			t.Oldest = new(extent.Oldest.UTC())
		}
	}

	if seen.Retention != nil {
		t.RetentionSeconds = new(int64(seen.Retention.Seconds()))
		if t.Oldest != nil {
			t.HeadroomSeconds = new(int64(t.Oldest.Add(*seen.Retention).Sub(e.report.Time).Seconds()))
		}
	}
	return t
}

func (e *examiner) checkRetention() {
	var passed int64
	for _, p := range e.report.Topic.Partitions {
		passed += max(0, -p.Headroom)
	}

	headroom := e.report.Topic.HeadroomSeconds
	switch {
	case passed > 0:
		e.problem(
			"retention",
			e.command("run"),
			"Retention has deleted %s that have not landed. Unless a daemon has already read them, they are lost, "+
				"and a daemon will record the gap. Raise the topic's retention.",
			words.Plural(passed, "offset", "offsets"),
		)
	case headroom != nil && *headroom < *e.report.Topic.RetentionSeconds/4:
		e.problem(
			"retention",
			e.command("run"),
			"Records that have not landed have less than a quarter of their retention left. "+
				"Raise the topic's retention, and start more processes.",
		)
	}
}

func (e *examiner) checkProgress() {
	t := e.report.Topic
	timeout := e.cfg.MaxAge + grace
	quietSince := e.last.Time
	if e.report.LastBatch != nil {
		quietSince = e.report.LastBatch.Time
	}
	if t.Lag == 0 {
		return
	}
	if t.Members != nil && *t.Members == 0 {
		e.problem(
			"not_running",
			e.command("run"),
			"No daemon is in group %s, and the lag is %s.",
			t.Group,
			words.Plural(t.Lag, "offset", "offsets"),
		)
		return
	}
	if t.Oldest == nil || e.report.Time.Sub(*t.Oldest) < timeout {
		return
	}

	if e.report.Time.Sub(quietSince) > timeout {
		e.problem(
			"not_landing",
			e.command("doctor"),
			"Records are waiting, and nothing has landed for %s. The daemons' logs say why.",
			words.Span(e.report.Time.Sub(quietSince)),
		)
		return
	}

	e.note(
		"behind",
		e.command("run"),
		"Batches are landing, but the backlog is %s old. If it is not shrinking, start more processes.",
		words.Span(e.report.Time.Sub(*t.Oldest)),
	)
}
