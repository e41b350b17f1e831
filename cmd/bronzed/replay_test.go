package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type record struct {
	partition  int32
	key, value string
	tombstone  bool
	headers    []kgo.RecordHeader
	later      bool // than anything that has happened so far
}

func kafkaClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(os.Getenv("BRONZED_KAFKA_BROKERS")), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func createTopic(t *testing.T, topic string, partitions int32) {
	t.Helper()
	if _, err := kadm.NewClient(kafkaClient(t)).CreateTopic(t.Context(), partitions, 1, nil, topic); err != nil {
		t.Fatal(err)
	}
}

func produce(t *testing.T, topic string, records ...record) {
	t.Helper()
	client := kafkaClient(t)
	for i, r := range records {
		out := &kgo.Record{Topic: topic, Partition: r.partition, Value: []byte(r.value), Headers: r.headers, Timestamp: time.UnixMilli(1_700_000_000_000 - int64(i))}
		if r.key != "" {
			out.Key = []byte(r.key)
		}
		if r.tombstone {
			out.Value = nil
		}
		if r.later {
			out.Timestamp = time.Now().Add(time.Second)
		}
		if err := client.ProduceSync(t.Context(), out).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
}

// consume returns all that can be told of each record, by partition and offset.
func consume(t *testing.T, topic string, count int) (all []string) {
	t.Helper()
	client := kafkaClient(t, kgo.ConsumeTopics(topic))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for len(all) < count && ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			text := fmt.Sprintf("%d:%d %d %q/%t %q/%t", r.Partition, r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Key == nil, r.Value, r.Value == nil)
			for _, h := range r.Headers {
				text += fmt.Sprintf(" %q=%q/%t", h.Key, h.Value, h.Value == nil)
			}
			all = append(all, text)
		})
	}
	slices.Sort(all)
	return all
}

func TestReplayToATopicGivesTheRecordsBackByteForByte(t *testing.T) {
	newSite(t, "unused")
	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("1", 64))
	l := lake{t, "fan_interactions"}
	headers := []kgo.RecordHeader{{Key: "traceparent", Value: []byte("00-1")}, {Key: "a\xff", Value: []byte{0xfe}}, {Key: "null"}, {Key: "null", Value: []byte{}}}
	records := []record{
		{partition: 0, key: "ann@mail.example", value: "\ufeff" + fanEvents(`{ "email" : "A\u006en@mail.example", "phone":15555550123 }`), headers: headers},
		{partition: 2, value: fanEvents(`{"id":"b","account_type":"VERIFIED_LINKED","note":"+44 7700 900456","work_email":["x"]}`)},
		{partition: 0, key: "\x00\xff", value: fanEvents(`{"session":"s"}`)},
		{partition: 2, key: "gone", tombstone: true},
		{partition: 2, value: fanEvents(`{"id":"c","account_type":"VERIFIED_LINKED"}`)},
		{partition: 0, value: "{\"cut\":\"ann@mail.example\xff", headers: headers},
		{partition: 2, value: ""},
	}
	for topic, partitions := range map[string]int32{l.source: 3, "whole": 3, "after": 4, "tokens": 2} {
		createTopic(t, topic, partitions)
	}
	produce(t, l.source, records[:4]...)
	l.do("run --until-caught-up")
	produce(t, l.source, records[4:]...)
	l.do("run --until-caught-up")
	sent := consume(t, l.source, len(records))

	l.do("replay --to-topic whole --restore-pii --dry-run", "Would produce 7 records of 2 batches")
	l.try("replay --to-topic whole --lane verified,geust", "").expect(t, 1, `"geust"`) // and sends nothing
	l.try("replay --to-topic whole --batch 1-,99", "").expect(t, 1, "--batch 99")
	l.do("replay --to-topic whole --restore-pii --rate 1000", "Produced 7 records")
	l.wantRows(consume(t, "whole", len(records)), sent...)
	l.do("replay --reroute")
	l.do("replay --to-topic after --restore-pii")
	l.wantRows(consume(t, "after", len(records)), sent...)

	l.check(os.Rename("data/vault", "data/locked"))
	l.try("replay --to-topic tokens", "").expect(t, 0, "Produced 5 records", "too few partitions for 3 records", "2 quarantined rows")
	if got := strings.Join(consume(t, "tokens", 5), "\n"); strings.Contains(got, "mail.example") || strings.Contains(got, "7700") || !strings.Contains(got, "tok_") {
		t.Errorf("without --restore-pii:\n%s", got)
	}
	l.try("replay --to-topic tokens --dry-run --lane verified --batch 3-", "").expect(t, 0, "1 record of 1 batch")
	l.try("replay --to-topic tokens --dry-run --to 2000-01-01", "").expect(t, 0, "0 records")
	l.try("replay --to-topic absent", "").expect(t, 1, "create it")
	l.try("replay --to-topic "+l.source, "").expect(t, 1, "the source's own")
}

func TestADumpIsReplayedAsOneMessageThatLandsTheSame(t *testing.T) {
	newSite(t, "box_office", strings.Replace(takings, "T3", "\"T;\xe4\"", 1)+"\"T\"\"4\n\";tt1;7;EUR;05.04.2026;1\n", strings.Join(strings.Split(takings, "\n")[:3], "\n"),
		strings.Join(strings.Split(takings, "\n")[:2], "\n"))
	l := lake{t, "box_office"}
	l.do("run --until-caught-up")
	columns := []string{"raw_json", "local_gross", "show_date", "_reason", "_kafka_timestamp"}
	first := l.rows(columns...)
	createTopic(t, "again", 1)
	l.do("replay --to-topic again", "Produced 3 records")

	t.Chdir(t.TempDir())
	l.do("run --until-caught-up --kafka.topic again --kafka.group other")
	l.wantRows(l.rows(columns...), first...)
}
