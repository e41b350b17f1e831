package infer

import (
	"regexp"
	"slices"
	"strings"

	"bronzed/router/sniff"
	"bronzed/schemas"
	"bronzed/schemas/connect"
	"bronzed/schemas/personal"
)

// shape is all that a sample has at one place.
type shape struct {
	key     string // empty for the root, and for a list's elements
	letters string // of the key
	parent  *shape
	tree    *tree

	seen                     int // nulls too
	messages, lastMessage    int // how many have had it, and the latest of them
	objects, lists, booleans int
	numbers, texts           []string
	hasEmptyContainer        bool
	hasEmptyText             bool
	hasNull                  bool
	hasTaggedKey             bool
	hasPlaceholder           bool // for a large value that a change has left out
	isScaled                 bool // a number came as Debezium's {"scale","value"}, or the like
	equalsKey                int  // how often the value was the Kafka key

	members  []*shape // in the order in which they were first seen
	byKey    map[string]*shape
	byStem   map[string]*shape
	element  *shape
	document *shape // of the JSON that the strings hold
	// others stands for all the members that there was no room for. Their keys are looked at, and not kept.
	others              *shape
	hasPersonalOtherKey bool

	declared *Declared
	logical  *connect.Schema
}

// These bound the memory that data in keys can take.
const (
	maxRowMembers = 20_000 // more than the router lets a dump have
	maxMembers    = 1000
	maxShapes     = 200_000
)

// tree is what the shapes under one root share.
type tree struct {
	shapes  int
	message int // the number of the one that is being added
}

func newShape() *shape { return &shape{tree: new(tree)} }

func (s *shape) newPart(key string) *shape {
	s.tree.shapes++
	return &shape{key: key, letters: letters(key), parent: s, tree: s.tree}
}

// add takes in a value of a message that has a Kafka key.
func (s *shape) add(v value, kafkaKey string) {
	s.seen++
	s.hasTaggedKey = s.hasTaggedKey || v.isTagged
	if s.lastMessage != s.tree.message {
		s.lastMessage = s.tree.message
		s.messages++
	}
	if connect.IsPlaceholder([]byte(v.text)) {
		s.hasPlaceholder = true
		return
	}
	if v.kind == '{' && len(v.keys) <= 2 && (v.has("scale") || strings.Contains(v.text, `"$`)) {
		if scalar, ok := parse(string(connect.Scalar([]byte(v.text), schemas.Decimal))); ok && s.parent != nil {
			s.isScaled = s.isScaled || v.has("scale") || v.has("$numberDecimal") || v.has("$numberDouble")
			v = scalar
		}
	}
	if kafkaKey != "" && v.text == kafkaKey {
		s.equalsKey++
	}

	if (v.kind == '{' || v.kind == '[') && len(v.parts) == 0 {
		s.hasEmptyContainer = true
	}
	switch v.kind {
	case '{':
		s.objects++
		for i, key := range v.keys {
			s.memberFor(key, v).add(v.parts[i], kafkaKey)
		}
	case '[':
		s.lists++
		for _, part := range v.parts {
			s.elements().add(part, "")
		}
	case 'n':
		s.hasNull = true
	case 't', 'f':
		s.booleans++
	case '0':
		s.numbers = append(s.numbers, v.text)
	case '"':
		s.addText(v)
	}
}

func (s *shape) addText(v value) {
	v.text = sniff.Trim(v.text)
	if v.text == "" {
		s.hasEmptyText = true
		return
	}
	s.texts = append(s.texts, v.text)

	if document := v.document(); document.kind != '"' {
		if s.document == nil {
			s.document = s.newPart("")
		}
		s.document.add(document, "")
	}
}

func (s *shape) elements() *shape {
	if s.element == nil {
		s.element = s.newPart("")
	}
	return s.element
}

