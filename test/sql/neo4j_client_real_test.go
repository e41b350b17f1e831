//go:build real

package sql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

// neo4j is the server that scripts/with-servers.sh started.
type neo4j struct {
	t   *testing.T
	url string
}

func openNeo4j(t *testing.T) neo4j {
	t.Helper()
	url := os.Getenv("BRONZED_TEST_NEO4J")
	if url == "" {
		t.Fatal("BRONZED_TEST_NEO4J is not set; run this under scripts/with-servers.sh neo4j")
	}
	n := neo4j{t, url + "/db/neo4j/query/v2"}
	n.empty()
	return n
}

func (n neo4j) empty() { n.query("MATCH (n) DETACH DELETE n", nil) }

// query returns a result as lines of a fixture.
func (n neo4j) query(statement string, parameters map[string]any) []string {
	n.t.Helper()
	lines, err := n.try(statement, parameters)
	if err != nil {
		n.t.Fatalf("%.1000v\nin:\n%.1000s", err, statement)
	}
	return lines
}

// try is query for a statement that the server may refuse.
func (n neo4j) try(statement string, parameters map[string]any) (lines []string, err error) {
	n.t.Helper()
	body, err := json.Marshal(map[string]any{"statement": statement, "parameters": parameters})
	must.Succeed(n.t, err)
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodPost, n.url, bytes.NewReader(body))
	must.Succeed(n.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must.Succeed(n.t, err)
	defer response.Body.Close()
	var answer struct {
		Data   struct{ Values [][]any }
		Errors []any
	}
	must.Succeed(n.t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Errors != nil {
		return nil, fmt.Errorf("%v", answer.Errors)
	}
	for _, row := range answer.Data.Values {
		cells := make([]string, len(row))
		for i, value := range row {
			if value != nil {
				cells[i] = fmt.Sprint(value)
			}
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines, nil
}

func statementsOf(script string) []string {
	return strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")
}

// load runs a script, and returns every node and edge that there then is.
func (n neo4j) load(script string) []string {
	n.t.Helper()
	for _, statement := range statementsOf(script) {
		n.query(statement, nil)
	}
	all := n.query(`MATCH (n) RETURN labels(n) AS what, properties(n) AS properties
		UNION ALL MATCH (a)-[e]->(b) RETURN [a.id, type(e), b.id] AS what, properties(e) AS properties`, nil)
	slices.Sort(all)
	return all
}

func (n neo4j) same(what string, got, want []string) {
	n.t.Helper()
	if len(want) == 0 || !slices.Equal(got, want) {
		n.t.Errorf("%s: got %d lines, want %d:\n%.1500s\nwant\n%.1500s", what, len(got), len(want),
			strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// documented returns the first Cypher query of a page of the manual, so that it is the one that is tested.
func documented(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + page)
	must.Succeed(t, err)
	_, query, _ := strings.Cut(string(text), "```cypher\n")
	query, _, _ = strings.Cut(query, ";\n```")
	return query
}
