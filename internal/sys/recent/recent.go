// Package recent remembers the last few results of costly work.
package recent

import (
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"
)

// perGroup is enough for work that goes in order, with a few goroutines a little apart.
const perGroup = 3

// Cache keeps the values that were last used in each of some groups, so that no group can crowd out another.
// The zero value is empty, and a nil Cache keeps nothing. It is safe for concurrent use.
type Cache[V any] struct {
	making singleflight.Group

	mu     sync.Mutex           // never held while a value is made
	groups map[string][]item[V] // the least recently used first
}

type item[V any] struct {
	key   string
	value V
}

// Get returns a key's value, and calls produce if it has none. Callers that want the same key share one call.
func (c *Cache[V]) Get(group, key string, produce func() (V, error)) (V, error) {
	if c == nil {
		return produce()
	}
	got, err, _ := c.making.Do(group+"\x00"+key, func() (any, error) {
		value, found := c.find(group, key)
		if !found {
			var err error
			value, err = produce()
			if err != nil {
				return nil, err
			}
		}
		c.put(group, item[V]{key: key, value: value})
		return value, nil
	})
	value, _ := got.(V)
	return value, err
}

func (c *Cache[V]) find(group, key string) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kept := range c.groups[group] {
		if kept.key == key {
			return kept.value, true
		}
	}
	return value, false
}

func (c *Cache[V]) put(group string, used item[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups == nil {
		c.groups = map[string][]item[V]{}
	}
	items := slices.DeleteFunc(c.groups[group], func(kept item[V]) bool { return kept.key == used.key })
	if len(items) == perGroup {
		items = slices.Delete(items, 0, 1)
	}
	c.groups[group] = append(items, used)
}
