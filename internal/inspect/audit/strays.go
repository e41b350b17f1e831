package audit

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// keySet holds files as 64-bit hashes, so that a million take some 20 MB.
type keySet struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

// fileLocation is a file's store and key.
type fileLocation struct {
	inVault bool
	key     string
}

func newKeySet() keySet { return keySet{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}} }

func (s keySet) addFiles(entry *ledger.Entry) {
	if entry == nil {
		return
	}
	for _, file := range entry.Added() {
		s.hashes[maphash.Comparable(s.seed, fileLocation{file.InVault, file.Key})] = struct{}{}
	}
}

func (s keySet) has(p fileLocation) bool {
	_, found := s.hashes[maphash.Comparable(s.seed, p)]
	return found
}

// straySearch looks for files that no entry names. A listed file that the
// covered entries do not name is a suspect, until the other entries are ruled out.
type straySearch struct {
	audit    *auditor
	from     time.Time // older files are not looked at
	newest   int64     // the highest entry that was read
	unread   []int64   // the entries before Since that are not read yet
	suspects []fileLocation
}

const suspectsAtOnce = 1000

func (a *auditor) findStrays(ctx context.Context) error {
	s := &straySearch{audit: a, newest: a.report.LastEntry, unread: a.earlier}
	if len(a.earlier) > 0 {
		// Use the store's clock, which is the one that dates the files.
		before, err := a.cfg.Stores.Main.Stat(ctx, a.cfg.Ledger.EntryKey(a.earlier[len(a.earlier)-1]))
		if err != nil {
			return fmt.Errorf("read the time of the last entry before the audited range: %w", err)
		}
		s.from = before.Modified
		if int64(len(a.earlier)) < a.report.FirstEntry-1 {
			a.incomplete = true
		}
	}

	for _, inVault := range []bool{false, true} {
		if err := s.search(ctx, inVault); err != nil {
			return err
		}
	}
	return s.checkSuspects(ctx)
}

func (s *straySearch) search(ctx context.Context, inVault bool) error {
	in := s.audit.cfg.Stores.For(inVault)
	for _, folder := range s.audit.cfg.Ledger.DataFolders() {
		for object, err := range in.List(ctx, folder) {
			if err != nil {
				return s.listingFailed(ctx, inVault, fmt.Errorf("list %s in %s: %w", folder, in, err))
			}
			if err := s.consider(ctx, inVault, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// listingFailed makes a note of the error if it is the vault's, and the source never had a vault.
func (s *straySearch) listingFailed(ctx context.Context, inVault bool, err error) error {
	if !inVault || s.audit.previous.Number == 0 || s.audit.previous.KeyFingerprint != "" || ctx.Err() != nil {
		return err
	}
	s.audit.report.note("The vault, which this source does not use, was not searched for stray files: %v.", err)
	return nil
}

func (s *straySearch) consider(ctx context.Context, inVault bool, object store.Object) error {
	at := (fileLocation{inVault, object.Key})
	if !s.audit.known.has(at) && !object.Modified.Before(s.from) {
		s.suspects = append(s.suspects, at)
	}
	if len(s.suspects) < suspectsAtOnce {
		return nil
	}
	return s.checkSuspects(ctx)
}

func (s *straySearch) checkSuspects(ctx context.Context) error {
	if err := s.readLaterEntries(ctx); err != nil {
		return err
	}
	if err := s.readEarlierEntries(ctx); err != nil {
		return err
	}

	s.dropKnownSuspects()
	if len(s.suspects) > 0 && s.newest == 0 && !s.audit.incomplete {
		s.audit.incomplete = true
		s.audit.report.found.add(s.audit.entryFinding(
			MissingEntry,
			1,
			"the ledger in %s is empty, yet there are files of %s",
			s.audit.cfg.Stores.Main,
			s.audit.cfg.Ledger.Source(),
		))
	}

	for _, stray := range s.suspects {
		remedy := "bronzed did not put it there. Move it away, " +
			"and delete from the warehouse any rows that were loaded from it."
		if s.audit.incomplete {
			remedy = "Keep it: it may belong to an entry that is missing or damaged. Restore the ledger, " +
				"and run `bronzed audit` again."
		}
		s.audit.report.found.add(Finding{
			Code:    StrayFile,
			Key:     stray.key,
			Remedy:  remedy,
			Problem: fmt.Sprintf("no entry names %q in %s", stray.key, s.audit.cfg.Stores.For(stray.inVault)),
		})
	}

	s.suspects = s.suspects[:0]
	return nil
}

// dropKnownSuspects drops the suspects that an entry has named by now.
func (s *straySearch) dropKnownSuspects() {
	s.suspects = slices.DeleteFunc(s.suspects, s.audit.known.has)
}

// readLaterEntries reads what daemons have committed during the audit. A file is
// published after its entry, so that of any file listed so far exists by now.
func (s *straySearch) readLaterEntries(ctx context.Context) error {
	s.dropKnownSuspects()
	for len(s.suspects) > 0 {
		there, err := s.audit.hasEntry(ctx, s.newest+1)
		if err != nil {
			return err
		}
		if !there {
			return nil
		}

		if err := s.learn(ctx, []int64{s.newest + 1}); err != nil {
			return err
		}
		s.newest++
	}
	return nil
}

// readEarlierEntries goes back from Since, as a batch may be published long after its entry.
func (s *straySearch) readEarlierEntries(ctx context.Context) error {
	for len(s.unread) > 0 && len(s.suspects) > 0 {
		split := max(0, len(s.unread)-requestsAtOnce)
		if err := s.learn(ctx, s.unread[split:]); err != nil {
			return err
		}
		s.unread = s.unread[:split]
	}
	return nil
}

// learn reads entries, and drops the suspects that they name.
func (s *straySearch) learn(ctx context.Context, numbers []int64) error {
	inspections, err := inParallel(ctx, numbers, requestsAtOnce, s.audit.readEntry)
	if err != nil {
		return err
	}
	for _, seen := range inspections {
		s.audit.known.addFiles(seen.entry)
		if seen.entry == nil {
			s.audit.incomplete = true
		}
	}
	s.dropKnownSuspects()
	return nil
}
