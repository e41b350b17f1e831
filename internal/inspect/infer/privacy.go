package infer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"bronzed/router/sniff"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// mark is why a shape is taken for personal. The zero value says that it is not.
type mark struct {
	kind  schemas.PII
	doubt string
}

// markOf judges a shape as a whole, and none of the shapes inside it.
func (p *planner) markOf(s *shape) mark {
	m, ok := p.marks[s]
	if !ok {
		m = p.judge(s)
		p.marks[s] = m
	}
	return m
}

func (p *planner) judge(s *shape) mark {
	if p.base != nil {
		kind := p.base.At(p.pathOf(s)).PII
		if kind != "" {
			return mark{kind: kind}
		}
	}

	key := s.named().key
	if s.isMember() && p.isMap(s.parent) && idKey.MatchString(key) {
		key = "" // its letters could spell a word by chance
	}
	byValue := kindOfValues(s)
	if p.isTagged(s) {
		return mark{kind: cmp.Or(byValue, personal.Kind(key), schemas.PIIText)}
	}
	if s.booleans > 0 && s.booleans == s.scalars() && !s.isContainer() || s.declaredType() == schemas.Boolean {
		return mark{}
	}

	scope := p.scopeAround(s.named())
	kind, isSure := scope.KindIn(key, s.named().siblingKeys())
	name := s.nameAbove()
	if name != nil && (kind == "" || !isSure) && !personal.IsCoarse(key) {
		// The parts of a name are as personal as the name.
		if whole := p.markOf(name); whole.kind != "" {
			kind = whole.kind
			isSure = whole.doubt == ""
		}
	}

	switch {
	case key == "data_base64": // a CloudEvent's binary data
		return mark{kind: schemas.PIIText, doubt: "base64 cannot be searched, and may hold personal values"}
	case kind != "" && !isSure && byValue == "":
		return mark{kind: kind, doubt: "may be a person's name"}
	case kind != "" || byValue != "":
		return mark{kind: cmp.Or(byValue, kind)}
	case s.hasPersonalKey() || personal.IsPerson(key) && s.isMap():
		return mark{kind: schemas.PIIText, doubt: "its keys may be personal"}
	case scope.IsCoordinate(key) && s.isPrecise():
		return mark{kind: schemas.PIIText, doubt: "may be where a person is"}
	case personal.IsPerson(key) && s.mayHoldNames():
		return mark{kind: schemas.PIIText, doubt: "may name a person"}
	}
	return mark{kind: p.kindHiddenByName(s)}
}

// kindHiddenByName returns the kind as which the router hides some of a shape's values while no
// field declares it. A field is searched by value only, so one that is not marked would expose them.
func (p *planner) kindHiddenByName(s *shape) schemas.PII {
	member := s.named()
	if member.parent == nil || s.scalars() == 0 {
		return ""
	}
	scope := routersScope(p.name, member.parent)
	judgement := scope.Judge(member.key)
	if !s.isMember() {
		judgement.Verdict = judgement.Verdict.InList()
	}
	if s.hasNamedValue(judgement.Verdict) {
		return judgement.Verdict.Kind
	}
	if judgement.Role&personal.Dependent == 0 {
		return ""
	}

	for _, sibling := range member.parent.members {
		role := scope.Judge(sibling.key).Role
		if judgement.Role&personal.OpenName != 0 && role&personal.OfPerson != 0 {
			return schemas.PIIText
		}
		if judgement.Role&personal.OpenLongitude != 0 && role&personal.Latitude != 0 && s.isPrecise() {
			return schemas.PIIText
		}
		isLabel := role&(personal.Label|personal.PathLabel) != 0 || role&personal.TypeLabel != 0 && len(s.texts) > 0
		if judgement.Role&personal.Labelled != 0 && isLabel && s.isLabelledBy(sibling, scope) {
			return schemas.PIIText // each label may give it another kind
		}
	}
	return ""
}

// routersScope is the scope inside a shape. Unlike scopeAround, it goes by the keys of maps too.
func routersScope(contract string, s *shape) personal.Scope {
	if s.parent == nil {
		return personal.ScopeOf(contract)
	}
	scope := routersScope(contract, s.parent)
	if s.isMember() {
		return scope.Judge(s.key).Inside
	}
	return scope
}

func (s *shape) hasNamedValue(verdict personal.Verdict) bool {
	isNamed := func(value string) bool { return sniff.IsNamed(value, verdict) }
	return verdict.Kind != "" && (slices.ContainsFunc(s.texts, isNamed) || slices.ContainsFunc(s.numbers, isNamed))
}