// memberFor finds or makes the shape of an object's member. As in the router, userId and user_id are one
// key, unless an object has both.
func (s *shape) memberFor(key string, object value) *shape {
	if member := s.byKey[key]; member != nil {
		return member
	}
	other := s.byStem[spelling(key)]
	if other != nil && !object.has(other.key) {
		return other
	}
	if s.isFull() {
		if s.others == nil {
			s.others = s.newPart("")
		}
		isPersonalName := !idKey.MatchString(key) && (personal.Kind(key) != "" || properName.MatchString(key))
		s.hasPersonalOtherKey = s.hasPersonalOtherKey || isPersonalName || isPersonalText(key)
		return s.others
	}

	if s.byKey == nil {
		s.byKey = map[string]*shape{}
		s.byStem = map[string]*shape{}
	}
	member := s.newPart(key)
	s.members = append(s.members, member)
	s.byKey[key] = member
	if other == nil {
		s.byStem[spelling(key)] = member
	}
	return member
}

func (s *shape) isFull() bool {
	if s.parent == nil {
		return len(s.members) >= maxRowMembers
	}
	return len(s.members) >= maxMembers || s.tree.shapes >= maxShapes
}

// spelling returns what a key shares with its other spellings.
func spelling(key string) string {
	name := schemas.ColumnName(key)
	if name == "" || strings.ContainsAny(key[:1], "$@#+-") {
		return key
	}
	return strings.ReplaceAll(name, "_", "")
}

// declare adds what a schema says, and the members that the sample lacks.
func (s *shape) declare(d *Declared) {
	s.declared = d
	for i := range d.Members {
		member := s.memberFor(d.Members[i].Name, value{})
		if member != s.others || !member.hasTag() { // or others would lose the tag of an earlier member
			member.declare(&d.Members[i])
		}
	}
	if d.Element != nil {
		s.elements().declare(d.Element)
	}
}

func (s *shape) scalars() int { return s.booleans + len(s.numbers) + len(s.texts) }

func (s *shape) declaredType() schemas.Type {
	if s.declared == nil {
		return ""
	}
	return s.declared.Type
}

// isBlank reports whether nothing shows what the values are.
func (s *shape) isBlank() bool {
	return s.scalars()+s.objects+s.lists == 0 && !s.hasEmptyText && s.declared == nil
}

func (s *shape) isAlwaysEmpty() bool {
	return s.objects+s.lists > 0 && len(s.parts()) == 0
}

func (s *shape) isContainer() bool {
	return s.objects+s.lists > 0 || len(s.members) > 0 || s.element != nil
}

// isRecord reports whether the values are objects whose keys are names.
func (s *shape) isRecord() bool {
	return len(s.members) > 0 && s.scalars()+s.lists == 0 && s.declaredType() == "" && !s.isMap()
}

// isMap reports whether the keys of the objects are data. Those are never quoted.
func (s *shape) isMap() bool {
	if s.others != nil || len(s.members) > 0 && s.declaredType() == schemas.JSON {
		return true
	}
	if s.declared != nil && len(s.declared.Members) > 0 {
		return false
	}

	var dataKeys, once, uses int
	isUniform := true
	for _, member := range s.members {
		uses += member.seen
		if member.messages <= 1 {
			once++
		}
		if member.hasDataKey() {
			dataKeys++
		}
		isUniform = isUniform && member.resembles(s.members[0])
	}
	keys := len(s.members)
	if dataKeys*2 > keys || dataKeys > 0 && s.parent != nil && s.hasPersonalKey() {
		return true
	}

	// spread is how many times more keys there are than one object has.
	spread := keys * s.objects / max(uses, 1)
	keepChanging := once*3 >= keys*2
	switch {
	case s.parent == nil:
		return keys >= 20 && spread >= 10 && keepChanging
	case isUniform && keys > 0 && (s.isNamed(keyedByPeople) || keys >= 8 && s.holdsLikeRecords()):
		return true
	case isUniform && keys >= 2 && !slices.ContainsFunc(s.members, (*shape).hasOrdinaryKey):
		return true
	case isUniform && keys >= 3 && uses == s.objects && s.members[0].objects == 0:
		return true // each object has one of several keys, with a value of one kind
	case isUniform:
		return keys >= 100 || keys >= 20 && spread >= 5 || spread >= 2 && keepChanging
	}
	return keys >= 20 && spread >= 5 && keepChanging
}

