package iceberg

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/files/footer"
	"bronzed/internal/lake/ledger"
	"bronzed/test/harness/must"
)

func contractOf(fields string) string {
	return "{name: notes, format: json, pii: none, fields: [" + fields + "]}"
}

// ownColumns describes those that come from a contract.
func (l *lake) ownColumns() string {
	var own []string
	for _, column := range l.metadata().columns() {
		if !strings.HasPrefix(column.Name, "_") && column.Name != "raw_json" {
			own = append(own, column.Name+" "+column.Type.String())
		}
	}
	return strings.Join(own, ", ")
}

func TestTheSchemaComesFromTheFilesAndOnlyGrows(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		l.use(contractOf("{name: never_landed, type: float}"), "{}")
		stale := l.follower()
		l.follow(stale, grace)

		for _, step := range []struct{ fields, want string }{
			{"{name: n, type: integer}", "n long"},
			{"{name: tags, type: list}, {name: n, type: integer}", "n long, tags list<string>"},
			{"{name: n, type: string}", "n__long long, tags list<string>, n string"},
			{"{name: n, type: integer}", "n__long long, tags list<string>, n string"},
			{"{name: n__long, type: date}", "n__long__long long, tags list<string>, n string, n__long date"},
		} {
			l.use(contractOf(step.fields), "{}")
			l.land()
			l.follow(stale, grace)
			l.follow(l.follower(), grace)
			must.Equal(l.t, "the columns after "+step.fields, l.ownColumns(), step.want)
		}
		must.Contain(l.t, fmt.Sprint(l.states()[0].Notes), "values are in n__long__long")
	})
}

func TestTheLatestRowsTypeGetsTheNameEvenIfOlderRowsWereRewrittenSince(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		old := l.content
		copied := l.newFile("main")
		erased := l.land()
		time.Sleep(time.Hour)
		l.use(contractOf("{name: n, type: string}"), "{}")
		l.land()
		l.content = old
		l.rewrite([]ledger.File{copied}, erased)

		l.follow(l.follower(), grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n string, n__long long")
	})
}

// landAs lands a file in which n has a type, and lets a minute pass.
func (l *lake) landAs(fieldType string) ledger.File {
	l.use(contractOf("{name: n, type: "+fieldType+"}"), "{}")
	file := l.land()
	time.Sleep(time.Minute)
	return file
}

func TestATypeGetsItsNameBackOnceARollingDeployIsOver(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		f := l.follower()
		l.landAs("integer")
		l.follow(f, grace)
		for range 2 {
			for _, fieldType := range []string{"list", "integer"} {
				l.landAs(fieldType)
				time.Sleep(3 * time.Minute)
				l.follow(f, grace)
				must.Equal(l.t, "the columns meanwhile", l.ownColumns(), "n__long long, n list<string>")
			}
		}
		misnamed := func() string { return fmt.Sprint(must.Get(l.states()[0].MisnamedColumns(l.t.Context()))) }
		must.Equal(l.t, "misnamed meanwhile", misnamed(), "[]")

		time.Sleep(time.Hour)
		must.Equal(l.t, "misnamed while no follower runs", misnamed(), "[n__long]")
		l.follow(f, grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n long, n__list list<string>")
		must.Equal(l.t, "the snapshot's schema", l.metadata().current().SchemaID, l.metadata().CurrentSchemaID)
		l.checkCaughtUp()
	})
}

func TestATypeWithoutFilesLosesTheNameAtOnce(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		f := l.follower()
		l.landAs("decimal")
		l.follow(f, grace)
		text := l.landAs("string")
		l.follow(f, grace)
		l.rewrite(nil, text)
		l.follow(f, grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n decimal(38, 9), n__string string")
	})
}

