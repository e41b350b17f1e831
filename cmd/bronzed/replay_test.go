package main

import (
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/test/harness/must"
)

func TestReplayToATopicGivesTheRecordsBackByteForByte(t *testing.T) {
	l := newLake(t, "fan_interactions")
	l.startBroker(3)
	headers := []kgo.RecordHeader{{Key: "traceparent", Value: []byte("00-1")}, {Key: "a\xff", Value: []byte{0xfe}},
		{Key: "null"}, {Key: "null", Value: []byte{}}}
	records := []record{
		{partition: 0, key: "ann@mail.example", value: "\ufeff" +
			fanEvents(`{ "email" : "A\u006en@mail.example", "phone":15555550123 }`), headers: headers},
		{partition: 2, value: fanEvents(
			`{"id":"b","account_type":"VERIFIED_LINKED","note":"+44 7700 900456","work_email":["x"]}`)},
		{partition: 0, key: "\x00\xff", value: fanEvents(`{"session":"s"}`)},
		{partition: 2, key: "gone", tombstone: true},
		{partition: 2, value: fanEvents(`{"id":"c","account_type":"VERIFIED_LINKED"}`)},
		{partition: 0, value: "{\"cut\":\"ann@mail.example\xff", headers: headers},
		{partition: 2, value: ""},
	}
	for topic, partitions := range map[string]int32{"whole": 3, "after": 4, "tokens": 2} {
		l.harness.CreateTopic(topic, partitions)
	}
	l.produce(l.source, records[:4]...)
	l.do("run --until-caught-up")
	l.produce(l.source, records[4:]...)
	l.do("run --until-caught-up")
	sent := l.consume(l.source, len(records))

	l.do("replay --to-topic whole --restore-pii --dry-run", "Would produce 7 records of 2 batches")
	l.try("replay --to-topic whole --lane verified,geust", "").expect(t, 1, `"geust"`) // and sends nothing
	l.try("replay --to-topic whole --batch 1-,99", "").expect(t, 1, "--batch 99")
	l.do("replay --to-topic whole --restore-pii --rate 1000", "Produced 7 records")
	l.wantRows(l.consume("whole", len(records)), sent...)
	l.do("replay --reroute")
	l.do("compact", "Merged")
	l.do("replay --to-topic after --restore-pii")
	l.wantRows(l.consume("after", len(records)), sent...)

	must.Succeed(t, os.Rename("data/vault", "data/locked"))
	l.try("replay --to-topic tokens", "").expect(t, 0, "Produced 5 records", "too few partitions for 3 records",
		"2 quarantined rows")
	got := strings.Join(l.consume("tokens", 5), "\n")
	if strings.Contains(got, "mail.example") || strings.Contains(got, "7700") || !strings.Contains(got, "tok_") {
		t.Errorf("without --restore-pii:\n%s", got)
	}
	l.try("replay --to-topic tokens --dry-run --lane verified --batch 3-", "").expect(t, 0, "1 record of 1 batch")
	l.try("replay --to-topic tokens --dry-run --to 2000-01-01", "").expect(t, 0, "0 records")
	l.try("replay --to-topic absent", "").expect(t, 1, "create it")
	l.try("replay --to-topic "+l.source, "").expect(t, 1, "the source's own")
}

func TestADumpIsReplayedAsOneMessageThatLandsTheSame(t *testing.T) {
	l := newLakeWithTopic(t, "box_office", strings.Replace(takings, "T3", "\"T;\xe4\"", 1)+
		"\"T\"\"4\n\";tt1;7;EUR;05.04.2026;1\n", strings.Join(strings.Split(takings, "\n")[:3], "\n"),
		strings.Join(strings.Split(takings, "\n")[:2], "\n"))
	l.do("run --until-caught-up")
	columns := []string{"raw_json", "local_gross", "show_date", "_reason", "_kafka_timestamp"}
	first := l.rows(columns...)
	l.harness.CreateTopic("again", 1)
	l.do("replay --to-topic again", "Produced 3 records")

	l.useNewFolder()
	l.do("run --until-caught-up --kafka.topic again --kafka.group other")
	l.wantRows(l.rows(columns...), first...)
}
