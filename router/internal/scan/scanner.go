// Package scan reads a JSON object in one pass, with no tree: it validates it,
// swaps personal values for tokens, and notes where the contract's fields are.
package scan

import (
	"bytes"
	"fmt"

	"bronzed/router/internal/pii"
	"bronzed/router/reject"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// BOM is the byte order mark that some editors put before UTF-8.
const BOM = "\ufeff"

// Scanner scans the messages of one source. Its results are valid until the
// next Scan. It is not safe for concurrent use.
type Scanner struct {
	JSON   []byte  // the object, with tokens in it
	Values []Value // by slot, the contract's fields first
	Edits  []Edit  // that turn JSON back into the message
	// Undeclared lists the keys that have a value, and that the contract does not expect.
	Undeclared []Member
	// IsWrapped is true if the message is in Kafka Connect's wrapper.
	IsWrapped bool
	// Unloadable is set if JSON is valid, and yet Snowflake may refuse it. The other results hold all the same.
	Unloadable *reject.Fault

	contract   *schemas.Contract
	tokens     *pii.Tokeniser // nil on a source without a vault
	maxDepth   int
	maxBytes   int
	takesLists bool // as well as objects
	keys       keyTable

	src     []byte
	out     []byte // src[:copied] with its edits made
	copied  int
	open    []*Key // the keys so far of every open object
	hidden  bool   // inside a value that becomes one token
	fault   *reject.Fault
	topKeys []*Key // of the message's own object, once that is closed

	// aside holds the values that are not in JSON as they stand: lists that are gathered, and those of a document.
	aside    []byte
	gathered []gathering
	inner    *Scanner // for a document in a string
	checker  *Scanner // for IsStorable

	// The second context is for a change event from a table of people; see scanChange.
	root, rootOfPeople context
	latestWasOfPeople  bool

	quotedLevel int                      // how many strings this scanner's JSON is inside
	hints       []hint                   // of every open object
	late        map[int]personal.Verdict // by where the value starts; see judgeSiblings

	unescaped []byte
	finder    pii.Finder
}

// Member is a key, and its value as it was sent.
type Member struct {
	Key  *Key
	Sent []byte
}

// Edit records that JSON[At:At+Len] stands where the message had Was.
type Edit struct {
	At, Len int
	Was     []byte
	Escaped bool // Was is the inside of a whole string, and has escapes
	// Undeclared is set if Was is not known to be personal, and only its key is not declared.
	Undeclared bool
}

// New returns a Scanner. Tokens is nil for a source without a vault.
func New(c *schemas.Contract, tokens *pii.Tokeniser, maxDepth, maxBytes int) *Scanner {
	s := &Scanner{
		Values:   make([]Value, c.Slots()),
		contract: c,
		tokens:   tokens,
		maxDepth: maxDepth,
		maxBytes: maxBytes,
		finder:   pii.NewFinder(c.Privacy.Regions()),
	}
	s.root = s.rootContext(false)
	s.rootOfPeople = s.rootContext(true)
	return s
}

// Scan reads one message.
func (s *Scanner) Scan(message []byte) *reject.Fault {
	if s.contract.Envelope == schemas.Debezium && s.tokens != nil {
		return s.scanChange(message)
	}
	places := s.contract.Places()
	return s.scanWrappedOrNot(message, places.WrappedMessage, places.Message, &s.root)
}

// ScanKey reads a Kafka key that is a JSON object.
func (s *Scanner) ScanKey(key []byte) *reject.Fault {
	places := s.contract.Places()
	return s.scanWrappedOrNot(key, places.WrappedKey, places.Key, &s.root)
}

// scanAt reads a message that stands at a place.
func (s *Scanner) scanAt(message []byte, root *schemas.Place) *reject.Fault {
	return s.scanIn(message, root, &s.root)
}

// scanIn reads a message at a place and in a context.
func (s *Scanner) scanIn(message []byte, root *schemas.Place, c *context) *reject.Fault {
	s.keys.trim(len(message))
	in := s.rootLevel(root, c)
	s.late = nil
	fault := s.scanOnce(message, in)
	if fault == nil && s.late != nil {
		return s.scanOnce(message, in)
	}
	return fault
}

func (s *Scanner) scanOnce(message []byte, root *level) *reject.Fault {
	s.src = message
	s.hints = s.hints[:0]
	s.out = s.out[:0]
	s.copied = 0
	s.open = s.open[:0]
	s.hidden = false
	s.fault = nil
	s.Unloadable = nil
	s.Edits = s.Edits[:0]
	s.Undeclared = s.Undeclared[:0]
	s.aside = s.aside[:0]
	s.gathered = s.gathered[:0]
	clear(s.Values)

	if has(message, 0, BOM[0]) && bytes.HasPrefix(message, []byte(BOM)) {
		s.replace(0, len(BOM))
		s.endEdit()
	}

	start := skipSpace(message, s.copied)
	if start == len(message) {
		return &reject.Fault{Reason: reject.Empty, Detail: "the message is empty"}
	}
	end := s.value(start, 0, root)
	if s.fault != nil {
		return s.fault
	}
	end = skipSpace(message, end)
	if end < len(message) {
		s.expected(end, "the end of the message")
		return s.fault
	}
	if message[start] != '{' && (message[start] != '[' || !s.takesLists) {
		return &reject.Fault{
			Reason: reject.NotObject,
			Detail: "the message is JSON, but not an object; send one object a message",
		}
	}

	s.JSON = message
	if s.copied > 0 {
		s.out = append(s.out, message[s.copied:]...)
		s.JSON = s.out
	}
	if len(s.gathered) > 0 {
		s.joinGathered()
	}
	return nil
}

// HasFindings reports whether anything was replaced by a token, and not just a byte order mark dropped.
func (s *Scanner) HasFindings() bool {
	return len(s.Edits) > 1 || len(s.Edits) == 1 && s.Edits[0].Len > 0
}

// Release drops the results, which point into messages, and the buffers if they have grown past a size.
func (s *Scanner) Release(maxKeptBytes int) {
	s.src = nil
	s.JSON = nil
	s.Edits = nil
	s.Undeclared = nil
	s.finder.Release()
	s.late = nil
	s.hints = nil
	s.gathered = nil
	s.topKeys = nil
	for _, other := range []*Scanner{s.inner, s.checker} {
		if other != nil {
			other.Release(maxKeptBytes)
		}
	}
	if s.keys.bytes > maxKeyTableBytes {
		s.keys = keyTable{}
		s.open = nil
	}
	if cap(s.out)+cap(s.unescaped)+cap(s.aside) > maxKeptBytes {
		s.aside = nil
		s.out = nil
		s.unescaped = nil
	}
}

// The methods below take a position in src and return the position after what
// they read, or failed, having set s.fault.
const failed = -1

func (s *Scanner) value(at, depth int, in *level) int {
	if at == len(s.src) {
		return s.expected(at, "a value")
	}
	switch s.src[at] {
	case '"':
		end, _ := s.text(at, in)
		return end
	case '{':
		return s.object(at, depth+1, in)
	case '[':
		return s.array(at, depth+1, in)
	case 'n':
		return s.literal(at, "null")
	}

	end := s.scalar(at)
	switch {
	case end == failed || s.hidden:
		return end
	case in.context.search.Named.Kind != "":
		return s.hideIfNamed(at, end, in.context.search.Named)
	case in.context.isText:
		return s.hideIfCard(at, end, in.context.search.Kinds)
	}
	return end
}

// scalar reads a truth value or a number.
func (s *Scanner) scalar(at int) int {
	switch s.src[at] {
	case 't':
		return s.literal(at, "true")
	case 'f':
		return s.literal(at, "false")
	}
	return s.number(at)
}

func (s *Scanner) object(at, depth int, in *level) int {
	if depth > s.maxDepth {
		return s.tooDeep()
	}
	src := s.src
	first := len(s.open)
	firstHint := len(s.hints)
	at = skipSpace(src, at+1)
	if has(src, at, '}') {
		return at + 1
	}
	var tokenised map[*name]int
	for {
		k := s.key(at, in)
		if k == nil {
			return failed
		}
		s.keys.previous = k
		s.open = append(s.open, k)
		end := at + len(k.spelling)
		if k.hasAddress && !s.hidden {
			tokenised = s.scrubKey(k, at, tokenised)
			if s.hasOutgrown() {
				return s.tooLarge()
			}
		}

		at = skipSpace(src, end)
		if !has(src, at, ':') {
			return s.expected(at, "a colon")
		}
		at = skipSpace(src, at+1)
		if k.role&personal.WithValue != 0 && !s.hidden {
			s.hints = append(s.hints, hint{key: k, at: at})
			k = s.withLateVerdict(k, at)
		}
		at = s.member(k, at, depth)
		if at == failed {
			return failed
		}

		at = skipSpace(src, at)
		switch {
		case has(src, at, ','):
			at = skipSpace(src, at+1)
		case has(src, at, '}'):
			if depth == 1 {
				s.topKeys = s.open[first:]
			}
			if len(s.hints) > firstHint {
				s.judgeSiblings(s.open[first:], s.hints[firstHint:])
				s.hints = s.hints[:firstHint]
			}
			return s.closeObject(first, at)
		default:
			return s.expected(at, "a comma or a closing brace")
		}
	}
}

// member reads the value of a key, or an element of a list that a path leads into.
func (s *Scanner) member(k *Key, at, depth int) int {
	if !k.isOrdinary {
		return s.anyMember(k, at, depth)
	}
	if len(k.fills) == 0 {
		return s.value(at, depth, k.inside)
	}
	if !has(s.src, at, '"') {
		return s.anyMember(k, at, depth)
	}

	// Most values are strings that stay, and that are the first to fill their one field.
	start := s.shifted(at)
	end, escaped := s.text(at, k.inside)
	if end == failed {
		return failed
	}
	fill := &k.fills[0]
	v := &s.Values[fill.Slot]
	if v.End != 0 || fill.ByPath && isBlank(s.src[at:end]) {
		s.fill(k, span{start, s.shifted(end)}, span{at, end}, -1, escaped)
		return end
	}
	v.set(span{start, s.shifted(end)}, span{at, end}, -1, fill.Rank, escaped)
	return end
}

// anyMember is member for every kind of key and value. A key that it treats in any special way is not isOrdinary.
func (s *Scanner) anyMember(k *Key, at, depth int) int {
	hides := k.hides
	isDrift := k.isDrift
	inside := k.inside
	isDocument := false
	if k.opens != 0 && at < len(s.src) {
		isDocument = k.opens&opensText != 0 && s.src[at] == '"' && s.scanDocument(at, k)
		if s.fault != nil {
			return failed
		}
		if isDocument || k.opens.admits(s.src[at]) {
			hides = k.personal
			isDrift = false
		} else {
			inside = s.levelOf(s.contract.Places().Plain, inside.context)
		}
	}

	if k.fillsJSON && !isDocument && hides == "" && has(s.src, at, '"') && s.hasKeysInText(at) {
		hides = schemas.PIIText // its names could not be looked at
	}

	var end int
	start := s.shifted(at)
	edit := -1
	escaped := false
	switch {
	case isDocument:
		end = s.takeDocument(at)
		escaped = true
	case hides != "" && !s.hidden:
		end, edit = s.hide(at, depth, hides)
		escaped = edit < 0
	case has(s.src, at, '"'):
		end, escaped = s.text(at, inside)
	default:
		end = s.value(at, depth, inside)
	}
	if end == failed || s.src[at] == 'n' {
		return end
	}

	if isDrift && string(s.src[at:end]) != `""` && !s.IsNullMarker(s.src[at:end]) {
		s.Undeclared = append(s.Undeclared, Member{Key: k, Sent: s.src[at:end]})
	}
	s.fill(k, span{start, s.shifted(end)}, span{at, end}, edit, escaped)
	return end
}

func (s *Scanner) array(at, depth int, in *level) int {
	if depth > s.maxDepth {
		return s.tooDeep()
	}
	bracket := at
	at = skipSpace(s.src, at+1)
	if has(s.src, at, ']') {
		return at + 1
	}
	for index := 0; ; index++ {
		switch {
		case in.otherElements != nil:
			at = s.member(in.element(index), at, depth)
		case index == 1:
			at = s.value(at, depth, s.levelOfSecond(bracket, at, in))
		default:
			at = s.value(at, depth, in)
		}
		if at == failed {
			return failed
		}

		at = skipSpace(s.src, at)
		switch {
		case has(s.src, at, ','):
			at = skipSpace(s.src, at+1)
		case has(s.src, at, ']'):
			return at + 1
		default:
			return s.expected(at, "a comma or a closing bracket")
		}
	}
}

func (s *Scanner) expected(at int, what string) int {
	if at >= len(s.src) {
		return s.fail(reject.Malformed, "the message ends after %d bytes, where JSON needs %s", len(s.src), what)
	}
	return s.fail(reject.Malformed, "JSON needs %s at byte %d", what, at)
}

func (s *Scanner) tooDeep() int {
	return s.fail(reject.TooDeep, "values are nested more than %d deep; see limits.nesting", s.maxDepth)
}

func (s *Scanner) fail(reason, format string, args ...any) int {
	s.fault = &reject.Fault{Reason: reason, Detail: fmt.Sprintf(format, args...)}
	return failed
}
