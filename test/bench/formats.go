package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math/big"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"bronzed/packs/studio/generate"
	"bronzed/schemas"
)

// An encoder makes a record of a fan event. serial counts the events from 0.
type encoder func(event generate.Message, serial int64) (*kgo.Record, error)

// produceEncoded is generate.Produce for fan events in another format. None of them may be bad.
func produceEncoded(ctx context.Context, l *backlog, target generate.Target) (generate.Report, error) {
	sent := generate.Report{Source: l.options.Source, Topic: target.Topic, Rows: map[string]int64{}}
	events, err := generate.Messages(l.options)
	if err != nil {
		return sent, err
	}
	if err := generate.Prepare(ctx, l.options.Source, target); err != nil {
		return sent, err
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(target.Brokers...),
		kgo.DefaultProduceTopic(target.Topic),
		kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.MetadataMinAge(100*time.Millisecond), // a new topic takes a moment to get its leaders
	)
	if err != nil {
		return sent, err
	}
	defer client.Close()

	failures := kgo.AbortingFirstErrPromise(client)
	for event := range events {
		record, err := l.encode(event, sent.Messages)
		if err != nil {
			return sent, fmt.Errorf("encode event %d: %w", sent.Messages, err)
		}
		sent.Messages++
		sent.Bytes += int64(len(record.Value))
		sent.Rows[schemas.VaultLane]++
		if event.Rows.Verified > 0 {
			sent.Rows["verified"]++
		} else {
			sent.Rows["guest"]++
		}
		client.Produce(ctx, record, failures.Promise())
	}
	return sent, failures.Err()
}

// debeziumInsert is what the PostgreSQL connector sends with schemas.enable=false.
const debeziumInsert = `{"before":null,"after":%s,"source":{"version":"3.0.0.Final","connector":"postgresql",` +
	`"name":"studio","ts_ms":%[2]d,"snapshot":"false","db":"studio","sequence":"[null,\"%[3]d\"]","schema":"public",` +
	`"table":"fan_events","txId":%[4]d,"lsn":%[3]d,"xmin":null},"transaction":null,"op":"c","ts_ms":%[2]d}`

// asDebezium takes a nested event.
func asDebezium(event generate.Message, serial int64) (*kgo.Record, error) {
	var row struct {
		Data struct {
			Event struct {
				ID   string    `json:"event_id"`
				Time time.Time `json:"event_time"`
			} `json:"event"`
		} `json:"data"`
	}
	if err := json.Unmarshal(event.Value, &row); err != nil {
		return nil, err
	}

	const logBytesPerRow = 512
	transaction := serial + 1
	lsn := transaction * logBytesPerRow
	return &kgo.Record{
		Key:   fmt.Appendf(nil, `{"event_id":%q}`, row.Data.Event.ID),
		Value: fmt.Appendf(nil, debeziumInsert, event.Value, row.Data.Event.Time.UnixMilli(), lsn, transaction),
	}, nil
}

const avroSchemaID = 1

//go:embed fan_event.avsc
var avroSchemaText string

var avroSchema = avro.MustParse(avroSchemaText)

// newRegistry serves the Avro schema on loopback.
func newRegistry() *srfake.Registry {
	const version = 1
	registry := srfake.New()
	registry.SeedSchema("fan_events-value", version, avroSchemaID, sr.Schema{Schema: avroSchemaText})
	return registry
}

// asAvro takes a flat event, and gives Confluent's wire format.
func asAvro(event generate.Message, _ int64) (*kgo.Record, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(event.Value))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}

	eventTime, err := time.Parse(time.RFC3339, fmt.Sprint(fields["event_time"]))
	if err != nil {
		return nil, err
	}
	fields["event_time"] = eventTime
	if amount, ok := fields["amount"].(json.Number); ok {
		fields["amount"], _ = new(big.Rat).SetString(amount.String()) // it reads any JSON number
	}

	header, err := new(sr.ConfluentHeader).AppendEncode(nil, avroSchemaID, nil)
	if err != nil {
		return nil, err
	}
	body, err := avroSchema.Encode(fields)
	if err != nil {
		return nil, err
	}
	return &kgo.Record{Key: event.Key, Value: append(header, body...)}, nil
}
