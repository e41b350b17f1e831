package monitor

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"bronzed/ingest"
	"bronzed/internal/lake/trouble"
)

// These are read from a source when it is scraped, so that they cost nothing in between.
var (
	buildInfo   = describe("bronzed_build_info", "Always 1.", "version")
	consuming   = describe("bronzed_consuming", "1 while the source is in its group and reaches the broker.")
	hasTrouble  = describe("bronzed_source_trouble", "1 while the source has this kind of trouble.", "kind")
	batchMaxAge = describe("bronzed_batch_max_age_seconds", "The setting batch.max_age.")
	stalled     = describe(
		"bronzed_stalled_seconds", "For how long work has waited, and not for the broker or a store.")

	readRecords = describe("bronzed_read_records_total", "Kafka records read, including any that are read again.")
	readBytes   = describe("bronzed_read_bytes_total", "Bytes of their keys and values.")

	lagOffsets    = describe("bronzed_lag_offsets", "Offsets of an owned partition that have not landed.", "partition")
	unreadOffsets = describe(
		"bronzed_unread_offsets", "Offsets of an owned partition that have not been read.", "partition")

	spoolBytes  = describe("bronzed_spool_bytes", "Bytes of the open and the sealed batches.")
	oldestBatch = describe(
		"bronzed_oldest_batch_seconds", "Time since the oldest of those batches was opened, or 0.")
	oldestUnpublished = describe(
		"bronzed_oldest_unpublished_seconds", "Age of their oldest record by its Kafka timestamp, or 0.")

	unloadedFiles = describe(
		"bronzed_unloaded_files", "Published files that are not known to be in their table.", "state")
	oldestUnloaded = describe("bronzed_oldest_unloaded_seconds",
		"Time since the oldest of those files' batches was opened or rewritten, or 0.")

	icebergBehind = describe("bronzed_iceberg_behind", "1 while the last try to update the Iceberg tables has failed.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append(labels, "source"), nil)
}

// allSources is a prometheus.Collector.
type allSources struct{ server *Server }

// Describe sends nothing, as the series come and go with the sources and their partitions.
func (allSources) Describe(chan<- *prometheus.Desc) {}

func (a allSources) Collect(to chan<- prometheus.Metric) {
	for _, source := range a.server.list() {
		source.metrics.collect(to)
		source.collectReadings(to)
	}
}

func (s *Source) collectReadings(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append(labels, s.name)...)
	}
	counter := func(desc *prometheus.Desc, value int64) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), s.name)
	}

	m := s.monitor.Load()
	isRunning := m != nil && !s.has(trouble.Stopped)
	gauge(buildInfo, 1, s.version)
	gauge(consuming, oneIf(isRunning && m.consuming.Load()))
	for _, kind := range trouble.Kinds() {
		gauge(hasTrouble, oneIf(s.has(kind)), string(kind))
	}
	if m == nil {
		return
	}

	reading := m.cfg.Read()
	if !isRunning {
		reading.Stalled = 0 // as for /healthz
	}
	gauge(batchMaxAge, m.cfg.Batching.MaxAge.Seconds())
	gauge(stalled, reading.Stalled.Seconds())
	counter(readRecords, reading.Read.Records)
	counter(readBytes, reading.Read.Bytes)

	for _, p := range reading.Partitions {
		partition := strconv.Itoa(int(p.Partition))
		gauge(lagOffsets, float64(p.End-p.Landed), partition)
		gauge(unreadOffsets, float64(p.End-p.Read), partition)
	}

	spool := spoolOf(reading)
	gauge(spoolBytes, float64(spool.bytes))
	gauge(oldestBatch, secondsSince(spool.opened))
	gauge(oldestUnpublished, secondsSince(spool.oldest))

	backlog := m.cfg.Backlog()
	gauge(unloadedFiles, float64(backlog.Waiting), "waiting")
	gauge(unloadedFiles, float64(backlog.Overdue), "overdue")
	gauge(unloadedFiles, float64(backlog.Failed), "failed")
	gauge(oldestUnloaded, secondsSince(backlog.Oldest))
	gauge(icebergBehind, oneIf(m.cfg.IsTableBehind()))
}

// spool sums up the batches that a daemon holds.
type spool struct {
	bytes          int64
	sealed         int
	opened, oldest time.Time // zero if there is none
}

func spoolOf(reading ingest.Reading) (s spool) {
	for i, batch := range reading.Held {
		if i == 0 {
			s.opened = batch.Opened
			s.oldest = batch.Oldest
		} else if batch.Oldest.Before(s.oldest) {
			s.oldest = batch.Oldest
		}
		if batch.Sealed {
			s.sealed++
		}
		for _, fill := range batch.Fills {
			s.bytes += fill.Bytes
		}
	}
	return s
}

func secondsSince(moment time.Time) float64 {
	if moment.IsZero() {
		return 0
	}
	return time.Since(moment).Seconds()
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