func TestARenameThatWasCutShortIsFinished(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		for _, fieldType := range []string{"integer", "string", "integer"} {
			l.landAs(fieldType)
			l.follow(l.follower(), grace)
		}
		table := l.states()[0].table
		columns := slices.Clone(table.version.metadata.columns())
		columns[0].Name += "_renamed"
		must.Succeed(l.t, table.setColumns(l.t.Context(), columns))

		l.follow(l.follower(), grace)
		must.Equal(l.t, "the snapshot's schema", l.metadata().current().SchemaID, l.metadata().CurrentSchemaID)
	})
}

func TestRowsThatAreDatedFarAheadWinNoName(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		f := l.follower()
		l.clockAhead = 365 * 24 * time.Hour
		l.landAs("integer")
		l.follow(f, grace)
		l.clockAhead = 0
		l.landAs("string")
		l.follow(f, grace)

		time.Sleep(time.Hour)
		l.follow(f, grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n__long long, n string")
	})
}

func TestAFreshBuildGoesByTheNewestRowsOfAMergedFile(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		merged := l.newFile("main") // which is named after its oldest rows
		first := l.landAs("integer")
		l.landAs("string")
		last := l.landAs("integer")
		merged.Bytes = last.Bytes
		l.rewrite([]ledger.File{merged}, first, last)
		l.follow(l.follower(), grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n long, n__string string")
	})
}

func TestAFieldThatLooksLikeAFormerColumnKeepsItsName(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		l.landAs("string")
		time.Sleep(time.Hour)
		l.use(contractOf("{name: n__long, type: integer}"), "{}")
		l.land()
		l.follow(l.follower(), grace)
		must.Equal(l.t, "the columns", l.ownColumns(), "n__long long, n string")
	})
}

func TestTwoColumnsWithOneIDAreRefused(t *testing.T) {
	owners := map[int]string{}
	var first, second string
	for i := 0; first == ""; i++ {
		second = fmt.Sprint("c", i)
		id := columnsOf(arrow.NewSchema([]arrow.Field{{Name: second, Type: arrow.BinaryTypes.String}}, nil))[0].ID
		first = owners[id]
		owners[id] = second
	}

	inCatalog(t, "store", func(l *lake) {
		f := l.follower()
		l.use(contractOf("{name: "+first+", type: string}"), "{}")
		l.land()
		l.follow(f, grace)
		l.use(contractOf("{name: "+second+", type: string}"), "{}")
		clashing := l.land()
		l.expectRefusal(f, first+" has the field id of the files' column "+second)

		l.use(contractOf("{name: renamed, type: string}"), "{}")
		l.rewrite([]ledger.File{l.newFile("main")}, clashing)
		l.follow(f, grace)
		l.checkCaughtUp()
	})
}

// useNoIDs has new files be as an early release wrote them.
func (l *lake) useNoIDs(columns ...arrow.Field) {
	var content bytes.Buffer
	writer := must.Get(
		pqarrow.NewFileWriter(arrow.NewSchema(columns, nil), &content, nil, pqarrow.DefaultWriterProps()),
	)
	must.Succeed(l.t, writer.Close())
	l.content = content.Bytes()
}

