package lineage

import (
	"crypto/sha256"
	"fmt"
	"io"

	"bronzed/internal/cypher"
)

// Cypher writes a script that loads the view into Neo4j. That of the whole
// lineage also deletes what an earlier one loaded and this one lacks.
func (v *View) Cypher(to io.Writer) error {
	// The same lineage gives the same script, to keep and compare.
	digest := sha256.Sum256(fmt.Append(nil, v.Document()))
	script := cypher.NewScript(to, "bronzed's lineage", fmt.Sprintf("%x", digest[:8]))

	const label = "Lineage"
	tables := script.Nodes(label+":Table", "kind", "task", "restricted")
	for _, t := range v.tables {
		var task any
		if t.task != "" {
			task = t.task
		}
		tables.Add(t.name, t.kind, task, t.restricted)
	}
	columns := script.Nodes(label+":Column", "table", "name")
	owners := script.Edges(label, "HAS_COLUMN", label)
	for _, n := range v.Nodes() {
		if n.Column != "" {
			columns.Add(n.String(), n.Table, n.Column)
			owners.Add(n.Table, n.String())
		}
	}
	feeds := script.Edges(label, "FEEDS", label, "roles")
	for _, l := range v.links(true) {
		feeds.Add(l.from.String(), l.to.String(), texts(l.roles))
	}
	return script.End(v.isWhole())
}
