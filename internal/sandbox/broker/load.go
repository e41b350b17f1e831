package broker

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

const messagesSuffix = ".jsonl"

// Load makes a topic of each file NAME.jsonl in a folder, unless the broker has it, and sends it the file's lines.
// It returns the topics' names.
func (b *Broker) Load(ctx context.Context, dir string, partitions int) ([]string, error) {
	messages, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(b.Addr()),
		kgo.ProducerBatchMaxBytes(maxBatchBytes),
		kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	topics := slices.Sorted(maps.Keys(messages))
	for _, topic := range topics {
		if b.cluster.TopicInfo(topic) == nil {
			if err := create(b.cluster, Topic{Name: topic, Partitions: partitions}); err != nil {
				return nil, fmt.Errorf("create topic %s: %w", topic, err)
			}
		}
		if err := client.ProduceSync(ctx, messages[topic]...).FirstErr(); err != nil {
			return nil, fmt.Errorf("send %s%s: %w", topic, messagesSuffix, err)
		}
	}
	return topics, nil
}

// readFolder returns the records of each topic.
func readFolder(dir string) (map[string][]*kgo.Record, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}

	messages := map[string][]*kgo.Record{}
	for _, entry := range entries {
		topic, isMessages := strings.CutSuffix(entry.Name(), messagesSuffix)
		if !isMessages {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		messages[topic] = parseLines(topic, text)
	}
	if len(messages) == 0 {
		return nil, fmt.Errorf("%s has no file whose name ends in %s", dir, messagesSuffix)
	}
	return messages, nil
}

// parseLines reads a message from each line that is not blank. As in Kafka's console producer, a key
// may stand before it, with a tab between them. A key with nothing after its tab makes a tombstone.
func parseLines(topic string, text []byte) (records []*kgo.Record) {
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		line = bytes.TrimRight(line, "\r\n")
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}

		record := &kgo.Record{Topic: topic, Value: line}
		key, value, hasTab := bytes.Cut(line, []byte("\t"))
		if hasTab && len(key) > 0 {
			record.Key = key
			record.Value = value
		}
		if len(record.Value) == 0 {
			record.Value = nil
		}
		records = append(records, record)
	}
	return records
}
