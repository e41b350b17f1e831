package backfill

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"bronzed/internal/sys/jsonlines"
	"bronzed/router"
	"bronzed/router/dumpfile"
	"bronzed/schemas"
)

const (
	// A CSV file goes through the pipeline in pieces of about this size.
	pieceBytes = 4 << 20
	// So much more is read to find a piece's end, which must not be inside a cell with line breaks.
	lookaheadBytes = 1 << 20

	gzipMagic = "\x1f\x8b"
)

// dump is a file to import. The offset of a JSON record is its line's
// number, and that of a piece of CSV is the position of its first byte.
type dump struct {
	file     *os.File
	envelope router.Record
	maxLine  int
	// onRead is told how much of the file has been read. Its error ends the reading.
	onRead func(read int64) error

	// scan sets the rest.
	stream  string
	end     int64 // of the offsets; 0 if there is no record
	isLines bool
	pieces  []piece
	styles  router.DumpStyles // nil for a file of one piece
}

// piece is a run of bytes that makes one record, after its preamble: the header that its rows need.
type piece struct {
	size     int
	preamble []byte
}

// dumpReader is one reading of the file.
type dumpReader struct {
	dump     *dump
	position int64
}

func (r *dumpReader) Read(into []byte) (int, error) {
	n, readErr := r.dump.file.ReadAt(into, r.position)
	r.position += int64(n)
	if err := r.dump.onRead(r.position); err != nil {
		return n, err
	}
	return n, readErr
}

// open reads the file from its start, and decompresses it if it is gzipped. Tee gets a copy of the content.
func (d *dump) open(tee io.Writer) (*bufio.Reader, error) {
	raw := bufio.NewReader(&dumpReader{dump: d})
	content := io.Reader(raw)

	magic, _ := raw.Peek(len(gzipMagic)) // an error comes again with the next read
	if string(magic) == gzipMagic {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, err
		}
		content = unzipped
	}
	return bufio.NewReaderSize(io.TeeReader(content, tee), pieceBytes+lookaheadBytes), nil
}

// scan reads all of the file, so that one that is cut short lands no row. Its hash names the stream.
func (d *dump) scan(contract *schemas.Contract, limits router.Limits) error {
	sum := sha256.New()
	content, err := d.open(sum)
	if err != nil {
		return err
	}
	if err := d.scanContent(content, contract, limits); err != nil {
		return err
	}
	d.stream = fmt.Sprintf("import-%x", sum.Sum(nil)[:12])
	return nil
}

