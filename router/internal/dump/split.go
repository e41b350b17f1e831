package dump

import (
	"bytes"

	"bronzed/router/internal/cell"
)

// splitter cuts text into rows of cells. Unlike encoding/csv it takes any line
// end, keeps cells exactly as typed, and does not let a stray quote swallow the
// rows that follow it.
type splitter struct {
	text      []byte
	separator byte
	maxCells  int
	width     int // of a whole row, once known

	at, line int // where the next row starts; lines count from 0
	row      row
	unquoted []byte
}

// row is valid until the next is read.
type row struct {
	cells      [][]byte // at most maxCells+1 of them
	start, end int
	line       int // counts from 1
}

// next returns the next row that has something in it, or nil.
func (s *splitter) next() *row {
	for s.at < len(s.text) {
		s.read()
		for _, text := range s.row.cells {
			if len(cell.Trim(text)) > 0 {
				return &s.row
			}
		}
		if len(s.row.cells) > s.maxCells {
			return &s.row
		}
	}
	return nil
}

func (s *splitter) read() {
	s.line++
	s.row = row{cells: s.row.cells[:0], start: s.at, line: s.line}
	s.unquoted = s.unquoted[:0]
	for {
		text, ok := s.quotedCell()
		if !ok {
			text = s.text[s.at:s.cellEnd(s.at)]
			s.at += len(text)
		}
		if len(s.row.cells) <= s.maxCells {
			s.row.cells = append(s.row.cells, text)
		}
		if s.at == len(s.text) || s.text[s.at] != s.separator {
			break
		}
		s.at++
	}
	s.row.end = s.at
	if bytes.HasPrefix(s.text[s.at:], []byte("\r\n")) {
		s.at++
	}
	s.at = min(s.at+1, len(s.text))
}

func (s *splitter) cellEnd(at int) int {
	for at < len(s.text) && s.text[at] != s.separator && !isLineEnd(s.text[at]) {
		at++
	}
	return at
}

func (s *splitter) skipSpaces(at int) int {
	for at < len(s.text) && s.text[at] == ' ' && s.separator != ' ' {
		at++
	}
	return at
}

// quotedCell reads a well-formed quoted cell. In any other, quotes are text.
func (s *splitter) quotedCell() (text []byte, ok bool) {
	open := s.skipSpaces(s.at)
	if open == len(s.text) || s.text[open] != '"' {
		return nil, false
	}
	end, doubled := open+1, false
	for {
		n := bytes.IndexByte(s.text[end:], '"')
		if n < 0 {
			return nil, false
		}
		if end += n; end+1 == len(s.text) || s.text[end+1] != '"' {
			break
		}
		end, doubled = end+2, true
	}
	after := s.skipSpaces(end + 1)
	if s.cellEnd(after) != after {
		return nil, false
	}
	text = s.text[open+1 : end]
	if bytes.ContainsAny(text, "\r\n") {
		if s.joinsWholeRows(open, end) {
			return nil, false
		}
		s.line += max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
	}
	s.at = after
	if !doubled {
		return text, true
	}
	from := len(s.unquoted)
	for i := 0; i < len(text); i++ {
		s.unquoted = append(s.unquoted, text[i])
		if text[i] == '"' {
			i++
		}
	}
	return s.unquoted[from:], true
}

// joinsWholeRows reports whether two quotes on different lines are both stray:
// each of those lines is a whole row without them.
func (s *splitter) joinsWholeRows(open, end int) bool {
	quoted, separator := s.text[open:end], []byte{s.separator}
	firstLine := quoted[:bytes.IndexAny(quoted, "\r\n")]
	if len(s.row.cells)+1+bytes.Count(firstLine, separator) != s.width {
		return false
	}
	lastLine := s.text[open+bytes.LastIndexAny(quoted, "\r\n")+1:]
	if n := bytes.IndexAny(lastLine, "\r\n"); n >= 0 {
		lastLine = lastLine[:n]
	}
	return s.width > 1 && 1+bytes.Count(lastLine, separator) == s.width
}