// isLabelledBy reports whether a sibling has a value that names the shape's as personal, as in {"key":"phone"}.
func (s *shape) isLabelledBy(sibling *shape, scope personal.Scope) bool {
	verdicts := map[personal.Verdict]bool{}
	for _, label := range slices.Compact(slices.Sorted(slices.Values(sibling.texts))) {
		verdicts[scope.Judge(label).Verdict] = true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(verdicts)), s.hasNamedValue)
}

// nameAbove returns the nearest object that has the shape in it and is a name, or nil.
func (s *shape) nameAbove() *shape {
	for above := s.named().parent; above != nil; above = above.parent {
		if above.isMember() && personal.IsName(above.key) {
			return above
		}
	}
	return nil
}

// isTagged goes by the schema, or by a stored row's spelling of the key where there is no schema to ask.
func (p *planner) isTagged(s *shape) bool {
	return s != nil && (s.hasTag() || p.hasTags && s.hasTaggedKey || p.isTagged(s.parent))
}

func (s *shape) hasTag() bool {
	return s.declared != nil && slices.ContainsFunc(s.declared.Tags, personal.IsTag)
}

// scopeAround returns the scope of the object that has a shape in it.
func (p *planner) scopeAround(s *shape) personal.Scope {
	above := s.parent
	if above == nil || above.parent == nil {
		return personal.ScopeOf(p.source)
	}
	scope := p.scopeAround(above)
	if above.isMember() && !p.isMap(above.parent) {
		return scope.Inside(above.key)
	}
	return scope
}

func (s *shape) siblingKeys() (keys []string) {
	if s.parent == nil {
		return nil
	}
	const enough = 200
	for _, sibling := range s.parent.members[:min(len(s.parent.members), enough)] {
		keys = append(keys, sibling.key)
	}
	return keys
}

// isMap remembers the answer, which each of a map's many members asks for.
func (p *planner) isMap(s *shape) bool {
	isMap, ok := p.maps[s]
	if !ok {
		isMap = s.parent != nil && s.isMap()
		p.maps[s] = isMap
	}
	return isMap
}

// isPrecise reports whether coordinates are good to about a hundred metres, or may be.
func (s *shape) isPrecise() bool {
	const places = 3
	hasPlaces := func(text string) bool {
		_, after, _ := strings.Cut(strings.ReplaceAll(text, ",", "."), ".")
		return len(after) >= places || len(text) > len("-180.00")
	}
	return s.scalars() == 0 && !s.isContainer() ||
		slices.ContainsFunc(s.numbers, hasPlaces) || slices.ContainsFunc(s.texts, hasPlaces)
}

// These keys hold a person's name less often than a word such as "web" or "monthly".
var looseRole = regexp.MustCompile(`\b(client|account|acct|billing|shipping|profile|identity|driver|player)$`)

// mayHoldNames tells the names and logins under a key such as author from ids, which have digits.
func (s *shape) mayHoldNames() bool {
	if s.isNamed(looseRole) {
		return slices.ContainsFunc(s.texts, properName.MatchString)
	}
	hasNoDigit := func(text string) bool { return !strings.ContainsFunc(text, unicode.IsDigit) }
	return slices.ContainsFunc(s.texts, hasNoDigit) || s.isAlwaysEmpty()
}

// kindOfValues judges by the values alone. Where chance could give a match, most must have one.
func kindOfValues(s *shape) schemas.PII {
	counts := map[schemas.PII]int{}
	hidesOne := false
	findsIPs := !personal.IsVersion(s.named().key)
	for _, text := range s.texts {
		kind, isWhole := sniff.Contact(text)
		switch {
		case isWhole:
			counts[kind]++
		case personal.IsNationalPhone(text):
			counts[schemas.PIIPhone]++
		case findsIPs && personal.IsIP(text):
			counts[schemas.PIIIP]++
			hidesOne = true
		case personal.IsCard(text) || personal.IsNationalID(text):
			counts[schemas.PIIText]++
		case personal.IsIBAN(text) || personal.IsSecret(text):
			hidesOne = true
		}
	}
	for _, number := range s.numbers {
		if personal.IsCard(number) {
			counts[schemas.PIIText]++
		}
	}

	for _, kind := range []schemas.PII{schemas.PIIEmail, schemas.PIIPhone, schemas.PIIIP, schemas.PIIText} {
		if counts[kind] > 0 && counts[kind]*2 >= s.scalars() {
			return kind
		}
	}
	if hidesOne {
		return schemas.PIIText
	}
	return ""
}

func hasContact(text string) bool {
	kind, _ := sniff.Contact(text)
	return kind != ""
}

func isPersonalText(text string) bool {
	return hasContact(text) || personal.IsIP(text) || personal.IsCard(text) || personal.IsIBAN(text) ||
		personal.IsNationalID(text) || personal.IsNationalPhone(text)
}

func (s *shape) mentionsContact() bool { return slices.ContainsFunc(s.texts, hasContact) }