func TestTheNameMappingCoversTheFilesWithoutIDs(t *testing.T) {
	number := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64}
	partition := arrow.Field{Name: "_partition", Type: arrow.PrimitiveTypes.Int32}
	tags := arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String)}

	inEachCatalog(t, func(l *lake) {
		f := l.follower()
		l.useNoIDs(number, partition)
		l.land()
		l.follow(f, grace)
		l.useNoIDs(number, tags)
		l.land()
		l.use(contractOf("{name: n, type: string}"), "{}")
		withIDs := l.content
		l.land()
		l.follow(f, grace)

		columns := l.metadata().columns()
		ids := func(name string) []int { return idsOf(columns[indexOfName(columns, name)]) }
		want := fmt.Sprintf(`[{"names":["n"],"field-id":%d},{"names":["_partition"],"field-id":%d},`+
			`{"names":["tags"],"field-id":%d,"fields":[{"names":["element"],"field-id":%d}]}]`,
			ids("n__long")[0], ids("_kafka_partition")[0], ids("tags")[0], ids("tags")[1])
		must.Equal(l.t, "the mapping", l.metadata().Properties[nameMappingProperty], want)

		time.Sleep(time.Hour)
		l.useNoIDs(number)
		l.land()
		l.follow(f, grace)
		must.Contain(l.t, l.ownColumns(), "n long", "n__string string")
		must.Equal(l.t, "the mapping after a rename", l.metadata().Properties[nameMappingProperty], want)

		l.useNoIDs(arrow.Field{Name: "n", Type: arrow.BinaryTypes.String})
		unreadable := l.land()
		l.expectRefusal(f, unreadable.Key, "differ in the type of n", "replay --source notes --reroute")
		l.content = withIDs
		l.rewrite([]ledger.File{l.newFile("main")}, unreadable)
		l.follow(f, grace)
		l.checkCaughtUp()
	})
}

func TestBoundsSpanTheRowGroupsAndLeaveOutTextAndWhatIsPersonal(t *testing.T) {
	const contract = `{name: notes, format: json, fields: [
		{name: n, type: integer}, {name: x, type: float}, {name: money, type: decimal}, {name: kind, type: code},
		{name: late, type: integer}, {name: never, type: integer}, {name: fan, type: integer},
		{name: email, type: string, pii: email}], pii: {subject: [fan]}}`
	const rows = 3000

	inCatalog(t, "store", func(l *lake) {
		var messages []string
		for i := range rows {
			late := "null"
			if i == rows-1 {
				late = "7"
			}
			messages = append(messages, fmt.Sprintf(
				`{"n":%d,"x":%[1]d.5,"money":%[1]d,"kind":"A","late":%s,"fan":%d,"email":"a@mail.example"}`,
				(i+rows/2)%rows-1000, late, i))
		}
		l.use(contract, messages...)
		l.land()
		l.follow(l.follower(), grace)

		stored := must.Get(footer.Read(int64(len(l.content)), func(length int64) ([]byte, error) {
			return l.content[int64(len(l.content))-length:], nil
		}))
		if len(stored.RowGroups) < 3 {
			l.t.Fatalf("the file has only %d row groups", len(stored.RowGroups))
		}

		t := l.states()[0].table
		file := l.filesOf(t, t.version.metadata.current())[0]
		var got []string
		for _, column := range t.version.metadata.columns() {
			least, isBounded := file.LowerBoundValues()[column.ID]
			if isBounded && !strings.HasPrefix(column.Name, "_") {
				got = append(got, fmt.Sprintf("%s from %s to %s with %d NULLs", column.Name,
					must.Get(spec.LiteralFromBytes(column.Type, least)),
					must.Get(spec.LiteralFromBytes(column.Type, file.UpperBoundValues()[column.ID])),
					file.NullValueCounts()[column.ID]))
			}
		}
		must.Equal(l.t, "the bounds", strings.Join(got, "\n"), `n from -1000 to 1999 with 0 NULLs
x from -1000.5 to 1999.5 with 0 NULLs
money from -1000.000000000 to 1999.000000000 with 0 NULLs
late from 7 to 7 with 2999 NULLs`)
	})
}

func TestADecimalBoundHasTheFewestBytes(t *testing.T) {
	for value, want := range map[int64][]byte{
		0: {0}, 127: {0x7f}, 128: {0, 0x80}, -1: {0xff}, -128: {0x80}, -129: {0xff, 0x7f},
	} {
		twosComplement := new(big.Int).Mod(big.NewInt(value), new(big.Int).Lsh(big.NewInt(1), 128))
		if got := shortestDecimal(twosComplement.FillBytes(make([]byte, 16))); !slices.Equal(got, want) {
			t.Errorf("%d gives %x, want %x", value, got, want)
		}
	}
}
