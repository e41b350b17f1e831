package erase

import (
	"context"
	"fmt"
	"sync"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/words"
	"bronzed/router"
	"bronzed/router/erasure"
)

// The suppression drops the people's records that wait in the topic. One of those may be all
// that ties an address to them, so they are searched first.

// Topic is how an erasure reaches the records that have yet to land.
type Topic struct {
	// Ends returns how far the topic reaches, or nil if there is none.
	Ends func(context.Context) (*ledger.LogEnds, error)
	// Read visits records as the router takes them. If it fails, it counts the offsets that it has not read.
	Read func(ctx context.Context, wanted kafka.Range, visit func([]router.Record)) (unread int64, err error)
}

// backlog is the records that wait in a source's topic.
type backlog struct {
	topic *Topic
	// ends is nil if there is no topic, or the broker has not said how far it reaches.
	ends *ledger.LogEnds
	// since is the entry at whose offsets the records begin: the last when this run began, or else the earliest
	// unfinished suppression, which may have dropped records that nobody has searched.
	since *ledger.Entry

	// The records before searchedUpTo have been searched for the names that were known in a round.
	searchedUpTo *ledger.LogEnds
	round        int

	// unread counts those that could not be, and failure says why.
	unread  int64
	failure error
}

// askTopics learns how far each topic reaches now, and searches the sources until nothing new turns up.
func (all erasers) askTopics(ctx context.Context) error {
	var asking sync.WaitGroup
	for _, e := range all {
		asking.Go(func() { e.askTopic(ctx) })
	}
	asking.Wait()
	return searchTogether(ctx, all.searches())
}

// askTopic lets a broker that does not answer hold up no erasure. The record says so.
func (e *eraser) askTopic(ctx context.Context) {
	waiting := &e.search.backlog
	if waiting.topic == nil || e.result.TopicUnasked {
		return
	}
	ends, err := waiting.topic.Ends(ctx)
	if err != nil {
		e.cfg.Log.Warn("the broker did not say how far the topic reaches", "error", err)
		e.result.TopicUnasked = true
		return
	}
	waiting.ends = ends
}

// scanTopic looks for more of the people in the records that wait.
func (s *search) scanTopic(ctx context.Context) error {
	b := &s.backlog
	if b.ends == nil {
		return nil
	}
	wanted := kafka.Range{Until: b.ends}
	if b.searchedUpTo != nil && b.round == s.known.round && b.searchedUpTo.Topic.SameTopic(b.ends.Topic) {
		wanted.From = b.searchedUpTo.Ends
	} else {
		if b.since.HasStream() && b.since.Stream.SameTopic(b.ends.Topic) {
			wanted.From = b.since.Next
		}
		b.unread = 0
		b.failure = nil
	}
	b.searchedUpTo = b.ends
	b.round = s.known.round
	if wanted.Size() == 0 {
		return nil
	}

	unread, err := b.topic.Read(ctx, wanted, s.recordSearcher(wanted.Size()))
	if err != nil {
		b.unread += unread
		b.failure = err
	}
	return ctx.Err()
}

// recordSearcher returns a function that learns from the rows of records, of which there are up to total.
func (s *search) recordSearcher(total int64) func([]router.Record) {
	pending := passTerms{names: s.known.allNames()}
	terms := pending.current()
	isWanted := func(name erasure.Name) bool { return terms[name.Term()] }
	var done int64
	return func(records []router.Record) {
		s.source.ShowProgress("reading the topic", done, total)
		done += int64(len(records))

		// The router is busy with a row while that is visited, so learning, which needs it too, comes after.
		var found []erasure.Evidence
		s.known.router.EachEvidence(records, isWanted, func(evidence *erasure.Evidence) {
			if evidence.Owner.Has(isWanted) || evidence.Before.Has(isWanted) {
				found = append(found, *evidence)
			}
		})
		for i := range found {
			s.known.learn(&found[i])
		}
	}
}

// check fails if some records could not be searched.
func (b *backlog) check() error {
	if b.failure == nil {
		return nil
	}
	// The cause is not wrapped, as a missing setting would pass for a wrong call that has changed nothing.
	return fmt.Errorf("could not read %s in the topic, which may show more addresses of theirs: %s. "+
		"Fix that, and run this again with the same people",
		words.Plural(b.unread, "waiting record", "waiting records"), b.failure.Error())
}