func (p *planner) isPersonal(s *shape) bool { return p.markOf(s).kind != "" }

// personalParts returns the outermost personal shapes that a path can reach, from s inwards.
func (p *planner) personalParts(s *shape) (parts []*shape) {
	if !s.contains(p.isPersonal) {
		return nil
	}
	if p.isPersonal(s) || s.isMap() || s.document != nil && s.document.contains(p.isPersonal) {
		return []*shape{s}
	}
	for _, part := range s.parts() {
		if part.isMember() && part.hasDataKey() && part.contains(p.isPersonal) {
			return []*shape{s}
		}
		parts = append(parts, p.personalParts(part)...)
	}

	// An empty object or list gets no token, and a list of tokens cannot hold it.
	staysAsItIs := func(part *shape) bool { return part.hasEmptyContainer && !part.isOnlyListOfText() }
	if s.element != nil && slices.ContainsFunc(parts, staysAsItIs) {
		return []*shape{s}
	}

	// One token for a person's whole profile leaves room for marks elsewhere in the column.
	const mostOfOnePerson = 4
	if len(parts) > mostOfOnePerson && personal.IsPerson(s.key) {
		return []*shape{s}
	}
	return parts
}

// hide makes a column personal. A list of values becomes a list of tokens, and anything else one token.
func (p *planner) hide(c *column, m mark) {
	if m.kind == "" || c.shape.objects > 0 {
		m.kind = schemas.PIIText
	}
	if !p.isPersonal(c.shape) && m.doubt == "" {
		c.remark = "has personal values inside"
	}
	if c.shape.isOnlyListOfText() {
		c.path = p.pathOf(c.shape.element)
		m.kind = cmp.Or(p.markOf(c.shape.element).kind, m.kind)
		c.remark = ""
	}
	c.field = schemas.Field{Name: c.field.Name, Type: schemas.String, PII: m.kind}
	if c.path.Gathers() {
		c.field.Type = schemas.List
	}
	c.doubt = m.doubt
}

// hideMentions marks the columns that have addresses in free text. The router would replace
// those, but such a text may well name people too, and so far all of it has gone to the vault.
func (p *planner) hideMentions(columns []*column) {
	for _, c := range columns {
		if c.field.PII == "" && c.shape.contains((*shape).mentionsContact) {
			p.hide(c, mark{kind: schemas.PIIText, doubt: "some values hold e-mail addresses or phone numbers"})
		}
	}
}

func hasPII(columns []*column) bool {
	return slices.ContainsFunc(columns, func(c *column) bool { return c.field.PII != "" })
}

// chooseSubject returns the fields that most likely identify the person whom a row is about.
func (p *planner) chooseSubject(columns []*column, key []string) []string {
	var best *column
	bestRank := 0
	for _, c := range columns {
		rank := p.subjectRank(c, key)
		if rank > bestRank || rank > 0 && rank == bestRank && c.shape.scalars() > best.shape.scalars() {
			best = c
			bestRank = rank
		}
	}
	if best == nil {
		return nil
	}

	// Segment's events may name the person in any of these.
	subject := []string{best.field.Name}
	for _, name := range []string{"traits_id", "anonymous_id"} {
		isUsable := func(c *column) bool { return c != best && c.field.Name == name && c.field.Type == schemas.String }
		if slices.ContainsFunc(columns, isUsable) {
			subject = append(subject, name)
		}
	}
	return subject
}

var (
	personID   = regexp.MustCompile(`^(.*)_(id|uuid|uid|key|number)$`)
	mainPerson = regexp.MustCompile(`(^|_)(user|customer|patient|member|employee|person|actor|sender)$`)
)

// subjectRank is higher for a likelier subject, and 0 for a column that is none.
func (p *planner) subjectRank(c *column, key []string) int {
	if c.field.Type != schemas.String && c.field.Type != schemas.Integer {
		return 0
	}
	name := c.field.Name
	isOwnID := name == "id" && len(c.path.Steps) == 1 || slices.Equal(key, []string{name})
	match := personID.FindStringSubmatch(strings.Join(personal.SpeltOut(name), "_"))
	describesPerson := func(s *shape) bool { return p.isPersonal(s) && p.markOf(s).kind != schemas.PIIIP }
	switch {
	case isOwnID && personal.IsPerson(p.source):
		return 100
	case match != nil && mainPerson.MatchString(match[1]):
		return 90 - min(len(c.path.Steps), 9)
	case match != nil && personal.IsPerson(match[1]):
		return 80 - min(len(c.path.Steps), 9)
	case name == "anonymous_id" || name == "distinct_id" || name == "uid":
		return 3
	case isOwnID && slices.ContainsFunc(p.survey.row.members, describesPerson):
		return 2
	case c.field.PII == schemas.PIIEmail:
		return 1
	}
	return 0
}
