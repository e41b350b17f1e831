package restore

import (
	"context"
	"crypto/sha256"
	"fmt"

	"bronzed/internal/lake/ledger"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// Columns returns a hash that is the same for two files if their rows can go in one. It fetches only the footer.
func (r Reader) Columns(ctx context.Context, held ledger.CommittedFile) (string, error) {
	f, err := r.openRanged(ctx, held)
	if err != nil {
		return "", err
	}
	columns := sha256.New()
	for _, field := range f.Lane.Schema.Fields() {
		fmt.Fprintln(columns, field.Fingerprint(), schemas.IsJSON(field))
	}
	return string(columns.Sum(nil)), f.Close()
}

// Move gives put the file's rows with all their columns, the stamp too, in blocks of at most about the given size.
// A block has rows of one first file, whose key put is told. It has their terms under the contract.
func (f *File) Move(
	ctx context.Context, c *schemas.Contract, blockBytes int, put func(firstKey string, block *schemas.Block) error,
) error {
	sourceFileAt := f.indices([]string{schemas.SourceFileColumn})[0]
	addTerms := f.termFinder(c)
	block := new(schemas.Block)
	var firstKey string

	err := f.eachRow(ctx, firstIndices(f.Lane.Schema.NumFields()), nil, func(cells []cell) error {
		sourceFile := cells[sourceFileAt].text()
		if firstKey != string(sourceFile) || block.Size() >= blockBytes {
			if block.Len > 0 {
				if err := put(firstKey, block); err != nil {
					return err
				}
			}
			block.Reset()
			firstKey = string(sourceFile)
		}
		addTerms(block, cells)
		return f.copyRow(block, cells, Change{})
	})
	if err != nil || block.Len == 0 {
		return err
	}
	return put(firstKey, block)
}

// termFinder returns a function that adds a whole row's terms to a block. Where
// it cannot, the file gets no index, and so an erasure reads it and says why.
func (f *File) termFinder(c *schemas.Contract) func(*schemas.Block, []cell) {
	if !erasure.HasTerms(c, f.Lane.Name) || CheckTermColumns(c, f.Lane) != nil {
		return func(block *schemas.Block, _ []cell) { block.LacksTerms = true }
	}

	reader := erasure.NewReader(c)
	from := f.choose(ledger.File{Lane: f.Lane.Name}, TermColumns(c, f.Lane))
	indices := f.indices(from.names)
	var chosen Cells
	var encoded []byte
	return func(block *schemas.Block, cells []cell) {
		encoded = encoded[:0]
		for _, index := range indices {
			encoded = cells[index].appendEncoded(encoded)
		}
		decodeCells(&chosen, from, encoded)
		if chosen.EachTerm(reader, func(term uint64) { block.Terms = append(block.Terms, term) }) != nil {
			block.LacksTerms = true
		}
	}
}
