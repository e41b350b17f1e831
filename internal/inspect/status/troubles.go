package status

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"bronzed/internal/lake/trouble"
	"bronzed/internal/sys/words"
)

// This file has what the running daemons say of the source themselves.

func (e *examiner) readTroubles(ctx context.Context) error {
	const timeout = 15 * time.Second
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	troubles, err := trouble.Read(limited, e.cfg.Stores.Main, e.report.Source)
	if err != nil {
		e.note("troubles_unknown", e.command("status"),
			"The daemons' error reports cannot be read, so a failing daemon may look as if it is not running: %v. "+
				"Allow listing and reading under trouble/ in the store.", err)
	}
	e.report.Troubles = troubles
	e.unreported = slices.Clone(troubles)
	return ctx.Err()
}

// isHeldUp reports whether a daemon runs, and has said why it lands nothing.
func (e *examiner) isHeldUp() bool {
	return slices.ContainsFunc(e.report.Troubles, func(t trouble.Trouble) bool {
		return t.Kind != trouble.RefusedContract
	})
}

// take removes some troubles from those that are yet to be reported, and returns them.
func (e *examiner) take(matches func(trouble.Trouble) bool) (taken []trouble.Trouble) {
	for _, t := range e.unreported {
		if matches(t) {
			taken = append(taken, t)
		}
	}
	e.unreported = slices.DeleteFunc(e.unreported, matches)
	return taken
}

// stoppedFor returns a sentence to add to a problem, if daemons have stopped the source for that very cause.
func (e *examiner) stoppedFor(cause string) string {
	same := e.take(func(t trouble.Trouble) bool {
		return t.Kind == trouble.Stopped && strings.Contains(t.Cause, cause)
	})
	if len(same) == 0 {
		return ""
	}
	return " " + e.whoAndSince(same) + " has stopped this source for that reason, and keeps retrying it."
}

// reportTroubles puts them before the other problems, which they may have caused.
func (e *examiner) reportTroubles(context.Context) error {
	var problems []Problem
	for len(e.unreported) > 0 {
		first := e.unreported[0]
		same := e.take(func(t trouble.Trouble) bool { return t.Kind == first.Kind && t.Cause == first.Cause })
		problems = append(problems, e.describeTrouble(same))
	}
	e.report.Problems = slices.Insert(e.report.Problems, 0, problems...)
	return nil
}

var acceptInCause = regexp.MustCompile(`bronzed accept --source \w+ (\w+)`)

// describeTrouble takes the same trouble of one or more daemons.
func (e *examiner) describeTrouble(same []trouble.Trouble) Problem {
	t := same[0]
	next := e.command("doctor")
	var what, remedy string
	switch t.Kind {
	case trouble.Spool:
		what = "is running, but cannot write to its spool, and keeps trying"
		remedy = "Nothing is lost. Make room in spool.dir on that host, or fix the folder, and it goes on by itself."
	case trouble.BadContract:
		what = "is running, but has no valid contract for this source"
		remedy = "Fix the contract in that daemon's schemas.dir, and it starts the source by itself."
	case trouble.RefusedContract:
		what = "refuses a change to the contract, and goes on with the old one"
		remedy = "Undo or fix the change. To apply a breaking change, restart the daemon."
		next = "bronzed contract check OLD NEW"
	default:
		what = "is running, but has stopped this source, and keeps retrying it"
		remedy = "Once that is fixed, it goes on by itself."
		if accept := acceptInCause.FindStringSubmatch(t.Cause); accept != nil {
			next = e.command("accept", accept[1])
		}
	}

	// A note comes from the store, so it must not drive the terminal.
	cause := words.Printable(strings.TrimSuffix(strings.ReplaceAll(t.Cause, "\n", "; "), "."))
	return Problem{
		Kind: string(t.Kind),
		What: fmt.Sprintf("%s %s: %s. %s", e.whoAndSince(same), what, cause, remedy),
		Next: next,
	}
}

// whoAndSince starts a sentence. The troubles are in order, the oldest first.
func (e *examiner) whoAndSince(same []trouble.Trouble) string {
	var hosts []string
	for _, t := range same {
		host := words.Printable(t.Host)
		if host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	who := "a daemon"
	if len(hosts) > 0 {
		who += " on " + strings.Join(hosts, " and on ")
	}
	since := same[0].Since
	return fmt.Sprintf("Since %s (%s ago), %s",
		since.UTC().Format(time.RFC3339), words.Span(e.report.Time.Sub(since)), who)
}
