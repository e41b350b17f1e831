package contract

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"bronzed/schemas"
)

func (c *checker) dialects() {
	c.dialect(c.old.Dialect, c.next.Dialect)
	general := slices.Clone(c.changes)

	var producers []schemas.Producer
	for _, p := range slices.Concat(c.old.Producers, c.next.Producers) {
		if indexOf(producers, p) < 0 {
			producers = append(producers, p)
		}
	}

	for _, p := range producers {
		own := &checker{old: c.old}
		own.dialect(dialectOf(c.old, p), dialectOf(c.next, p))
		for _, change := range own.changes {
			if !slices.Contains(general, change) { // otherwise the producer only inherits it
				c.add(
					"producers."+change.Key,
					"",
					"for "+describe(p)+": "+change.Change,
					change.effect(),
					change.Reason,
				)
			}
		}
	}
	c.producerOrder(producers)
}

// producerOrder checks the order of the producers. A message may match several, and then the first counts.
func (c *checker) producerOrder(producers []schemas.Producer) {
	changes := func(matched ...schemas.Producer) bool {
		return !reflect.DeepEqual(dialectOf(c.old, matched...), dialectOf(c.next, matched...))
	}

	for i, a := range producers {
		for _, b := range producers[:i] {
			canMatchBoth := a.Key == "" || b.Key == ""
			isListed := changes(a) || changes(b)
			if canMatchBoth && !isListed && changes(a, b) {
				c.add(
					"producers",
					"",
					"order of "+describe(b)+" and "+describe(a),
					breaking,
					"a message that matches both is read in another dialect",
				)
			}
		}
	}
}

func indexOf(producers []schemas.Producer, p schemas.Producer) int {
	return slices.IndexFunc(producers, func(q schemas.Producer) bool { return describe(p) == describe(q) })
}

// dialectOf returns the dialect of a message that matches the given producers, and no other.
func dialectOf(c *schemas.Contract, matched ...schemas.Producer) schemas.Dialect {
	for _, p := range c.Producers {
		if indexOf(matched, p) >= 0 {
			return p.Dialect
		}
	}
	return c.Dialect
}

func describe(p schemas.Producer) string {
	if p.Key != "" {
		return fmt.Sprintf("key %q", p.Key)
	}
	return fmt.Sprintf("header %q = %q", p.Header, p.Value)
}

func (c *checker) dialect(old, next schemas.Dialect) {
	const unused = "this applies only to CSV dumps, and the old contract's format is not csv"
	tookDumps := c.old.Format == schemas.FormatCSV
	settings := []struct {
		key, old, next string
		matters        bool
	}{
		{"separator", old.Separator, next.Separator, tookDumps},
		{"encoding", old.Encoding, next.Encoding, tookDumps},
		{"decimal", old.Decimal, next.Decimal, true},
		{"dates", old.Dates, next.Dates, true},
	}

	for _, s := range settings {
		v := verdict{breaking, "data that is written another way is quarantined, or read as another value"}
		switch {
		case !s.matters:
			v = verdict{compatible, unused}
		case s.next == "" && s.key == "encoding":
			v.reason = "dumps are read as UTF-8, and rows in another encoding are quarantined"
		case s.next == "":
			v.reason = "bronzed guesses it from the data again, and quarantines rows that can be read in two ways"
		}
		c.setting("dialect."+s.key, "", quotedIfSet(s.old), quotedIfSet(s.next), v.effect, v.reason)
	}

	gain := verdict{breaking, "rows with the label are quarantined"}
	loss := verdict{breaking, "totals with the label land as data, and are counted twice"}
	if !tookDumps {
		gain = verdict{compatible, unused}
		loss = verdict{compatible, unused}
	}
	c.list("dialect.total_labels", "", old.TotalLabels, next.TotalLabels, gain, loss)
}

func quotedIfSet(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}
