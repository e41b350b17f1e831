package drift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/files/spill"
	"bronzed/internal/lake/ledger"
	"bronzed/router"
	"bronzed/schemas"
)

// Names has the names of strays, by their hashes. They are read from stored
// rows and never kept, so a row that is erased or expired takes its name with it.
type Names map[string]string

// gone stands in Names for a name whose rows were all looked at, and no longer have it.
const gone = ""

func (n Names) isGone(hash string) bool {
	name, wasSought := n[hash]
	return wasSought && name == gone
}

// fill returns a census with the names that are known.
func (n Names) fill(census *schemas.Census) *schemas.Census {
	named := *census
	named.Strays = slices.Clone(census.Strays)
	for i := range named.Strays {
		stray := &named.Strays[i]
		stray.Name = cmp.Or(stray.Name, n[stray.Hash])
	}
	return &named
}

// These bound what a producer can cost that uses data as keys or values.
const (
	maxHashesOfField = 500
	maxBatchesRead   = 50
)

// Lookup gathers the hashes that lack a name, and then reads as few batches as it can for them.
type Lookup struct {
	contract *schemas.Contract
	known    Names
	byField  map[string]map[string]*hashSeen // by the field, or "" for undeclared keys, and then by hash
}

// hashSeen is how often a hash was seen, and in which entries.
type hashSeen struct {
	hash              string
	rows, first, last int64
	entries           []int64 // up to one more than can be read
}

// NewLookup returns a Lookup that passes over the known names.
func NewLookup(c *schemas.Contract, known Names) *Lookup {
	return &Lookup{contract: c, known: known, byField: map[string]map[string]*hashSeen{}}
}

// IsEmpty reports whether there is nothing to look up.
func (l *Lookup) IsEmpty() bool { return len(l.byField) == 0 }

// Note takes in the census of a ledger entry.
func (l *Lookup) Note(entry int64, census *schemas.Census) {
	for _, stray := range census.Strays {
		if !l.wants(&stray) {
			continue
		}
		hashes := l.byField[stray.Field]
		if hashes == nil {
			hashes = map[string]*hashSeen{}
			l.byField[stray.Field] = hashes
		}
		seen := hashes[stray.Hash]
		if seen == nil {
			forgetRarest(hashes)
			seen = &hashSeen{hash: stray.Hash, first: entry}
			hashes[stray.Hash] = seen
		}
		if len(seen.entries) <= maxBatchesRead {
			seen.entries = append(seen.entries, entry)
		}
		seen.rows += stray.Rows
		seen.first = min(seen.first, entry)
		seen.last = max(seen.last, entry)
	}
}

// wants is true of any key, since one that is no drift now may have become a field's alias.
func (l *Lookup) wants(stray *schemas.Stray) bool {
	lacksName := stray.Hash != "" && l.known[stray.Hash] == ""
	return lacksName && (stray.Kind == schemas.Undeclared || isStillDrift(l.contract, stray))
}

func forgetRarest(hashes map[string]*hashSeen) {
	if len(hashes) < maxHashesOfField {
		return
	}
	for _, seen := range commonestFirst(hashes)[maxHashesOfField/2:] {
		delete(hashes, seen.hash)
	}
}

func commonestFirst(hashes map[string]*hashSeen) []*hashSeen {
	return slices.SortedFunc(maps.Values(hashes), func(a, b *hashSeen) int {
		return cmp.Or(cmp.Compare(b.rows, a.rows), cmp.Compare(b.last, a.last), cmp.Compare(a.hash, b.hash))
	})
}

// inTurns returns each field's commonest hash, then each one's second, and so on. So a
// flood in one field cannot use up the batches that another's names need.
func (l *Lookup) inTurns() (ordered []*hashSeen) {
	var fields [][]*hashSeen
	for _, field := range slices.Sorted(maps.Keys(l.byField)) {
		fields = append(fields, commonestFirst(l.byField[field]))
	}
	for rank := range maxHashesOfField {
		for _, hashes := range fields {
			if rank < len(hashes) {
				ordered = append(ordered, hashes[rank])
			}
		}
	}
	return ordered
}

