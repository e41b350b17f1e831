package models

import (
	"cmp"
	"fmt"
	"strings"

	"bronzed/schemas"
)

// Graph is what a pack exports to a graph database.
type Graph struct {
	Parts []GraphPart
	// WhenEmpty says what it means that no part has a row.
	WhenEmpty string
}

// GraphPart is a SELECT of the graph's nodes of one label, or of its edges of one type: a file in graph/.
type GraphPart struct {
	Name string // the label or the type
	// From and To are the labels of an edge's ends, whose ids are in the columns from_id and to_id.
	// They are empty for nodes, whose ids are in the column id.
	From, To   string
	Properties []schemas.Field // its other columns, by name and type
	Select     string
}

// Graph renders the parts of the graph.
func (p Project) Graph(dialect Dialect) (Graph, error) {
	r, err := p.renderer(dialect)
	if err != nil {
		return Graph{}, err
	}

	declared := p.Pack.manifest.Graph
	graph := Graph{WhenEmpty: cmp.Or(declared.WhenEmpty, "the graph has no node and no edge")}
	for _, name := range declared.Parts {
		file := p.Pack.graphParts[name]
		part, err := parseGraphHeader(file)
		if err != nil {
			return Graph{}, err
		}
		part.Select, err = r.render(file.path, file.body, nil)
		if err != nil {
			return Graph{}, err
		}
		graph.Parts = append(graph.Parts, part)
	}
	return graph, nil
}

func parseGraphHeader(file sqlFile) (GraphPart, error) {
	part := GraphPart{Name: file.setting("node")}
	edge := strings.Fields(file.setting("edge"))
	if len(edge) == 3 {
		part = GraphPart{From: edge[0], Name: edge[1], To: edge[2]}
	}
	if part.Name == "" {
		return GraphPart{}, fmt.Errorf("%s needs `node: Label` or `edge: From TYPE To`", file.path)
	}

	for property := range strings.SplitSeq(file.setting("properties"), ",") {
		words := strings.Fields(property)
		if len(words) == 0 {
			continue
		}
		if len(words) != 2 {
			return GraphPart{}, fmt.Errorf("%s: the property %q is not a name and a type", file.path, property)
		}
		part.Properties = append(part.Properties, schemas.Field{Name: words[0], Type: schemas.Type(words[1])})
	}
	return part, nil
}

// HasGraph reports whether the pack declares a graph to export.
func (p *Pack) HasGraph() bool { return len(p.manifest.Graph.Parts) > 0 }
