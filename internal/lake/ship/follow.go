package ship

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// Follower keeps tables in step with the ledger. It decides nothing, so its failures hold nothing else up.
// Only one goroutine at a time may call Follow.
type Follower interface {
	// Follow brings the tables up to the entries that are published. It drops the snapshots that a later one
	// has replaced for longer than keep. An erasure gives 0: only the latest stays, and the others' files go at once.
	// It returns an entry that every snapshot which is left, or may yet be committed, includes.
	Follow(ctx context.Context, keep time.Duration) (included int64, err error)
	// CheckCatalog fails if the store says that the tables are in another catalog.
	// It asks no catalog, so that an outage blocks no repair.
	CheckCatalog(ctx context.Context) error
}

const (
	// Other processes may publish entries and die.
	followEvery = time.Minute
	// Each commit rewrites a table's metadata.
	leastBetweenCommits = time.Second
	followTimeout       = 10 * time.Minute
	keepOnlyLatest      = 0
)

// following is a shipper's use of its Follower.
type following struct {
	changed  chan struct{} // holds a signal if something has been published
	turn     chan struct{} // holds a token while the follower is at work
	included atomic.Int64  // its latest answer
	failing  atomic.Bool
}

func newFollowing() *following {
	return &following{changed: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
}

func (f *following) wake() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (s *Shipper) keepFollowing(ctx context.Context) {
	for ctx.Err() == nil {
		s.followOrWarn(ctx)
		_ = retry.Sleep(ctx, leastBetweenCommits)
		select {
		case <-s.following.changed:
		case <-time.After(followEvery):
		case <-ctx.Done():
		}
	}
}

// followOrWarn logs only the start and the end of an outage.
func (s *Shipper) followOrWarn(ctx context.Context) {
	if s.Follower == nil || ctx.Err() != nil {
		return
	}
	_, err := s.follow(ctx, s.Grace)
	if ctx.Err() != nil {
		return
	}

	wasFailing := s.following.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		s.log.Warn("the Iceberg table is falling behind; landing goes on, and it will catch up", "error", err)
	}
	if err == nil && wasFailing {
		s.log.Info("the Iceberg table has caught up")
	}
}

func (s *Shipper) follow(ctx context.Context, keep time.Duration) (included int64, err error) {
	select {
	case s.following.turn <- struct{}{}:
		defer func() { <-s.following.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}

	ctx, cancel := context.WithTimeout(ctx, followTimeout)
	defer cancel()
	included, err = s.Follower.Follow(ctx, keep)
	if err == nil {
		s.following.included.Store(included)
	}
	return included, err
}

// CheckFollower fails if the source has Iceberg tables that this shipper
// does not follow. They would be left naming deleted files.
func (s *Shipper) CheckFollower(ctx context.Context) error {
	if s.Follower != nil {
		return s.Follower.CheckCatalog(ctx)
	}
	source := s.ledger.Source()
	hasTables, err := s.hasTables(ctx)
	if err != nil || !hasTables {
		return err
	}
	return retry.Final(fmt.Errorf("%s has Iceberg tables, which this command could break; "+
		"run it with the daemon's iceberg settings. If you no longer want the tables, "+
		"drop them from their catalog and delete %s in %s",
		source, ledger.IcebergFolder(source), s.stores.Main))
}

func (s *Shipper) hasTables(ctx context.Context) (bool, error) {
	return store.Exists(ctx, s.stores.Main, ledger.IcebergCatalogKey(s.ledger.Source()))
}

// IsTableBehind reports whether the last try to update the Iceberg table has failed.
func (s *Shipper) IsTableBehind() bool { return s.following.failing.Load() }

// CatchUp updates what is derived from the ledger: the checkpoints and the tables. It is for the end of a command.
// It only logs a failure, as any later process does the same.
func (s *Shipper) CatchUp(ctx context.Context) {
	if err := s.ledger.WriteCheckpoints(ctx); err != nil && ctx.Err() == nil {
		s.log.Warn("a checkpoint is missing, so some commands will be slower", "error", err)
	}
	s.followOrWarn(ctx)
}

// releaseDue deletes an entry's kept files once its grace is over and every snapshot includes it.
func (s *Shipper) releaseDue(ctx context.Context, kept []int64) error {
	if s.Follower == nil && len(kept) > 0 {
		// Only a follower knows which files the tables still name.
		hasTables, err := s.hasTables(ctx)
		if err != nil || hasTables {
			return err
		}
	}

	for _, number := range kept {
		if s.Follower != nil && number > s.following.included.Load() {
			return nil
		}
		entry, err := s.ledger.Entry(ctx, number)
		if err != nil {
			return err
		}
		wait := time.Until(entry.KeepUntil)
		if wait > s.Grace {
			continue // its writer's clock was ahead, or its grace longer
		}
		if wait > 0 {
			return nil // the later ones are due later
		}
		if err := s.release(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

// release deletes an entry's kept files, and then their marker.
func (s *Shipper) release(ctx context.Context, entry *ledger.Entry) error {
	isNotKept := func(file ledger.File) bool { return !entry.Keeps(file) }
	if err := s.deleteFiles(ctx, entry, slices.DeleteFunc(slices.Clone(entry.Removed()), isNotKept)); err != nil {
		return err
	}
	return s.stores.Main.Delete(ctx, s.ledger.KeptKey(entry.Number))
}

// ReleaseAll is for an erasure. It drops every snapshot but the latest, which must include
// the entry upTo, and deletes every kept file. It does the second even if the first fails.
func (s *Shipper) ReleaseAll(ctx context.Context, upTo int64) error {
	// Listed first, so that the tables get past all of these.
	_, kept, err := s.listPending(ctx)
	if err != nil {
		return err
	}
	tableErr := s.dropSnapshots(ctx, slices.Max(append(slices.Clone(kept), upTo)))

	for _, number := range kept {
		entry, err := s.ledger.Entry(ctx, number)
		if err == nil {
			err = s.release(ctx, entry)
		}
		if err != nil {
			return errors.Join(err, tableErr)
		}
	}
	return tableErr
}

func (s *Shipper) dropSnapshots(ctx context.Context, upTo int64) error {
	if s.Follower == nil {
		return s.CheckFollower(ctx) // tables may have appeared since the command started
	}
	included, err := s.follow(ctx, keepOnlyLatest)
	if err == nil && included < upTo {
		err = fmt.Errorf("it waits for entry %d, which is not published; `bronzed status` may say why", included+1)
	}
	if err != nil {
		return fmt.Errorf("the Iceberg table still names files that are deleted: %w. Run this again to finish", err)
	}
	return nil
}