// Run returns the names that it could read. The error, if there is one, says why some of the rest could not be.
func (l *Lookup) Run(ctx context.Context, files restore.Reader) (Names, error) {
	first := int64(math.MaxInt64)
	for _, seen := range l.inTurns() {
		first = min(first, seen.first)
	}
	view := ledger.NewViewSince(files.Ledger, first)
	if _, err := view.Update(ctx); err != nil {
		return nil, err
	}
	// A name with a token in it is not shown, so any key will do.
	replayer, err := router.NewReplayer(l.contract, router.Options{TokenKey: make([]byte, router.KeyBytes)})
	if err != nil {
		return nil, err
	}

	r := nameReader{lookup: l, files: files, view: view, replayer: replayer, names: Names{}, read: map[int64]error{}}
	// Mostly the last entry has the name, so the other entries get only what reading is left after those.
	for _, seen := range l.inTurns() {
		r.seek(ctx, seen.hash, []int64{seen.last, seen.first})
	}
	var unreadable error
	for _, seen := range l.inTurns() {
		r.seek(ctx, seen.hash, seen.entries)
		if r.names[seen.hash] != "" {
			continue
		}

		isGone := true
		for _, entry := range seen.entries {
			failure, wasRead := r.read[entry]
			unreadable = cmp.Or(unreadable, failure)
			isGone = isGone && wasRead && failure == nil
		}
		if isGone {
			r.names[seen.hash] = gone
		}
	}
	return r.names, unreadable
}

// nameReader is one run of a Lookup.
type nameReader struct {
	lookup   *Lookup
	files    restore.Reader
	view     *ledger.View
	replayer router.Replayer
	names    Names
	read     map[int64]error // the entries that have been read, each with its failure
}

// seek reads entries until a hash has its name.
func (r *nameReader) seek(ctx context.Context, hash string, entries []int64) {
	for _, entry := range entries {
		_, wasRead := r.read[entry]
		if !wasRead && r.names[hash] == "" && len(r.read) < maxBatchesRead {
			r.read[entry] = r.readEntry(ctx, entry)
		}
	}
}

// readEntry reads a batch's files until each of its strays has a name. It goes on past a file that it cannot read.
func (r *nameReader) readEntry(ctx context.Context, number int64) error {
	origin, err := r.files.Ledger.Entry(ctx, number)
	if err != nil {
		return err
	}
	return r.view.Read(ctx, origin, func(batch ledger.BatchFiles) error { return r.readBatch(ctx, batch) })
}

func (r *nameReader) readBatch(ctx context.Context, batch ledger.BatchFiles) (failure error) {
	inMain := batch.Select(func(f ledger.File) bool { return !f.InVault })
	inVault := batch.Select(func(f ledger.File) bool { return f.InVault && f.IsQuarantine() })

	strays := slices.Clone(batch.Origin.Batch.Census.Strays)
	isDone := func(stray schemas.Stray) bool { return !r.lookup.wants(&stray) || r.names[stray.Hash] != "" }
	for _, held := range slices.Concat(inMain, inVault) {
		strays = slices.DeleteFunc(strays, isDone)
		if len(strays) == 0 {
			return nil
		}
		failure = cmp.Or(failure, r.readFile(ctx, held, strays))
	}
	return failure
}

var errNoVault = errors.New("they are in the vault's quarantine, and vault.url cannot be opened")

func (r *nameReader) readFile(ctx context.Context, held ledger.CommittedFile, strays []schemas.Stray) error {
	if held.File.InVault && r.files.Stores.Vault == nil {
		return errNoVault
	}
	wanted := map[restore.Identity]bool{}
	for _, stray := range strays {
		for _, seen := range stray.Seen {
			wanted[identityOf(seen)] = true
		}
	}
	rows, err := r.files.Pick(ctx, held, wanted)
	if err != nil {
		return err
	}

	for _, stray := range strays {
		for _, seen := range stray.Seen {
			row := rows[identityOf(seen)]
			if row == nil || r.names[stray.Hash] != "" {
				continue
			}
			if name := r.replayer.StrayName(&stray, seen.Place, row); name != "" {
				r.names[stray.Hash] = name
			}
		}
	}
	return nil
}

func identityOf(seen schemas.Sighting) restore.Identity {
	position := spill.Position{Offset: seen.Offset, Row: int64(seen.Row)}
	return restore.Identity{Partition: seen.Partition, Position: position}
}
