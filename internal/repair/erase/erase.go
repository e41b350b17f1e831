// Package erase finds all that is stored of some people, to remove it (Erase) or to give it out (Export).
// Both work beside running daemons, and can be killed and run again. docs/reference/erasure.md has the rules.
//
//	rows.go                 finds the rows of a batch that have some names, by its files' indexes
//	people.go, handle.go    learn from those rows what else the people are known by
//	devices.go              does so for their sessions and anonymous ids
//	placeholders.go         keeps them from following an id that all guests have
//	search.go, sources.go   repeat both until nothing new turns up, in one source and across them
//	topic.go                searches the records that have yet to land, too
//	suppress.go             keeps the people's earlier records from landing
//	files.go, versions.go   change the files
//	warehouse.go            does all that in Snowflake: expired.go in the landing tables, and models.go in the pack's
package erase

import (
	"context"
	"errors"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/models"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/vault"
)

// Target is a source to erase in.
type Target struct {
	Config rewrite.Config
	// Topic is nil if the source has none.
	Topic *Topic
}

// Options are those of Erase.
type Options struct {
	People People
	// Events removes the people's bronze rows too.
	Events bool
	// AllowWholeMessages lets it delete a quarantined message that may hold other people's rows too.
	AllowWholeMessages bool
	// ReadAll has it read every row, and so apply all earlier erasures anew.
	ReadAll bool
	// Pack has the statements that erase people in its models. With nil, no model is touched.
	Pack *models.Pack
	// PlanLacksModels is true if the settings make none of the models, so that their databases need not exist.
	PlanLacksModels bool
	// LeftOutPacks are those whose models the account may still have. If it does, the erasure is refused.
	LeftOutPacks []*models.Pack
	// Confirm is shown what would be removed, before anything is.
	Confirm func(Record) bool
}

// eraser is one source's part of an erasure.
type eraser struct {
	cfg    rewrite.Config
	opts   Options
	job    *rewrite.Job
	search *search

	// earlier is the suppressions from before this run.
	earlier vault.Suppressions
	// unfinished is the suppressions without a receipt, besides this run's last. This run finishes them too.
	unfinished []int64
	// suppression is this run's last, or nil. Salt is what its hashes were made with.
	suppression *ledger.Entry
	salt        []byte

	result Erasure
}

// Erase removes people's vault rows and quarantined bytes, their values from other people's rows, and with Events
// their bronze rows. It asks Confirm first. Then it suppresses them in every source, so that what has yet to
// arrive is covered, and so that a later run knows all that this one has found. Only then does it rewrite.
//
// The record has no sources if the error came before anything was removed.
func Erase(ctx context.Context, targets []Target, opts Options) (Record, error) {
	cache, err := newRangeCache(targets[0].Config.Source.ScratchDir)
	if err != nil {
		return Record{}, err
	}
	defer cache.close()

	var all erasers
	for _, target := range targets {
		e, err := newEraser(ctx, target, opts, cache)
		if err != nil {
			return Record{}, inSource(target.Config.Source.Contract, err)
		}
		all = append(all, e)
	}

	if err := all.askTopics(ctx); err != nil {
		return Record{}, err
	}
	if err := all.each(ctx, (*eraser).forecast); err != nil {
		return Record{}, err
	}
	if targets[0].Config.DryRun {
		return all.record(), nil
	}
	if !opts.Confirm(all.record()) {
		return Record{}, rewrite.ErrDeclined
	}

	if err := all.suppress(ctx); err != nil {
		return Record{}, err
	}
	var failures []error
	for _, e := range all {
		failures = append(failures, inSource(e.cfg.Source.Contract, e.remove(ctx)))
	}
	return all.record(), errors.Join(failures...)
}

type erasers []*eraser

func (all erasers) searches() (searches []*search) {
	for _, e := range all {
		searches = append(searches, e.search)
	}
	return searches
}

// each stops at the first failure.
func (all erasers) each(ctx context.Context, step func(*eraser, context.Context) error) error {
	for _, e := range all {
		if err := step(e, ctx); err != nil {
			return inSource(e.cfg.Source.Contract, err)
		}
	}
	return nil
}

func (all erasers) record() Record {
	var sources []Erasure
	for _, e := range all {
		people := e.search.known
		result := e.result
		result.Source = e.cfg.Source.Contract.Name
		result.IDs = len(people.owners().IDs)
		result.Contacts = people.countContacts()
		result.Unreached = e.search.unreached()
		result.Unread = e.search.backlog.unread
		result.NothingLanded = !e.job.Reader.SawBatch
		result.Complete = result.Complete && !result.IsAmbiguous()
		sources = append(sources, result)
	}
	return newRecord(sources, all[0].opts.Events)
}

// newEraser fails if the erasure could not be finished, and else searches the source for the names that were given.
func newEraser(ctx context.Context, target Target, opts Options, cache *rangeCache) (*eraser, error) {
	cfg := target.Config
	job, err := rewrite.NewJob(ctx, cfg)
	if err != nil {
		return nil, err
	}
	e := &eraser{cfg: cfg, opts: opts, job: job}
	if err := e.checkModelsInReach(ctx); err != nil {
		return nil, err
	}
	if err := job.Check(ctx); err != nil {
		return nil, err
	}

	finder := newRowFinder(cfg.Source, cache)
	finder.readsAll = opts.ReadAll
	finder.writesIndexes = !cfg.DryRun
	e.search, err = newSearch(cfg.Source, job.Reader, finder, opts.People)
	if err != nil {
		return nil, err
	}
	e.search.warehouse = cfg.Warehouse
	e.search.backlog = backlog{topic: target.Topic, since: job.Reader.View.Last()}

	e.earlier, err = e.search.recallErasures(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.takeOverUnfinished(ctx); err != nil {
		return nil, err
	}
	return e, e.search.catchUp(ctx)
}

// remove does all that follows the suppression. The receipts come last, as they say that nothing is left.
func (e *eraser) remove(ctx context.Context) error {
	e.result.Rows = Rows{}
	if err := e.job.Run(ctx, func() error { return e.rewriteMatches(ctx) }); err != nil {
		return err
	}
	warehouseErr := e.eraseInWarehouse(ctx)
	if err := errors.Join(warehouseErr, e.deleteOldCopies(ctx), e.search.backlog.check()); err != nil {
		return err
	}
	if err := e.writeReceipts(ctx); err != nil {
		return err
	}
	e.result.Complete = true
	return nil
}