// scanContent tells the format from the file's start, and finds where its records are.
func (d *dump) scanContent(content *bufio.Reader, contract *schemas.Contract, limits router.Limits) error {
	head, err := content.Peek(pieceBytes + lookaheadBytes)
	isWholeFile := errors.Is(err, io.EOF)
	if err != nil && !isWholeFile {
		return err
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\ufeff")))
	if isWholeFile && len(text) == 0 {
		return nil
	}

	startsWithObject := bytes.HasPrefix(text, []byte("{"))
	if contract.Format == schemas.FormatCSV && !startsWithObject {
		return d.scanPieces(content, dumpfile.NewCutter(contract, limits))
	}

	firstLine, _, hasMoreLines := bytes.Cut(text, []byte("\n"))
	isOneDocument := isWholeFile && hasMoreLines && startsWithObject && json.Valid(text)
	if isOneDocument {
		d.pieces = []piece{{size: len(head)}}
		d.end = int64(len(head))
		return nil
	}

	if !canStartJSONLines(bytes.TrimSpace(firstLine)) {
		return errors.New("it is not JSON Lines in UTF-8, with one object on each line; to convert a JSON array, " +
			"use `jq -c '.[]'`")
	}
	d.isLines = true
	return d.scanLines(content)
}

// canStartJSONLines is false for the first line of an array, of an indented object, and of UTF-16.
func canStartJSONLines(line []byte) bool {
	return len(line) > 0 && line[0] != '[' && string(line) != "{" && !slices.Contains(line, 0)
}

func (d *dump) scanLines(content io.Reader) error {
	for record, err := range d.lineRecords(content) {
		if err != nil {
			return err
		}
		d.end = record.Offset + 1
	}
	return nil
}

// scanPieces cuts between rows, and works out how each column is written over the whole file.
func (d *dump) scanPieces(content *bufio.Reader, cutter *dumpfile.Cutter) error {
	var preamble []byte
	for {
		rest, err := content.Peek(pieceBytes + lookaheadBytes)
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return err
		}

		current := piece{size: len(rest), preamble: preamble}
		record := d.envelope
		record.Value = append(bytes.Clone(current.preamble), rest...)
		if !isLast {
			end, nextPreamble, err := cutter.Cut(record, len(current.preamble)+pieceBytes)
			if err != nil {
				return fmt.Errorf("from byte %d: %w", d.end, err)
			}
			record.Value = record.Value[:end]
			current.size = end - len(current.preamble)
			preamble = nextPreamble
		}

		isOnlyPiece := isLast && len(d.pieces) == 0
		if !isOnlyPiece {
			if err := cutter.LearnStyles(record); err != nil {
				return fmt.Errorf("from byte %d: %w", d.end, err)
			}
			d.styles = cutter.Styles()
		}

		d.pieces = append(d.pieces, current)
		d.end += int64(current.size)
		if _, err := content.Discard(current.size); err != nil {
			return err
		}
		if isLast {
			return nil
		}
	}
}

// records yields those from an offset on.
func (d *dump) records(from int64) iter.Seq2[router.Record, error] {
	return func(yield func(router.Record, error) bool) {
		content, err := d.open(io.Discard)
		if err != nil {
			yield(router.Record{}, err)
			return
		}

		all := d.pieceRecords(content, from)
		if d.isLines {
			all = d.lineRecords(content)
		}
		for record, err := range all {
			if err == nil && record.Offset < from {
				continue
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

func (d *dump) lineRecords(content io.Reader) iter.Seq2[router.Record, error] {
	return func(yield func(router.Record, error) bool) {
		scanner := bufio.NewScanner(content)
		scanner.Buffer(nil, d.maxLine)
		scanner.Split(jsonlines.Split)

		record := d.envelope
		for record.Offset = 1; scanner.Scan(); record.Offset++ {
			if jsonlines.IsBlank(scanner.Bytes()) {
				continue
			}
			record.Value = bytes.Clone(scanner.Bytes())
			if !yield(record, nil) {
				return
			}
		}

		err := scanner.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			yield(record, fmt.Errorf("line %d is longer than limits.message_size", record.Offset))
		} else if err != nil {
			yield(record, withoutPath(err))
		}
	}
}

// pieceRecords yields every piece, and an error if the offset from is inside one.
func (d *dump) pieceRecords(content io.Reader, from int64) iter.Seq2[router.Record, error] {
	return func(yield func(router.Record, error) bool) {
		record := d.envelope
		record.EditProvenance().Styles = d.styles
		for _, p := range d.pieces {
			record.Value = append(bytes.Clone(p.preamble), make([]byte, p.size)...)
			_, err := io.ReadFull(content, record.Value[len(p.preamble):])

			end := record.Offset + int64(p.size)
			if record.Offset < from && from < end {
				err = errors.New("its import began under another contract, which split the file at different places; " +
					"finish the import with that contract")
			}
			if !yield(record, err) {
				return
			}
			record.Offset = end
		}
	}
}

// offsetAfter returns the offset that follows a record's.
func (d *dump) offsetAfter(record router.Record) int64 {
	if d.isLines {
		return record.Offset + 1
	}
	end := int64(0)
	for _, p := range d.pieces {
		end += int64(p.size)
		if end > record.Offset {
			break
		}
	}
	return end
}
