package scan

import (
	"encoding/binary"
	"strconv"
	"strings"

	"bronzed/router/internal/pii"
	"bronzed/router/reject"
	"bronzed/schemas"
)

// Key is all there is to know about one spelling of a key at one place, worked out once.
type Key struct {
	rule
	spelling string // as sent, with its quotes
	// head is the first 16 bytes of the spelling. Mask is all ones where the spelling is long enough to have a byte.
	head, mask [2]uint64
	in         *level // the objects in which the key has this rule
	hasAddress bool   // the key itself has an address or the like in it
	name       *name
	next       [2]*Key // the keys that followed it, the latest first
}

// name is a key as a reader of the stored JSON sees it. Several spellings may share one.
type name struct {
	text       string
	endsInNUL  bool
	lastObject uint64 // the number of the latest object that had it
}

// Stored returns the key as bronze has it, unescaped. It is "" for the stand-in key of a list's elements.
func (k *Key) Stored() string { return k.name.text }

// Parent returns the contract's path to the object that has the key. It is "" for the row itself.
func (k *Key) Parent() string { return k.in.place.Path() }

// Path returns the path of the key's value. In the row itself, that is the key as it is.
func (k *Key) Path() string {
	parent := k.Parent()
	if parent == "" {
		return k.name.text
	}
	return schemas.Step{Key: k.name.text, IsElement: k.IsElement(), Index: schemas.EveryElement}.After(parent)
}

// LeadsOn reports whether a path of the contract leads into the key's value.
func (k *Key) LeadsOn() bool { return k.opens&(opensObject|opensList) != 0 }

// IsElement reports whether the key stands for elements of a list.
func (k *Key) IsElement() bool { return k.spelling == "" }

type keyTable struct {
	levels   map[setting]*level
	count    int
	root     *level // of the latest message
	names    map[string]*name
	bytes    int
	previous *Key
	objects  uint64
	clean    *cleanTexts // nil until a text has been searched
}

// Producers that use data as keys must not make the table grow for ever.
const (
	maxKeyTableBytes = 1 << 20
	bytesPerKey      = 350
	// One message may have this many different keys, or more if rows may be larger than by default.
	leastMaxKeys   = 100_000
	rowBytesPerKey = 160
)

// trim runs between messages, as the keys of an open object must keep their names.
// A message that could have too many keys, at five bytes or more each, gets an empty table.
// Otherwise earlier messages would decide its fate.
func (t *keyTable) trim(messageBytes int) {
	if t.previous == nil || t.bytes > maxKeyTableBytes || messageBytes > 4*leastMaxKeys {
		*t = keyTable{levels: map[setting]*level{}, names: map[string]*name{}, previous: new(Key)}
	}
}

// key reads the key at at, or returns nil. Keys mostly come in an order that they
// came in before, and a comparison is much cheaper than scanning and hashing.
func (s *Scanner) key(at int, in *level) *Key {
	next := &s.keys.previous.next
	rest := s.src[at:]
	if len(rest) >= 16 {
		low := binary.LittleEndian.Uint64(rest)
		high := binary.LittleEndian.Uint64(rest[8:])
		for _, k := range next {
			if k == nil || low&k.mask[0] != k.head[0] || high&k.mask[1] != k.head[1] || k.in != in {
				continue
			}
			size := len(k.spelling)
			if size <= 16 || len(rest) >= size && string(rest[:size]) == k.spelling {
				return k
			}
		}
	}

	k := s.lookUp(at, in)
	next[1] = next[0]
	next[0] = k
	return k
}

func (s *Scanner) lookUp(at int, in *level) *Key {
	if !has(s.src, at, '"') {
		s.expected(at, "a key in double quotes")
		return nil
	}
	end, _ := s.quoted(at)
	if end == failed {
		return nil
	}
	if k, ok := in.keys[string(s.src[at:end])]; ok {
		return k
	}

	maxKeys := max(leastMaxKeys, s.maxBytes/rowBytesPerKey)
	if s.keys.count >= maxKeys {
		s.fail(reject.TooLarge,
			"the row has more than %d different keys; a larger limits.row_size allows more", maxKeys)
		return nil
	}
	if s.outgrowsRow(s.src[at+1 : end-1]) {
		s.tooLarge()
		return nil
	}
	return s.learn(s.src[at:end], in)
}

