// Package overview examines several sources side by side, and puts the results in one table with the worst first.
// It is how status, doctor, audit and drift cover more than one source.
package overview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/sys/panics"
)

// Report is what a command finds of one source.
type Report interface {
	fmt.Stringer
	// Err is nil unless the source has a fault.
	Err() error
	Summary() Summary
}

// Summary is a report's part of an overview.
type Summary struct {
	State string   // a word or two
	Cells []string // one for each of Config.Columns
	// Weight orders the sources that have a fault, and those that have none. The highest comes first.
	Weight int64
	// Details are the paragraphs to print below the table. A source that is well has none.
	Details []string
}

// Source is one to examine.
type Source struct {
	Name string
	// BadContract, if set, is why it cannot be examined.
	BadContract error
	Examine     func(context.Context) (Report, error)
}

// ErrUnused is for Examine to return of a source that has never had a ledger, and need not have one.
// That is a fault only if it holds for all.
var ErrUnused = errors.New("no source has a ledger in this store; check store.url")

// Config says what to examine.
type Config struct {
	Sources []Source
	Columns []string // after those for the source and its state
	// AtOnce is how many are examined side by side. It bounds the memory and the connections.
	AtOnce int
	// Progress, if set, is told how many are done, by one goroutine at a time.
	Progress func(done int)
}

// Overview is the results, the worst first.
type Overview struct {
	Sources []Result `json:"sources"`

	columns []string
}

// Result is that of one source.
type Result struct {
	Source string `json:"source"`
	State  string `json:"state"`
	Passed bool   `json:"passed"`
	// Error says why there is no Report.
	Error  string `json:"error,omitempty"`
	Report Report `json:"report,omitempty"`

	grade   grade
	summary Summary
}

// grade orders results, the worst first.
type grade int

const (
	badContract grade = iota
	notExamined
	faulty
	well
	unused
)

// Run fails only if ctx ends. One source's failure is its result, and stops no other.
func Run(ctx context.Context, cfg Config) (*Overview, error) {
	results := make([]Result, len(cfg.Sources))
	var mu sync.Mutex // guards done
	done := 0

	var examining errgroup.Group
	examining.SetLimit(cfg.AtOnce)
	for i, source := range cfg.Sources {
		if ctx.Err() != nil {
			break
		}
		examining.Go(func() error {
			results[i] = examine(ctx, source)
			mu.Lock()
			defer mu.Unlock()
			done++
			if cfg.Progress != nil {
				cfg.Progress(done)
			}
			return nil
		})
	}
	_ = examining.Wait() // each result has its own failure
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// An empty store more likely means a wrong store.url than sources that are well.
	isUsed := func(r Result) bool { return r.grade != unused }
	if !slices.ContainsFunc(results, isUsed) {
		for i := range results {
			results[i] = failure(results[i].Source, ErrUnused)
		}
	}
	slices.SortFunc(results, worstFirst)
	return &Overview{Sources: results, columns: cfg.Columns}, nil
}

func examine(ctx context.Context, source Source) Result {
	if source.BadContract != nil {
		result := failure(source.Name, source.BadContract)
		result.State = "bad_contract"
		result.grade = badContract
		result.summary.Details[0] += "\n  Next: fix the contract. A running daemon picks it up by itself."
		return result
	}

	var report Report
	var summary Summary
	err := panics.Catch(func() (err error) {
		report, err = source.Examine(ctx)
		if err == nil {
			summary = report.Summary()
		}
		return err
	})
	if errors.Is(err, ErrUnused) {
		return Result{Source: source.Name, State: "unused", Passed: true, grade: unused}
	}
	if err != nil {
		return failure(source.Name, err)
	}

	result := Result{Source: source.Name, State: summary.State, Report: report, grade: faulty, summary: summary}
	if report.Err() == nil {
		result.Passed = true
		result.grade = well
	}
	return result
}

func failure(source string, err error) Result {
	return Result{
		Source:  source,
		State:   "error",
		Error:   err.Error(),
		grade:   notExamined,
		summary: Summary{Details: []string{err.Error()}},
	}
}

func worstFirst(a, b Result) int {
	return cmp.Or(
		cmp.Compare(a.grade, b.grade),
		cmp.Compare(b.summary.Weight, a.summary.Weight),
		cmp.Compare(a.Source, b.Source),
	)
}
