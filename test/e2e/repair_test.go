package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

const fanVault = "DEV_SILVER.SECURE.FAN_INTERACTIONS_STREAM_VAULT"

// contents returns a table's rows in order, without the columns that say when and from where they were loaded.
func (a account) contents(table, where string) string {
	a.T.Helper()
	rows, err := a.Exec(a.T.Context(), "SELECT * FROM "+table+" WHERE "+where+" ORDER BY _PARTITION, _OFFSET")
	must.Succeed(a.T, err)
	for _, row := range rows {
		for _, column := range []string{"_LOADED_AT", "_REVISION", "_BATCH_ID", "_SOURCE_FILE"} {
			delete(row, column)
		}
	}
	return fmt.Sprint(rows)
}

// queryModels computes silver and gold from the files, and runs a query on them.
func (s *site) queryModels(query string) string {
	s.T.Helper()
	setup := s.Setup("test", nil)
	w := duckwarehouse.Warehouse{
		Pack:    must.Get(setup.Pack()),
		Catalog: setup.Catalog,
		Stores:  s.Stores,
		Log:     slog.New(slog.DiscardHandler),
	}
	var rows duckwarehouse.Rows
	must.Succeed(s.T, w.Query(s.T.Context(), query, &rows))
	return fmt.Sprint(rows.All)
}

func (s *site) gold() string {
	s.T.Helper()
	return s.queryModels("SELECT * FROM GOLD.MARKETING.AGG_FAN_LIFETIME_VALUE ORDER BY fan_id")
}

func (a account) landFans(count int) {
	must.Get(a.produce(a.T.Context(), count, 0))
	a.Expect("warehouse apply", 0)
	a.Expect("run --until-caught-up", 0)
}

// Gold follows from these tables alone, as the SQL's own tests show.
func TestWithKafkaAndTheWarehouseGoneReplayGivesTheSameTables(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "snowpipe")
	a.landFans(effort.Size(3000, 400))
	tables := func() string { return a.contents(fanTable, "TRUE") + a.contents(fanVault, "TRUE") }
	before := tables()
	gold := a.gold()

	a.Settings["kafka.brokers"] = "127.0.0.1:1"
	a.sql("DROP DATABASE DEV_RAW; DROP DATABASE DEV_SILVER; DROP DATABASE DEV_GOLD; DROP DATABASE DEV_GOVERNANCE")
	a.Expect("replay", 1, "run `bronzed warehouse apply` first")
	a.Expect("warehouse apply", 0)
	a.Expect("audit --warehouse", 1, "missing_load")
	for _, step := range [][2]string{
		{"replay", `Loaded [1-9]\d* files`}, {"replay", "Loaded 0 files"}, {"replay --reroute", "Re-routed [1-9]"},
		{"replay --failed", "Nothing to do"},
	} {
		a.Expect(step[0], 0, step[1])
		a.Expect("audit --deep --warehouse", 0)
		if tables() != before {
			t.Fatalf("after %s, the tables differ", step[0])
		}
	}
	if a.gold() != gold || !strings.Contains(gold, "lifetime_spend_usd") {
		t.Errorf("gold has changed, or was empty: %.200s", gold)
	}
}

func TestAnErasedFanIsInNoFileAndNoTable(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "put")
	a.landFans(effort.Size(3000, 400))
	rows, err := a.Exec(t.Context(), "SELECT _SUBJECT, MIN(EMAIL) AS EMAIL, MIN(PHONE) AS PHONE FROM "+fanVault+
		" WHERE _SUBJECT LIKE 'fan%' AND PHONE IS NOT NULL GROUP BY 1 ORDER BY COUNT(*) DESC, 1 LIMIT 1")
	must.Succeed(a.T, err)
	id := rows[0]["_SUBJECT"]
	hers := regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.TrimSpace(rows[0]["EMAIL"])) + "|" +
		regexp.QuoteMeta(rows[0]["PHONE"]))
	others := func() string {
		return a.contents(fanTable, "TRUE") + a.contents(fanVault, "_SUBJECT LIKE 'fan%' AND _SUBJECT <> '"+id+"'")
	}
	before := others()

	for _, command := range []string{"erase --yes --subject " + id, "replay", "redrive", "replay --reroute"} {
		a.Expect(command, 0)
		a.Expect("audit --deep --warehouse", 0)
		everything := a.contents(fanVault, "TRUE") + a.Log()
		lake := a.Lake()
		var stored strings.Builder
		for _, file := range lake.Files() {
			must.Succeed(a.T, lake.EachRow(t.Context(), file, func(row readback.Row) error {
				_, err := fmt.Fprintf(&stored, "%s\n", row.Values)
				return err
			}))
		}
		if hers.MatchString(everything+stored.String()) || others() != before ||
			len(must.Get(lake.Pending(t.Context()))) > 0 {
			t.Fatalf("after %s, her values are left, or others' rows have changed", command)
		}
	}
}

