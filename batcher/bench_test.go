package batcher

import (
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"bronzed/packs/studio"
	"bronzed/packs/studio/generate"
	"bronzed/router"
	"bronzed/test/harness/must"
)

// BenchmarkFanEvents is the whole job but for Kafka and the store.
func BenchmarkFanEvents(b *testing.B) {
	contract := must.Get(studio.Catalog(""))["fan_interactions"]
	var records []router.Record
	for m := range must.Get(generate.Messages(generate.Options{Source: contract.Name, Seed: 1, Count: 150_000,
		Until: opened})) {
		records = append(records, router.Record{Key: m.Key, Value: m.Value, Timestamp: opened,
			Partition: int32(crc32.ChecksumIEEE(m.Key) % 6)})
	}
	// A consumer gets each partition's records in a run, and in one buffer.
	slices.SortStableFunc(records, func(a, b router.Record) int { return int(a.Partition - b.Partition) })
	fetched := make([]byte, 0, 500*len(records))
	for i := range records {
		r := &records[i]
		fetched = append(append(fetched, r.Key...), r.Value...)
		end := len(fetched) - len(r.Value)
		r.Offset = int64(i)
		r.Key = fetched[end-len(r.Key) : end]
		r.Value = fetched[end:]
	}
	batches := must.Get(New(contract, Options{SpoolDir: b.TempDir(), MinSize: 100e6, MaxSize: 250e6}))
	routing := must.Get(router.New(contract,
		router.Options{TokenKey: make([]byte, 32), PortionBytes: batches.PortionBytes()}))
	var written int64
	for b.Loop() {
		batch := batches.Open(Origin{}, time.Now())
		for chunk := range slices.Chunk(records, 1750) {
			encoded := batches.NewEncoded()
			for rows := range routing.Route(chunk) {
				encoded.Add(rows)
				rows.Release()
			}
			encoded.Finish()
			must.Succeed(b, batch.Add(encoded))
			encoded.Release()
		}
		if err := batch.Seal(SealAge); err != nil {
			b.Fatal(err)
		}
		written = 0
		for _, f := range batch.Files {
			written += f.Bytes
		}
		batch.Close()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/event")
	b.ReportMetric(float64(written)/float64(len(records)), "bytes/event")
}
