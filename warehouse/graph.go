package warehouse

import (
	"maps"
	"slices"
	"strings"

	"bronzed/schemas"
)

// GraphPart is a SELECT of the graph's nodes of one label, or of its edges of one type: a file of sql/graph.
type GraphPart struct {
	Name string // the label or the type
	// From and To are the labels of an edge's ends, whose ids are in the columns from_id and to_id.
	// They are empty for nodes, whose ids are in the column id.
	From, To   string
	Properties []schemas.Field // its other columns, by name and type
	Select     string
}

// GraphParts returns the parts of the graph. It fails as CheckCatalog does.
func (e Environment) GraphParts(catalog schemas.Catalog, dialect Dialect) (parts []GraphPart, err error) {
	if err := CheckCatalog(catalog); err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(sqlLibrary.texts)) {
		if !strings.HasPrefix(path, "graph/") {
			continue
		}
		f := parseSQLFile(path, sqlLibrary.texts[path])
		part := GraphPart{Name: f.setting("node")}
		if edge := strings.Fields(f.setting("edge")); len(edge) == 3 {
			part.From, part.Name, part.To = edge[0], edge[1], edge[2]
		}
		for pair := range slices.Chunk(strings.Fields(strings.ReplaceAll(f.setting("properties"), ",", "")), 2) {
			part.Properties = append(part.Properties, schemas.Field{Name: pair[0], Type: schemas.Type(pair[1])})
		}
		if part.Select, err = (renderer{env: e, catalog: catalog, dialect: dialect}).render(f, f.body, nil); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