func TestAReplayElsewhereDeletesNoRowThatItDoesNotReplace(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "put")
	a.landFans(200)
	a.landFans(200)
	const elsewhere, otherTable = " --snowflake.environment test", "TEST_RAW.SPE.FAN_INTERACTIONS_STREAM"
	a.Expect("warehouse apply"+elsewhere, 0)
	a.Expect("replay"+elsewhere, 0)
	before := a.contents(otherTable, "TRUE")

	a.Expect("replay --reroute", 0)
	for _, step := range [][2]string{
		{"replay --lane guest --batch 2" + elsewhere, `Loaded 1 file.*\n$`},
		{"replay --batch 2" + elsewhere, "Deleted the rows of 3 retired files"},
		{"expire --yes --before 2999-01-01", "Expired"},
		{"replay" + elsewhere, `Kept the rows of \d+ retired files`},
	} {
		a.Expect(step[0], 0, step[1])
	}
	if a.contents(otherTable, "TRUE") != before {
		t.Error("the other environment's rows have changed")
	}
	rows, err := a.Exec(t.Context(),
		"SELECT ID, COUNT(*) AS N FROM "+fanTable+" WHERE ID IS NOT NULL GROUP BY 1 ORDER BY 2 DESC LIMIT 1")
	must.Succeed(a.T, err)
	a.Expect("erase --yes --events --subject "+rows[0]["ID"], 0,
		`Some batches have expired.* [1-9]\d* rows? in Snowflake`)
	if left := a.contents(fanTable, "ID = '"+rows[0]["ID"]+"'"); left != "[]" {
		t.Errorf("her rows are left: %.200s", left)
	}
}

// Under the tag "real", this runs on Apache Kafka.
func TestAReplayToATopicSurvivesKills(t *testing.T) {
	t.Parallel()
	const records = 6000
	s := newSite(t, fans, "")
	s.finish(must.Get(s.produce(t.Context(), records, 0)))
	again := s.Topic() + "-again"
	s.CreateTopic(again, 6)
	count := func() (sum int64) {
		ends, err := s.Ends(again)
		must.Succeed(s.T, err)
		for _, end := range ends {
			sum += end
		}
		return sum
	}

	command := "replay --restore-pii --to-topic " + again
	for kill := range 6 {
		before := count()
		run := s.StartProgram(strings.Fields(command + " --rate 1000")...)
		if kill%2 == 0 {
			time.Sleep(time.Duration(kill) * 40 * time.Millisecond) // somewhere in its start
		} else {
			harness.Eventually(s.T, "it has sent more", func() bool { return count() > before })
		}
		must.Succeed(s.T, run.Process.Kill())
		_ = run.Wait()
	}
	// Two runs at once are safe as well.
	rival := s.StartProgram(strings.Fields(command + " --rate 3000")...)
	s.Expect(command+" --rate 2000", 0, "There already, from a run that was cut short")
	s.AwaitProgram(rival)
	s.Expect(command, 0, "Produced 0 records")

	if got := count(); got != records {
		t.Fatalf("the topic has %d records, want %d", got, records)
	}
	if !maps.EqualFunc(s.consume(again, records), s.consume(s.Topic(), records), slices.Equal) {
		t.Error("the topic differs from the source's")
	}
}

// consume describes a topic's records by partition, as a consumer with the default isolation level sees them.
func (s *site) consume(topic string, count int) map[int32][]string {
	client := s.NewClient(kgo.ConsumeTopics(topic))
	ctx, cancel := context.WithTimeout(s.T.Context(), harness.Timeout)
	defer cancel()
	records := map[int32][]string{}
	for count > 0 {
		fetches := client.PollFetches(ctx)
		must.Succeed(s.T, fetches.Err())
		for r := range fetches.RecordsAll() {
			described := fmt.Sprintf("%d %q %q %q", r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers)
			records[r.Partition] = append(records[r.Partition], described)
			count--
		}
	}
	return records
}

func TestAnUndatedImportOverrulesNoRecordFromKafka(t *testing.T) {
	t.Parallel()
	const header = "theater_id,title_id,show_date,currency,local_gross\n"
	dump := func(gross string, theaters ...string) string {
		text := header
		for _, theater := range theaters {
			text += theater + ",tt1,2020-06-01,USD," + gross + "\n"
		}
		return text
	}
	s := newSite(t, "box_office", "")
	importDump := func(flags, content string, modified time.Time) {
		name := filepath.Join(s.Dir, "dump.csv")
		must.Succeed(s.T, os.WriteFile(name, []byte(content), 0o600))
		must.Succeed(s.T, os.Chtimes(name, modified, modified))
		s.Expect("import dump.csv "+flags, 0, "landed")
	}
	wantSilver := func(want string) {
		t.Helper()
		const query = "SELECT string_agg(theater_id || '=' || local_gross_amt::int, ' ' ORDER BY theater_id) " +
			"FROM SILVER.STG.STG_BOX_OFFICE_DEDUP"
		if got := s.queryModels(query); !strings.Contains(got, want) {
			t.Fatalf("silver has %s, want %s", got, want)
		}
	}

	s.CreateTopic(s.Topic(), 6)
	correction := &kgo.Record{
		Topic: s.Topic(), Value: []byte(dump("1", "A")), Timestamp: time.Unix(1_600_000_000, 0),
	}
	must.Succeed(s.T, s.NewClient().ProduceSync(t.Context(), correction).FirstErr())
	s.Expect("run --until-caught-up", 0)

	// Of two imports the later wins, though its copy is older and its row comes earlier in its file.
	importDump("", dump("2", "A", "C", "B"), time.Now())
	importDump("", dump("3", "B", "A"), time.Unix(1, 0))
	wantSilver("A=1 B=3 C=2")
	s.Expect("replay --reroute", 0)
	wantSilver("A=1 B=3 C=2")

	importDump("--as-of 2024-01-01", dump("4", "A", "C"), time.Unix(1, 0))
	wantSilver("A=4 B=3 C=4")
	s.Expect("replay --reroute --undate-imports", 0, "Re-routed 1 batch")
	s.Expect("replay --reroute --force", 0)
	s.Expect("audit --deep", 0)
	wantSilver("A=1 B=3 C=4")
}
