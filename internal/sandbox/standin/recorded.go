package standin

import (
	"cmp"
	"context"
	"strconv"
	"time"
)

// The objects here are recorded and never run, so the SQL inside them is not checked.

var errOnlyRecorded = unsupported("running silver and gold")

// defineQuery checks only that the role can read each table that the query names, and notes its columns.
func (st *statement) defineQuery(o *object) completion {
	query := st.over(st.rest())
	o.definition = st.text(query.tokens)
	return func(ctx context.Context, _ *object) error {
		o.described = st.describeQuery(ctx, st.over(query.tokens))
		for !query.atEnd() {
			if word := query.next(); (word.is("FROM") || word.is("JOIN")) && query.ahead(1).is(".") && query.ahead(3).is(".") {
				if _, err := st.catalog.findRelation(st.role, query.name(3), "SELECT"); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (st *statement) defineStream(o *object) completion {
	st.expect("ON")
	k := st.kind()
	if k != kindTable && k != kindView && k != kindDynamicTable {
		st.unexpected()
	}
	source := st.name(3)
	o.properties = st.properties(kindStream.properties)
	return func(context.Context, *object) (err error) {
		o.source, err = st.catalog.find(st.role, k, source, "SELECT")
		return err
	}
}

func streamCells(o *object) fields {
	mode := "DEFAULT"
	if o.properties.isTrue("APPEND_ONLY") {
		mode = "APPEND_ONLY"
	}
	return fields{
		"table_name": o.source.name, "source_type": o.source.kind.title(), "base_tables": o.source.name, "type": "DELTA",
		"stale": strconv.FormatBool(o.source.dropped), "mode": mode, "stale_after": time.Now().Add(14 * day), "invalid_reason": "N/A",
	}
}

func (st *statement) defineDynamicTable(o *object) completion {
	if st.peek().is("(") {
		st.group()
	}
	o.properties = st.properties(kindDynamicTable.properties)
	st.expect("AS")
	checkQuery := st.defineQuery(o)
	o.definition = st.text(st.tokens)
	return func(ctx context.Context, old *object) error {
		if err := checkQuery(ctx, old); err != nil {
			return err
		}
		for _, required := range []string{"TARGET_LAG", "WAREHOUSE"} {
			if o.properties[required] == "" {
				return invalid("Missing option(s): [%s]", required)
			}
		}
		return st.catalog.checkUsable(st.role, kindWarehouse, o.properties["WAREHOUSE"])
	}
}

func dynamicTableCells(o *object) fields {
	return fields{
		"rows": 0, "bytes": 0, "text": o.definition, "scheduling_state": "ACTIVE",
		"refresh_mode": cmp.Or(o.properties["REFRESH_MODE"], "FULL"), "data_timestamp": time.Now(),
	}
}

// defineRoutine reads a procedure, a data metric function or a masking policy.
func (st *statement) defineRoutine(o *object) {
	beforeBody := "AS"
	if o.kind == kindMaskingPolicy {
		st.expect("AS")
		beforeBody = "->"
	}
	arguments := st.group()
	if o.kind == kindMetric && (len(arguments) < 2 || !arguments[1].is("TABLE")) {
		st.fail(invalid("A data metric function takes a TABLE."))
	}
	st.expect("RETURNS")
	if st.until(beforeBody, "EXECUTE"); st.accept("EXECUTE AS") {
		st.take(tokenWord)
	}
	st.expect(beforeBody)
	o.definition = st.text(st.rest())
}
