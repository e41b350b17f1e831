//go:build synctests

package sim

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"bronzed/internal/lake/store"
	"bronzed/test/harness/must"
)

// skewClock gives a process a clock that is ahead by skew. A bubble has only one clock, so the
// times that pass between processes are moved instead: those that it writes, and those that it reads.
func skewClock(stores store.Pair, skew time.Duration) store.Pair {
	return store.Pair{Main: skewed{stores.Main, skew}, Vault: skewed{stores.Vault, skew}}
}

type skewed struct {
	store.Store
	skew time.Duration
}

var timeField = regexp.MustCompile(`"time":"[^"]+"`)

// shift moves the time of an entry or a receipt. That of a suppression is
// compared with records' timestamps, and not with the reader's clock.
func shift(key string, content io.Reader, by time.Duration) (io.Reader, error) {
	if !strings.HasPrefix(key, "ledger/") {
		return content, nil
	}
	if strings.HasSuffix(key, ".gz") {
		return shiftCompressed(content, by)
	}
	text, err := io.ReadAll(content)
	return bytes.NewReader(shiftLines(text, by)), err
}

func shiftCompressed(content io.Reader, by time.Duration) (io.Reader, error) {
	text, err := io.ReadAll(must.Get(gzip.NewReader(content)))
	var shifted bytes.Buffer
	compressor := must.Get(gzip.NewWriterLevel(&shifted, gzip.StatelessCompression))
	must.Get(compressor.Write(shiftLines(text, by)))
	return &shifted, errors.Join(err, compressor.Close())
}

func shiftLines(text []byte, by time.Duration) (shifted []byte) {
	const layout = `"time":"` + time.RFC3339Nano + `"`
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte(`"kind":"suppress"`)) {
			line = timeField.ReplaceAllFunc(line, func(field []byte) []byte {
				return must.Get(time.Parse(layout, string(field))).Add(by).AppendFormat(nil, layout)
			})
		}
		shifted = append(shifted, line...)
	}
	return shifted
}

func (s skewed) Create(ctx context.Context, key string, content io.Reader) error {
	content, err := shift(key, content, s.skew)
	if err != nil {
		return err
	}
	return s.Store.Create(ctx, key, content)
}

func (s skewed) Read(ctx context.Context, key string) (io.ReadCloser, error) {
	stored, err := s.Store.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	content, err := shift(key, stored, -s.skew)
	return io.NopCloser(content), err
}

func (s skewed) Stat(ctx context.Context, key string) (store.Object, error) {
	object, err := s.Store.Stat(ctx, key)
	object.Modified = object.Modified.Add(-s.skew)
	return object, err
}

func (s skewed) List(ctx context.Context, folder string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range s.Store.List(ctx, folder) {
			object.Modified = object.Modified.Add(-s.skew)
			if !yield(object, err) {
				return
			}
		}
	}
}
