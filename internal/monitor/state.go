package monitor

import (
	"cmp"
	"slices"
	"time"

	"bronzed/ingest"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/trouble"
)

// state is one thing that the pages say about a source.
type state struct {
	Tone         tone
	Name, Advice string
	// These are set for a trouble.
	Cause string
	Since time.Time
}

// tone is how bad a state is. Its values are classes in page.css.
type tone string

const (
	bad  tone = "bad"
	warn tone = "warn"
	good tone = "good"
)

func worstFirst(a, b state) int {
	order := []tone{bad, warn, good}
	return cmp.Compare(slices.Index(order, a.Tone), slices.Index(order, b.Tone))
}

// states returns at least one, the worst first. The monitor is nil if no daemon runs.
func (s *Source) states(m *Monitor) []state {
	var all []state
	for _, t := range s.troubles() {
		all = append(all, stateOfTrouble(t, s.name))
	}

	if m != nil {
		all = append(all, m.state(m.cfg.Read(), m.cfg.Backlog()))
	} else if len(all) == 0 {
		all = append(all, state{Tone: warn, Name: "Starting", Advice: "If this lasts, the log says why."})
	}
	slices.SortStableFunc(all, worstFirst)
	return all
}

func stateOfTrouble(t trouble.Trouble, source string) state {
	s := state{Tone: bad, Name: string(t.Kind), Cause: t.Cause, Since: t.Since}
	switch t.Kind {
	case trouble.BadContract:
		s.Name = "Bad contract"
		s.Advice = "This source does not run, and its records wait for as long as Kafka keeps them. " +
			"Fix its contract in schemas.dir: it then starts with no restart."
	case trouble.Stopped:
		s.Name = "Stopped"
		s.Advice = "Its records wait for as long as Kafka keeps them. It is tried again about twice a minute, and " +
			"goes on once the cause is fixed. To check all that it needs, run: bronzed doctor --source " + source
	case trouble.Spool:
		s.Name = "Spool is failing"
		s.Advice = "Each batch is dropped and read again, which loses nothing. " +
			"Make room on the disk of spool.dir, or fix its permissions."
	case trouble.RefusedContract:
		s.Tone = warn
		s.Name = "Contract refused"
		s.Advice = "The old contract stays in force. Fix the file, or undo the change. " +
			"A restart takes any valid contract."
	}
	return s
}

func (m *Monitor) state(reading ingest.Reading, backlog ship.Backlog) state {
	held := spoolOf(reading)
	source := " --source " + m.cfg.Source

	switch {
	case isStuck(reading):
		return state{
			Tone:   bad,
			Name:   "Stuck",
			Advice: "Records are waiting, and not for the broker or a store. Restart this process: that loses nothing.",
		}
	case !m.consuming.Load():
		return state{
			Tone: warn,
			Name: "Not consuming",
			Advice: "It is joining its group, or waiting for Kafka or a store. The log says which, and so does: " +
				"bronzed doctor" + source,
		}
	case held.sealed > 0 && time.Since(held.opened) > m.cfg.Batching.MaxAge+time.Minute:
		return state{
			Tone:   warn,
			Name:   "Waiting for the store",
			Advice: "A sealed batch is late. If the log shows errors, run: bronzed doctor" + source,
		}
	case backlog.Failed > 0:
		return state{
			Tone:   bad,
			Name:   "Loads have failed",
			Advice: "The log has Snowflake's reasons. Fix the cause, then run: bronzed replay" + source + " --failed",
		}
	case backlog.Overdue > 0:
		return state{
			Tone:   warn,
			Name:   "Loads are overdue",
			Advice: "Files are published, and Snowflake has not loaded them. Run: bronzed doctor" + source,
		}
	}
	return state{Tone: good, Name: "Landing"}
}
