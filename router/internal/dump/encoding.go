package dump

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"bronzed/schemas"
)

const (
	utf8Name = "utf-8"
	utf16LE  = "utf-16le"
	utf16BE  = "utf-16be"
)

// decoded is a message in UTF-8, with the way back to the bytes that were sent.
type decoded struct {
	text     []byte
	encoding string

	sent []byte
	// The same line start in text and in sent. Rows are asked for in order,
	// so finding them all is one pass.
	textAt, sentAt int
}

func decode(message []byte, dialect *schemas.Dialect) decoded {
	name, mark := byteOrderMark(message)
	message = message[mark:]
	if name == "" {
		name = cmp.Or(dialect.Encoding, guessEncoding(message), dialect.LegacyEncoding)
	}
	encoding, _ := htmlindex.Get(name) // the contract's names were checked
	name, _ = htmlindex.Name(encoding)
	d := decoded{text: message, sent: message, encoding: name}
	if name != utf8Name {
		text, _ := encoding.NewDecoder().Bytes(message) // these decoders replace, and never fail
		// What did not decode becomes invalid again, so that its row is refused
		// like one with bad UTF-8.
		d.text = bytes.ReplaceAll(text, []byte("\ufffd"), []byte("\xff"))
	}
	return d
}

func byteOrderMark(message []byte) (encoding string, size int) {
	switch {
	case bytes.HasPrefix(message, []byte("\ufeff")):
		return utf8Name, 3
	case bytes.HasPrefix(message, []byte("\xff\xfe")):
		return utf16LE, 2
	case bytes.HasPrefix(message, []byte("\xfe\xff")):
		return utf16BE, 2
	}
	return "", 0
}

// guessEncoding returns "" for text that is in no Unicode encoding.
func guessEncoding(message []byte) string {
	var zeros [2]int
	head := message[:min(len(message), 1024)]
	for i := bytes.IndexByte(head, 0); i >= 0 && i < len(head); i++ {
		if head[i] == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/8 && zeros[1] > 4*zeros[0]:
		return utf16LE
	case zeros[0] > len(head)/8 && zeros[0] > 4*zeros[1]:
		return utf16BE
	case utf8.Valid(message):
		return utf8Name
	}
	// Legacy text is hardly ever valid UTF-8 by chance, so text that mostly
	// is has been damaged, and only the damaged rows should pay.
	good, bad := 0, 0
	for rest := message; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
		rest = rest[size:]
	}
	if good >= bad {
		return utf8Name
	}
	return ""
}

// original returns the bytes that were sent for the whole lines text[start:end].
func (d *decoded) original(start, end int) []byte {
	if d.encoding == utf8Name {
		return d.sent[start:end]
	}
	if start < d.textAt {
		d.textAt, d.sentAt = 0, 0
	}
	from := d.seek(start)
	return d.sent[from:d.seek(end)]
}

// seek finds a position that is next to a line end, by counting line ends.
func (d *decoded) seek(target int) int {
	for d.textAt < target {
		if isLineEnd(d.text[d.textAt]) {
			d.textAt++
			d.sentAt = min(d.sentAt+d.unitSize(), len(d.sent))
			continue
		}
		for d.textAt < len(d.text) && !isLineEnd(d.text[d.textAt]) {
			d.textAt++
		}
		for d.sentAt < len(d.sent) && !d.sentLineEnd() {
			d.sentAt = min(d.sentAt+d.unitSize(), len(d.sent))
		}
	}
	return d.sentAt
}

func (d *decoded) unitSize() int {
	if d.encoding == utf16LE || d.encoding == utf16BE {
		return 2
	}
	return 1
}

func (d *decoded) sentLineEnd() bool {
	unit := d.sent[d.sentAt:]
	switch d.encoding {
	case utf16LE:
		return len(unit) > 1 && unit[1] == 0 && isLineEnd(unit[0])
	case utf16BE:
		return len(unit) > 1 && unit[0] == 0 && isLineEnd(unit[1])
	}
	return isLineEnd(unit[0])
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }
