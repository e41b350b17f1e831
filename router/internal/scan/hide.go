package scan

import (
	"bytes"
	"unicode/utf8"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/pii"
	"bronzed/router/reject"
	"bronzed/schemas"
	"bronzed/schemas/connect"
	"bronzed/schemas/personal"
)

// hide reads a value and puts one token in its place. It returns the index of
// that edit, or -1 if the value has nothing to hide.
func (s *Scanner) hide(at, depth int, kind schemas.PII) (end, edit int) {
	if s.hasOutgrown() {
		return s.tooLarge(), -1
	}
	if has(s.src, at, '"') {
		return s.hideText(at, kind)
	}
	s.hidden = true
	end = s.value(at, depth, s.levelOf(s.contract.Places().Plain, context{isExempt: true}))
	s.hidden = false
	if end == failed {
		return failed, -1
	}

	isUndeclared := kind == pii.Unknown
	sent := s.src[at:end]
	switch sent[0] {
	case 'n':
		return end, -1
	case '[', '{':
		if skipSpace(sent, 1) == len(sent)-1 { // it is empty
			return end, -1
		}
		kind = schemas.PIIText // the digits of a whole object are no phone number
		if s.contract.Format == schemas.FormatRegistry {
			sent = personal.WithoutTags(sent) // a tag must not change a token
		}
	}
	if sent[0] == '{' && s.contract.Envelope == schemas.Debezium && !isUndeclared {
		// The Kafka key of a deletion has a document's id in another spelling, and must get the same token.
		if scalar := connect.ExtendedScalar(sent); scalar != nil {
			sent = bytes.Trim(scalar, `"`)
		}
	}

	s.putQuotedToken(at, end, sent, kind)
	s.Edits[len(s.Edits)-1].Undeclared = isUndeclared
	return end, len(s.Edits) - 1
}

// putQuotedToken puts a string with a value's token in place of src[at:end], which is no string.
func (s *Scanner) putQuotedToken(at, end int, value []byte, kind schemas.PII) {
	s.replace(at, end)
	s.out = append(s.out, '"')
	s.out = s.tokens.Append(s.out, value, kind)
	s.out = append(s.out, '"')
	s.endEdit()
}

// hideIfNamed is for the number or the truth value at src[at:end]. It returns end, or failed.
func (s *Scanner) hideIfNamed(at, end int, named personal.Verdict) int {
	if named.When == personal.IfPaired && !s.isValueOfKey(at) {
		named = named.InList()
	}
	if pii.IsNamed(s.src[at:end], named) {
		s.putQuotedToken(at, end, s.src[at:end], named.Kind)
	}
	if s.hasOutgrown() {
		return s.tooLarge()
	}
	return end
}

// isValueOfKey is false for an element of a list.
func (s *Scanner) isValueOfKey(at int) bool {
	return bytes.HasSuffix(bytes.TrimRight(s.src[:at], " \t\r\n"), []byte(":"))
}

// hideIfCard is for the number or the truth value at src[at:end], which a column of text would hold.
func (s *Scanner) hideIfCard(at, end int, kinds pii.Kinds) int {
	sent := s.src[at:end]
	isInteger := skipDigits(s.src, at) == end
	if isInteger && s.finder.FindsAny(sent, pii.Search{Kinds: kinds & pii.LooseNumbers}) {
		s.putQuotedToken(at, end, sent, schemas.PIIText)
	}
	if s.hasOutgrown() {
		return s.tooLarge()
	}
	return end
}

func (s *Scanner) hideText(at int, kind schemas.PII) (end, edit int) {
	end, escaped := s.quoted(at)
	if end == failed {
		return failed, -1
	}
	text := s.src[at+1 : end-1]
	if escaped {
		text = s.plain(text)
	}
	if pii.NeedsNoToken(text) || escaped && s.IsNullMarker(s.src[at:end]) {
		return end, -1
	}
	s.replace(at+1, end-1)
	s.out = s.tokens.Append(s.out, text, kind)
	s.endEdit()
	s.Edits[len(s.Edits)-1].Escaped = escaped
	s.Edits[len(s.Edits)-1].Undeclared = kind == pii.Unknown
	return end, len(s.Edits) - 1
}

// IsNullMarker reports whether a JSON value is a dump's way to say that there is none.
func (s *Scanner) IsNullMarker(sent []byte) bool {
	const inJSON = `"\` + cell.NullMarker + `"`
	return string(sent) == inJSON && s.contract.Format == schemas.FormatCSV
}

// text reads a string, and hides what is personal in it.
func (s *Scanner) text(at int, in *level) (end int, escaped bool) {
	end, escaped = s.quoted(at)
	if in.context.search.Kinds == 0 || end == failed || s.hidden {
		return end, escaped
	}
	text := s.src[at+1 : end-1]
	if escaped {
		text = s.plain(text)
	}
	kinds := in.context.kindsFor(text)
	if in.context.search.Named.Kind == "" && !kinds.MayBeIn(text) {
		return end, escaped
	}

	search := in.context.search
	search.Kinds = kinds
	if escaped && search.Kinds&pii.Labelled != 0 && s.scanQuoted(text, in) { // its keys' quotes need escapes
		s.takeEdits(s.inner, at+1)
	} else {
		s.scrubUnlessClean(at+1, text, search, in)
	}
	if s.hasOutgrown() {
		return s.tooLarge(), false
	}
	return end, escaped
}

// scrub edits the string whose inside starts at a position. What is found in its
// unescaped text is replaced in the escaped one, so the rest stays as sent.
func (s *Scanner) scrub(start int, text []byte, search pii.Search) {
	positions := positionMap{escaped: s.src, escapedAt: start}
	for found := range s.finder.Find(text, search) {
		if s.hasOutgrown() {
			return
		}
		from := positions.advanceTo(found.Start)
		s.replace(from, positions.advanceTo(found.End))
		s.out = s.tokens.Append(s.out, found.Value, found.Kind)
		s.endEdit()
	}
}

// positionMap turns positions in a string's text into those in the string as it was sent, with its escapes.
type positionMap struct {
	escaped           []byte
	escapedAt, textAt int
}

// advanceTo must be asked for positions in order.
func (m *positionMap) advanceTo(textAt int) int {
	for m.textAt < textAt {
		escapedSize := 1
		textSize := 1
		if m.escaped[m.escapedAt] == '\\' {
			var r rune
			r, escapedSize = unescapeOne(m.escaped[m.escapedAt:])
			textSize = utf8.RuneLen(r)
		}
		m.escapedAt += escapedSize
		m.textAt += textSize
	}
	return m.escapedAt
}

// hasOutgrown stops a scan early, as a token may be many times as long as its value.
func (s *Scanner) hasOutgrown() bool { return len(s.out) > s.maxBytes }

func (s *Scanner) tooLarge() int {
	return s.fail(reject.TooLarge, "with its tokens, the row has more bytes than limits.row_size allows")
}

// plain returns the text inside a string, valid until the next call.
func (s *Scanner) plain(inside []byte) []byte {
	if bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	s.unescaped = Unescape(s.unescaped[:0], inside)
	return s.unescaped
}

// replace drops src[start:end]. What is appended to out until endEdit takes its place.
func (s *Scanner) replace(start, end int) {
	s.out = append(s.out, s.src[s.copied:start]...)
	s.copied = end

	// A literal would be built on the stack and copied, which shows in the benchmark.
	s.Edits = append(s.Edits, Edit{})
	edit := &s.Edits[len(s.Edits)-1]
	edit.At = len(s.out)
	edit.Was = s.src[start:end]
}

func (s *Scanner) endEdit() {
	edit := &s.Edits[len(s.Edits)-1]
	edit.Len = len(s.out) - edit.At
}

// shifted returns where a position in src, at or after the last edit, is in JSON.
func (s *Scanner) shifted(at int) int { return len(s.out) + at - s.copied }