// A key is no place for a card, a phone number or a query, and a map's ids must stay apart.
var searchOfKeys = pii.Search{Kinds: pii.InIDs &^ pii.Labelled}

// outgrowsRow reports whether the tokens for the addresses in a key would be more than a row may hold.
func (s *Scanner) outgrowsRow(key []byte) bool {
	if s.tokens == nil || len(key)*pii.TokenLen <= s.maxBytes {
		return false
	}
	size := 0
	for range s.finder.Find(s.plain(key), searchOfKeys) {
		size += pii.TokenLen
	}
	return size > s.maxBytes
}

func (s *Scanner) learn(quoted []byte, in *level) *Key {
	text := Unescape(nil, quoted[1:len(quoted)-1])
	t := s.contract.Member(in.place, string(text))
	inside, role := s.contextOfMember(in.context, &t, string(text), string(quoted))
	k := &Key{rule: s.newRule(t, inside), spelling: string(quoted), in: in}
	k.role = role
	for i, b := range quoted[:min(len(quoted), 16)] {
		word := i / 8
		shift := i % 8 * 8
		k.head[word] |= uint64(b) << shift
		k.mask[word] |= 0xff << shift
	}

	stored := string(text)
	if s.tokens != nil && !in.context.isExempt {
		stored = string(s.tokens.AppendScrubbed(nil, text, s.finder.Find(text, searchOfKeys)))
		k.hasAddress = stored != string(text)
	}
	k.name = s.keys.names[stored]
	if k.name == nil {
		k.name = &name{text: stored, endsInNUL: strings.HasSuffix(stored, "\x00")}
		s.keys.names[stored] = k.name
	}
	in.keys[k.spelling] = k
	s.keys.count++
	s.keys.bytes += 2*len(quoted) + bytesPerKey
	return k
}

// scrubKey puts tokens in the latest key, which is at a position. Two spellings of an address have one token,
// and an object must not have a key twice, so the second gets ~2 after its token.
// Counts says how often the object has had each such key. It may be nil, and is returned with this one in it.
func (s *Scanner) scrubKey(k *Key, at int, counts map[*name]int) map[*name]int {
	s.scrub(at+1, s.plain(s.src[at+1:at+len(k.spelling)-1]), searchOfKeys)
	if counts == nil {
		counts = map[*name]int{}
	}
	counts[k.name]++
	if counts[k.name] == 1 || s.hasOutgrown() {
		return counts
	}

	s.out = append(s.out, '~')
	s.out = strconv.AppendInt(s.out, int64(counts[k.name]), 10)
	s.endEdit()

	numbered := *k
	numbered.name = &name{text: k.name.text} // which closeObject takes for another key
	s.open[len(s.open)-1] = &numbered
	return counts
}

// closeObject refuses a key that stands twice, since Snowflake would refuse the whole file.
func (s *Scanner) closeObject(first, brace int) int {
	keys := s.open[first:]
	s.open = s.open[:first]
	if s.hidden {
		return brace + 1
	}
	s.keys.objects++
	hasNUL := false
	for i, k := range keys {
		if k.name.lastObject != s.keys.objects {
			hasNUL = hasNUL || k.name.endsInNUL
			k.name.lastObject = s.keys.objects
			continue
		}
		if len(k.fills) == 0 || s.contract.FieldOfSlot(k.fills[0].Slot) == nil {
			return s.fail(reject.DuplicateKey,
				"key %d of the object that ends at byte %d repeats an earlier one", i+1, brace)
		}
		field := s.contract.FieldOfSlot(k.fills[0].Slot).Name
		s.fail(reject.DuplicateKey, "the key for %s stands twice in the object that ends at byte %d", field, brace)
		s.fault.Field = field
		return failed
	}
	if hasNUL {
		s.checkPaddedKeys(keys, brace)
	}
	return brace + 1
}
