// Package footer reads a Parquet file's schema without reading its rows.
package footer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"bronzed/schemas"
)

const (
	// A Parquet file ends with its footer's length and the magic bytes.
	magic       = "PAR1"
	trailerSize = 8
	// Most footers are smaller than this, and so take one read.
	usualSize = 256 << 10
)

var errNotParquet = errors.New("it does not end as a Parquet file does")

// ReadSchema reads the schema from the footer of a Parquet file of the given size. It may open the file twice.
func ReadSchema(size int64, open func() (io.ReadCloser, error)) (*arrow.Schema, error) {
	stored, err := Read(size, func(length int64) ([]byte, error) { return readTail(open, size, length) })
	if err != nil {
		return nil, err
	}
	return LaneSchema(stored)
}

// Read decodes the footer of a Parquet file of the given size. It asks for the file's last bytes once or twice.
func Read(size int64, last func(length int64) ([]byte, error)) (*metadata.FileMetaData, error) {
	tail, err := last(min(size, usualSize))
	if err != nil {
		return nil, err
	}
	if len(tail) < trailerSize || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, errNotParquet
	}

	trailer := tail[len(tail)-trailerSize:]
	needed := trailerSize + int64(binary.LittleEndian.Uint32(trailer))
	if needed > size {
		return nil, errNotParquet
	}
	if needed > int64(len(tail)) {
		tail, err = last(needed)
		if err != nil {
			return nil, err
		}
	}
	if needed > int64(len(tail)) {
		return nil, errNotParquet
	}

	encoded := tail[int64(len(tail))-needed : len(tail)-trailerSize]
	decoded, err := metadata.NewFileMetaData(encoded, nil)
	if err != nil {
		return nil, errNotParquet // the library's error may quote a value
	}
	return decoded, nil
}

// LaneSchema returns a file's schema as its lane had it.
func LaneSchema(stored *metadata.FileMetaData) (*arrow.Schema, error) {
	converted, err := pqarrow.FromParquet(stored.Schema, &pqarrow.ArrowReadProperties{}, nil)
	if err != nil {
		return nil, err
	}

	note := stored.KeyValueMetadata().FindValue(schemas.JSONColumnsNote)
	if note == nil {
		return converted, nil
	}
	jsonColumns := strings.Split(*note, ",")
	fields := converted.Fields()
	for i, field := range fields {
		if slices.Contains(jsonColumns, field.Name) {
			fields[i] = schemas.AsJSON(field)
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

func readTail(open func() (io.ReadCloser, error), size, length int64) ([]byte, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()

	if seeker, ok := content.(io.Seeker); ok {
		_, err = seeker.Seek(size-length, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, content, size-length)
	}
	if err != nil {
		return nil, err
	}

	tail := make([]byte, length)
	_, err = io.ReadFull(content, tail)
	return tail, err
}