var keyedByPeople = regexp.MustCompile(
	`\b(users|customers|members|people|players|followers|friends|participants|attendees|contacts)$|\b(by|per) \w+$`)

// holdsLikeRecords reports whether all members are objects that start with the same key.
func (s *shape) holdsLikeRecords() bool {
	return !slices.ContainsFunc(s.members, func(m *shape) bool {
		return len(m.members) == 0 || m.members[0].key != s.members[0].members[0].key
	})
}

func (s *shape) resembles(other *shape) bool {
	return s.isBlank() || (s.objects > 0) == (other.objects > 0) && (s.lists > 0) == (other.lists > 0) &&
		(len(s.texts) > 0) == (len(other.texts) > 0) && (s.booleans > 0) == (other.booleans > 0)
}

var (
	idKey      = regexp.MustCompile(`^\d[\d.:T/-]*Z?$|\d{5}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|^[0-9a-f]{12,}$|://`)
	properName = regexp.MustCompile(`^\p{Lu}[\p{Ll}'-]+,?([ _.]\p{Lu}[\pL'.-]*)+$`)
)

// hasDataKey reports whether the shape's own key looks like a value.
func (s *shape) hasDataKey() bool {
	return s.declared == nil && (isPersonalText(s.key) || s.mayBeNamedForPerson() || idKey.MatchString(s.key))
}

// hasOrdinaryKey is false of a key such as "Ann Lee".
func (s *shape) hasOrdinaryKey() bool {
	return s.declared != nil || !properName.MatchString(s.key) || personal.Kind(s.key) != ""
}

// mayBeMapOfPeople reports whether all the keys of a map are written as names are.
func (s *shape) mayBeMapOfPeople() bool {
	return len(s.members) > 0 && s.isMap() && !slices.ContainsFunc(s.members, (*shape).hasOrdinaryKey)
}

// mayBeNamedForPerson is true of a nested key such as "Ann Lee", unless most of many objects have it.
func (s *shape) mayBeNamedForPerson() bool {
	isUsual := s.messages >= 3 && s.seen*2 > s.parent.objects
	return s.parent.parent != nil && !isUsual && properName.MatchString(s.key) && personal.Kind(s.key) == ""
}

func (s *shape) hasPersonalKey() bool {
	return s.hasPersonalOtherKey || slices.ContainsFunc(s.members, func(m *shape) bool {
		return isPersonalText(m.key) || m.mayBeNamedForPerson()
	})
}

// parts returns the shapes directly inside.
func (s *shape) parts() []*shape {
	parts := slices.Clone(s.members)
	for _, part := range []*shape{s.others, s.element, s.document} {
		if part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// contains reports whether the shape, or any inside it, meets a condition.
func (s *shape) contains(meets func(*shape) bool) bool {
	return meets(s) || slices.ContainsFunc(s.parts(), func(part *shape) bool { return part.contains(meets) })
}

func (s *shape) isMember() bool { return s.parent != nil && s.parent.byKey[s.key] == s }

// named returns the nearest shape that has a key: the list, for its elements.
func (s *shape) named() *shape {
	for s.parent != nil && !s.isMember() {
		s = s.parent
	}
	return s
}

// steps returns the way from the root.
func (s *shape) steps() []schemas.Step {
	if s.parent == nil {
		return nil
	}
	if s.isMember() {
		return append(s.parent.steps(), schemas.Step{Key: s.key})
	}
	return append(s.parent.steps(), schemas.Step{IsElement: true, Index: schemas.EveryElement})
}

// reach returns the shape that steps lead to, which is blank if the sample has nothing there.
// It is nil if there was no room for it.
func (s *shape) reach(steps []schemas.Step) *shape {
	for _, step := range steps {
		if step.IsElement {
			s = s.elements()
			continue
		}
		s = s.memberFor(step.Key, value{})
		if !s.isMember() {
			return nil
		}
	}
	return s
}
