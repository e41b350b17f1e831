package dump

import (
	"bytes"
)

// Cut finds the first row that starts past a position in the message. It returns
// where that is, and the lines to put before it so that the rest is a dump too.
func (d *Dump) Cut(message []byte, past int) (at int, preamble []byte, found bool) {
	mark := len(message) - len(d.sent)
	for r, h := range d.body() {
		if r.start <= d.top {
			continue
		}
		if at = d.position(r.start); mark+at <= past || r.start == h.start {
			continue
		}
		preamble = bytes.Clone(message[:mark])
		if d.bodyStart > 0 {
			preamble = append(preamble, d.original(0, d.bodyStart+1)...)
		}
		if h.end > 0 {
			preamble = append(preamble, d.original(h.start, h.end+1)...)
		}
		return mark + at, preamble, true
	}
	return 0, nil, false
}

// position returns where a line of the text starts in what was sent. Lines must be asked for in order.
func (d *Dump) position(start int) int {
	if d.encoding == utf8Name {
		return start
	}
	return d.seek(start)
}
