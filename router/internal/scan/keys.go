package scan

import (
	"bronzed/router/internal/reject"
	"bronzed/schemas"
)

// key is all there is to know about one spelling of an object key, worked out once.
type key struct {
	schemas.Match
	spelling   string // as sent, with its quotes
	hasAddress bool
	name       *name
	next       [2]*key // the keys that followed it, the latest first
}

// name is a key as a reader of the stored JSON sees it. Several spellings may share one.
type name struct {
	lastObject uint64
}

type keyTable struct {
	bySpelling map[string]*key
	names      map[string]*name
	bytes      int
	previous   *key
	objects    uint64
}

// Producers that use data as keys must not make the table grow for ever.
const (
	maxKeyTableBytes = 1 << 20
	bytesPerKey      = 200
)

// trim runs between messages, as the keys of an open object must keep their names.
func (t *keyTable) trim() {
	if t.previous == nil || t.bytes > maxKeyTableBytes {
		*t = keyTable{bySpelling: map[string]*key{}, names: map[string]*name{}, previous: new(key)}
	}
}

func (s *Scanner) key(at int) (k *key, end int) {
	// Keys mostly come in an order that they came in before, and a comparison
	// is much cheaper than scanning and hashing.
	next := &s.keys.previous.next
	switch {
	case next[0].isAt(s.src, at):
		k = next[0]
	case next[1].isAt(s.src, at):
		k = next[1]
	default:
		if k = s.lookUp(at); k == nil {
			return nil, failed
		}
		next[0], next[1] = k, next[0]
	}
	end = at + len(k.spelling)
	s.keys.previous = k
	s.open = append(s.open, k)
	if k.hasAddress && !s.hidden {
		s.scrub(at+1, end-1)
	}
	return k, end
}

func (k *key) isAt(src []byte, at int) bool {
	return k != nil && len(src)-at >= len(k.spelling) && string(src[at:at+len(k.spelling)]) == k.spelling
}

func (s *Scanner) lookUp(at int) *key {
	if !has(s.src, at, '"') {
		s.expected(at, "a key in double quotes")
		return nil
	}
	end, _ := s.quoted(at)
	if end == failed {
		return nil
	}
	if k := s.keys.bySpelling[string(s.src[at:end])]; k != nil {
		return k
	}
	return s.learn(s.src[at:end])
}

func (s *Scanner) learn(quoted []byte) *key {
	text := Unescape(nil, quoted[1:len(quoted)-1])
	k := &key{Match: s.contract.Match(string(text)), spelling: string(quoted)}
	stored := string(text)
	if s.tokens != nil {
		stored = string(s.tokens.AppendScrubbed(nil, text))
		k.hasAddress = stored != string(text)
	}
	if k.name = s.keys.names[stored]; k.name == nil {
		k.name = new(name)
		s.keys.names[stored] = k.name
	}
	s.keys.bySpelling[k.spelling] = k
	s.keys.bytes += 2*len(quoted) + bytesPerKey
	return k
}

// closeObject refuses a key that stands twice, since Snowflake would refuse the whole file.
func (s *Scanner) closeObject(first, brace int) int {
	keys := s.open[first:]
	s.open = s.open[:first]
	if s.hidden {
		return brace + 1
	}
	s.keys.objects++
	for i, k := range keys {
		if k.name.lastObject != s.keys.objects {
			k.name.lastObject = s.keys.objects
			continue
		}
		if k.Field < 0 {
			return s.fail(reject.DuplicateKey, "key %d of the object that ends at byte %d repeats an earlier one", i+1, brace)
		}
		field := s.contract.Fields[k.Field].Name
		s.fail(reject.DuplicateKey, "the key for %s stands twice in the object that ends at byte %d", field, brace)
		s.fault.Field = field
		return failed
	}
	return brace + 1
}
