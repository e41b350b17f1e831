package sql

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file is packs/studio/docs/identity.md in plain Go, for the SQL to be compared with.

// fanEvent is an event, with its row in the vault. An address's token starts with e, and a number's with p.
type fanEvent struct {
	id, account, session string
	hour, dollars        int
	tokens               []string // as bronze has them, the address first
	real                 []string // those that the vault has, and that are no placeholders
	isInVault            bool
}

type set map[string]bool

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func (s set) ofKind(kind byte) []string {
	return slices.DeleteFunc(s.sorted(), func(token string) bool { return token[0] != kind })
}

func (s set) both(other set) set {
	common := maps.Clone(s)
	maps.DeleteFunc(common, func(item string, _ bool) bool { return !other[item] })
	return common
}

func (s set) hasBothKinds() bool { return len(s.ofKind('e')) > 0 && len(s.ofKind('p')) > 0 }

func (s set) evidence() string {
	switch {
	case s.hasBothKinds():
		return "email and phone"
	case len(s.ofKind('e')) > 0:
		return "email"
	case len(s) > 0:
		return "phone"
	}
	return ""
}

type identities struct {
	events   []fanEvent
	contacts map[string]set // by account
}

func identitiesOf(events []fanEvent) identities {
	m := identities{events: events, contacts: map[string]set{}}
	for _, e := range events {
		if e.account == "" {
			continue
		}
		if m.contacts[e.account] == nil {
			m.contacts[e.account] = set{}
		}
		for _, token := range e.real {
			m.contacts[e.account][token] = true
		}
	}
	return m
}

func (m identities) holders(token string) (accounts []string) {
	for account, contacts := range m.contacts {
		if contacts[token] {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

func (m identities) isClerk(account string) bool {
	return len(m.contacts[account].ofKind('e')) > 3 || len(m.contacts[account].ofKind('p')) > 3
}

func (m identities) isCrowded(token string) bool {
	holders := m.holders(token)
	return len(holders) > 3 || slices.ContainsFunc(holders, m.isClerk)
}

// pairedWith returns what guests gave with a value, unless an account has both.
func (m identities) pairedWith(token string) set {
	paired := set{}
	for _, e := range m.events {
		i := slices.Index(e.real, token)
		if e.account != "" || i < 0 || len(e.real) < 2 {
			continue
		}
		other := e.real[1-i]
		hasBoth := func(account string) bool { return m.contacts[account][other] && !m.isClerk(account) }
		if !slices.ContainsFunc(m.holders(token), hasBoth) {
			paired[other] = true
		}
	}
	return paired
}

func (m identities) isShared(token string) bool {
	if m.isCrowded(token) {
		return true
	}
	holders := m.holders(token)
	for i, a := range holders {
		for _, b := range holders[:i] {
			common := m.contacts[a].both(m.contacts[b])
			maps.DeleteFunc(common, func(token string, _ bool) bool { return m.isCrowded(token) })
			couldAgree := m.contacts[a].hasBothKinds() && m.contacts[b].hasBothKinds()
			if !common.hasBothKinds() && (couldAgree || len(holders) > 2) {
				return true
			}
		}
	}

	people := len(m.pairedWith(token))
	if slices.ContainsFunc(holders, func(account string) bool { return m.contacts[account].hasBothKinds() }) {
		people++
	}
	return people > 1
}

func (m identities) linking(a, b string) set {
	common := m.contacts[a].both(m.contacts[b])
	maps.DeleteFunc(common, func(token string, _ bool) bool { return m.isShared(token) })
	return common
}

// primary follows an account's links as far as they go, and then asks whether all whom they reach are linked.
func (m identities) primary(account string) string {
	reached := []string{account}
	for i := 0; i < len(reached); i++ {
		for other := range m.contacts {
			if !slices.Contains(reached, other) && len(m.linking(reached[i], other)) > 0 {
				reached = append(reached, other)
			}
		}
	}
	for i, a := range reached {
		for _, b := range reached[:i] {
			if len(m.linking(a, b)) == 0 {
				return account
			}
		}
	}
	return slices.Min(reached)
}

func hashOf(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

// holder returns the key of the fan whose accounts gave a value, if any did, and whether the value links at all.
func (m identities) holder(token string) (key string, links bool) {
	keys := set{}
	for _, account := range m.holders(token) {
		keys[hashOf(m.primary(account))] = true
	}
	return strings.Join(keys.sorted(), ""), len(keys) <= 1 && !m.isShared(token)
}

func (m identities) owner(token string) (key string, isDirect bool) {
	key, links := m.holder(token)
	if !links {
		return "", false
	}
	if key != "" {
		return key, true
	}

	name := token
	for paired := range m.pairedWith(token) {
		key, links := m.holder(paired)
		if links && key != "" {
			return key, false
		}
		if links && paired[0] == 'e' {
			name = paired
		}
	}
	return "contact:" + hashOf(name), true
}

// identify is resolve without sessions.
func (m identities) identify(e fanEvent) (key, evidence string) {
	if e.account != "" {
		return hashOf(m.primary(e.account)), "account"
	}
	direct := set{}
	for _, token := range e.real {
		owner, isDirect := m.owner(token)
		key = cmp.Or(key, owner)
		if isDirect && owner == key {
			direct[token] = true
		}
	}
	return key, cmp.Or(direct.evidence(), "paired contact")
}

func (m identities) resolve(e fanEvent) (key, evidence string) {
	key, evidence = m.identify(e)
	if key != "" {
		return key, evidence
	}

	fans := set{}
	var hours []int
	var hasStranger, isInVault bool
	for _, other := range m.events {
		if e.session == "" || other.session != e.session {
			continue
		}
		hours = append(hours, other.hour)
		key, _ := m.identify(other)
		if key == "" {
			hasStranger = hasStranger || len(other.tokens) > 0
			continue
		}
		fans[key] = true
		isInVault = isInVault || other.isInVault
	}
	if len(fans) != 1 || hasStranger || !isInVault || slices.Max(hours)-slices.Min(hours) > 24 {
		return "unresolved", ""
	}
	return fans.sorted()[0], "session"
}

// lines returns the rows that identityQueries must give.
func (m identities) lines() (lines []string) {
	for account := range m.contacts {
		primary := m.primary(account)
		evidence := "account"
		if primary != account {
			evidence = m.linking(account, primary).evidence()
		}
		lines = append(lines, "account "+account+" | "+hashOf(primary)+" | "+evidence)
	}

	spend := map[string]int{}
	for _, e := range m.events {
		key, evidence := m.resolve(e)
		lines = append(lines, "event id:"+e.id+" | "+key+" | "+evidence)
		spend[key] += e.dollars
	}
	for key, dollars := range spend {
		lines = append(lines, fmt.Sprintf("spend | %s | %d", key, dollars))
		if key != "unresolved" {
			lines = append(lines, "fan | "+key+" | ")
		}
	}
	return lines
}
