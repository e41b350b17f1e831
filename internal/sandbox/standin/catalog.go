package standin

import (
	"crypto/rsa"
	"slices"
	"strings"
	"time"
)

// name is an object's name with those of its containers, outermost first.
type name [3]string

func (n name) parts() []string {
	if end := slices.Index(n[:], ""); end >= 0 {
		return n[:end]
	}
	return n[:]
}

func (n name) String() string { return strings.Join(n.parts(), ".") }

func (n name) last() string { return n[max(0, len(n.parts())-1)] }

type object struct {
	kind       *kind
	name       name
	parent     *object // the account, a database or a schema
	owner      *object
	grants     map[grant]bool
	created    time.Time
	dropped    bool
	properties properties
	definition string // the SQL after AS

	// What only some kinds have.
	roles        []*object      // granted to a role or a user
	key          *rsa.PublicKey // a user's
	managed      bool           // a schema in which only its owner grants
	futureGrants map[*kind][]grant
	table        *table
	described    []column // of a recorded query
	stage        *stage
	pipe         *pipe
	task         *task
	source       *object // a stream's
}

type grant struct {
	privilege string
	role      *object
}

// within reports whether o is container, or is somewhere in it.
func (o *object) within(container *object) bool {
	return o != nil && (o == container || o.parent.within(container))
}

type catalogKey struct {
	namespace *kind
	name      name
}

type catalog struct {
	account, admin, public *object // never change
	objects                map[catalogKey]*object
}

func newObject(k *kind, n name, parent, owner *object) *object {
	return &object{
		kind: k, name: n, parent: parent, owner: owner, created: time.Now(),
		grants: map[grant]bool{}, futureGrants: map[*kind][]grant{}, properties: properties{},
	}
}

func newCatalog(options Options) *catalog {
	c := &catalog{account: newObject(kindAccount, name{strings.ToUpper(options.Account)}, nil, nil), objects: map[catalogKey]*object{}}
	// Nobody owns the system's roles, so nobody can drop them.
	role := func(called string, inherited []*object, privileges ...string) *object {
		o := c.put(newObject(kindRole, name{called}, c.account, nil))
		o.roles = inherited
		for _, privilege := range privileges {
			c.account.grants[grant{privilege, o}] = true
		}
		return o
	}
	c.public = role("PUBLIC", nil)
	c.admin = role("ACCOUNTADMIN", []*object{
		role("SYSADMIN", nil, "CREATE DATABASE", "CREATE WAREHOUSE"),
		role("SECURITYADMIN", []*object{role("USERADMIN", nil, "CREATE ROLE", "CREATE USER")}, "MANAGE GRANTS"),
	})
	c.account.owner = c.admin
	if options.Admin != "" {
		user := c.put(newObject(kindUser, name{strings.ToUpper(options.Admin)}, c.account, c.admin))
		user.key, user.roles, user.properties["DEFAULT_ROLE"] = options.AdminKey, []*object{c.admin}, "ACCOUNTADMIN"
	}
	for _, integration := range options.Integrations {
		c.put(newObject(kindIntegration, name{strings.ToUpper(integration)}, c.account, c.admin))
	}
	return c
}

func (c *catalog) put(o *object) *object {
	c.objects[catalogKey{o.kind.namespace(), o.name}] = o
	return o
}

// occupant returns what has a name, which may be of a kindred kind.
func (c *catalog) occupant(k *kind, n name) *object { return c.objects[catalogKey{k.namespace(), n}] }

func (c *catalog) get(k *kind, n name) *object {
	if o := c.occupant(k, n); o != nil && o.kind == k {
		return o
	}
	return nil
}

// all returns the objects of some kinds by name, so that a seed decides a run.
func (c *catalog) all(of ...*kind) []*object {
	var found []*object
	for _, o := range c.objects {
		if slices.Contains(of, o.kind) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *object) int { return slices.Compare(a.name[:], b.name[:]) })
	return found
}
