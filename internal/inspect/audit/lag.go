package audit

import (
	"context"
	"fmt"
	"time"

	"bronzed/internal/lake/ledger"
)

const brokerTimeout = 3 * time.Second

// logEnds is the broker's answer.
type logEnds struct {
	topic   ledger.Stream
	offsets map[int32]int64
	err     error
}

// askBroker asks in the background. The first function waits for the answer,
// until brokerTimeout after the question, and puts the lag in the report.
func (a *auditor) askBroker(ctx context.Context) (showLag, cancel func()) {
	if a.cfg.Ends == nil || a.report.LastEntry == 0 {
		return func() {}, func() {}
	}

	ctx, cancel = context.WithCancel(ctx)
	answer := make(chan logEnds, 2) // the first counts, and neither sender waits
	timer := time.AfterFunc(brokerTimeout, func() {
		answer <- logEnds{err: fmt.Errorf("the broker did not answer within %s", brokerTimeout)}
	})

	go func() {
		topic, offsets, err := a.cfg.Ends(ctx)
		answer <- logEnds{topic: topic, offsets: offsets, err: err}
		timer.Stop()
	}()
	return func() { a.showLag(<-answer) }, cancel
}

func (a *auditor) showLag(ends logEnds) {
	if !a.previous.HasStream() && a.previous.Number == a.report.LastEntry {
		return // there are only imports
	}

	s := a.report.stream(a.previous.Stream.ID)
	switch {
	case ends.err != nil:
		a.report.note("The lag is unknown: %v.", ends.err)
	case s == nil || a.previous.Number != a.report.LastEntry:
		a.report.note("The lag is unknown: the last entry cannot be read.")
	case !s.SameTopic(ends.topic):
		a.report.note(
			"The lag is unknown: the broker has %s, and the ledger has read %s.",
			describeTopic(ends.topic),
			describeTopic(s.Stream),
		)
	default:
		rewound := false
		for partition, end := range ends.offsets {
			p := s.partition(partition)
			if end < p.Next {
				rewound = true
			} else {
				p.Lag = new(end - p.Next)
			}
		}
		if rewound {
			a.report.note(
				"Some partitions show no lag, because their log on the broker ends before the ledger's offset. " +
					"Run `bronzed run`, which says how to continue.",
			)
		}
	}
}
