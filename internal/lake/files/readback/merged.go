package readback

import (
	"context"
	"fmt"
	"hash/maphash"
	"iter"
	"runtime"
	"slices"
	"sync"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/recent"
	"bronzed/schemas"
)

// Layout says which rows of a merged file each part has. Give it the _source_file of every row, in order.
type Layout struct {
	key    string           // the merged file's
	starts []int64          // each part's first row
	parts  map[uint64]int32 // by a hash of their keys, as there may be a great many
	latest string
	rows   int64
}

var partSeed = maphash.MakeSeed()

// NewLayout returns that of a merged file, with no row yet.
func NewLayout(key string) *Layout { return &Layout{key: key, parts: map[uint64]int32{}} }

// Add takes the next row.
func (l *Layout) Add(sourceFile []byte) error {
	if l.rows == 0 || l.latest != string(sourceFile) {
		hash := maphash.Bytes(partSeed, sourceFile)
		if _, isRepeat := l.parts[hash]; isRepeat {
			return fmt.Errorf("%s is %w: the rows of one of its parts are not together", l.key, ErrDamaged)
		}
		l.parts[hash] = int32(len(l.starts))
		l.starts = append(l.starts, l.rows)
		l.latest = string(sourceFile)
	}
	l.rows++
	return nil
}

// Find returns a part's first row, having checked that it has as many as the ledger says.
func (l *Layout) Find(part ledger.File) (first int64, err error) {
	var rows int64
	if i, found := l.parts[maphash.String(partSeed, part.Key)]; found {
		first = l.starts[i]
		rows = l.NextStart(first) - first
	}
	if rows != part.Rows {
		return 0, fmt.Errorf("%s is %w: it has %d rows of %s, and the ledger says %d",
			l.key, ErrDamaged, rows, part.Key, part.Rows)
	}
	return first, nil
}

// NextStart returns the row at which the part of a given row ends.
func (l *Layout) NextStart(row int64) int64 {
	next, _ := slices.BinarySearch(l.starts, row+1)
	if next == len(l.starts) {
		return l.rows
	}
	return l.starts[next]
}

// Cache keeps the merged files that were last opened, so that each is fetched and verified once for all its parts.
// The garbage collector closes those that it has let go. The zero value is ready, and is safe for concurrent use.
type Cache struct {
	files   recent.Cache[*mergedFile]
	resting recent.Cache[*restingDecoders] // by lane
}

// mergedFile is a verified one that readers of its parts share.
type mergedFile struct {
	whole   *File
	layout  recent.Cache[*Layout]
	resting *restingDecoders
}

// OpenCommitted finds a file wherever its rows are: in pending/, under its own name or in a merged file.
// The cache may be nil.
func OpenCommitted(
	ctx context.Context,
	stores store.Pair,
	l *ledger.Ledger,
	held ledger.CommittedFile,
	scratchDir string,
	cache *Cache,
) (*File, error) {
	if !held.SharesStoredFile() {
		return openStored(ctx, stores, l, held, scratchDir)
	}

	isShared := cache != nil
	if !isShared {
		cache = new(Cache)
	}
	lane := held.File.Lane
	merged, err := cache.files.Get(lane, held.In.File.Key, func() (*mergedFile, error) {
		resting, _ := cache.resting.Get(lane, "", func() (*restingDecoders, error) { return new(restingDecoders), nil })
		whole, err := openStored(ctx, stores, l, held, scratchDir)
		return &mergedFile{whole: whole, resting: resting}, err
	})
	if err != nil {
		return nil, err
	}

	part := *merged.whole
	part.merged = merged
	part.part = held.File
	part.isShared = isShared
	return &part, nil
}

// partRows is File.Rows for a part.
func (m *mergedFile) partRows(part ledger.File, names []string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		d, err := m.decoderAt(part, names)
		if err != nil {
			yield(Row{}, err)
			return
		}
		if d.yieldRows(part.Rows, yield) {
			m.resting.add(d)
		}
	}
}

// decoderAt returns a decoder whose next row is a part's first. As parts are mostly
// read in order, one that has stopped there or a little earlier is often at hand.
func (m *mergedFile) decoderAt(part ledger.File, names []string) (*decoder, error) {
	layout, err := m.layout.Get("", "", m.readLayout)
	if err != nil {
		return nil, err
	}
	first, err := layout.Find(part)
	if err != nil {
		return nil, err
	}

	d := m.resting.take(m.whole, first, names)
	if d == nil {
		d = &decoder{file: m.whole, names: names}
		if err := d.guard(func() error { return d.open(first) }); err != nil {
			return nil, err
		}
	}
	return d, d.guard(func() error { return d.skipTo(first) })
}

func (m *mergedFile) readLayout() (*Layout, error) {
	layout := NewLayout(m.whole.key)
	for row, err := range m.whole.Rows(schemas.SourceFileColumn) {
		if err != nil {
			return nil, err
		}
		sourceFile, _ := row.Values[0].(string)
		if err := layout.Add([]byte(sourceFile)); err != nil {
			return nil, err
		}
	}
	return layout, nil
}

// restingDecoders are where the readers of one lane's parts have stopped. Each holds a row group, so they are few.
type restingDecoders struct {
	mu       sync.Mutex // never held across I/O
	decoders []*decoder // the oldest first
}

// take returns the nearest decoder before a row and in its row group, or nil. It drops those in earlier row groups.
func (r *restingDecoders) take(file *File, row int64, names []string) *decoder {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decoders = slices.DeleteFunc(r.decoders, func(d *decoder) bool {
		return d.file == file && d.next < d.groupStart(row)
	})

	var nearest *decoder
	for _, d := range r.decoders {
		isNearer := d.file == file && d.next <= row && (nearest == nil || d.next > nearest.next)
		if isNearer && slices.Equal(d.names, names) {
			nearest = d
		}
	}
	r.decoders = slices.DeleteFunc(r.decoders, func(d *decoder) bool { return d == nearest })
	return nearest
}

func (r *restingDecoders) add(d *decoder) {
	const most = 4
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.decoders) >= min(most, runtime.GOMAXPROCS(0)+1) {
		r.decoders = slices.Delete(r.decoders, 0, 1)
	}
	r.decoders = append(r.decoders, d)
}
