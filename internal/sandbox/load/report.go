package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"bronzed/internal/audit"
	"bronzed/internal/sandbox/generate"
	"bronzed/internal/words"
)

// Report is what a load test measured, and whether it passed.
type Report struct {
	Source      string          `json:"source"`
	Sent        generate.Report `json:"sent"`
	LoadSeconds float64         `json:"load_seconds"`

	// These count what was published, from the start of the load.
	RecordsPerSecond float64 `json:"records_per_second"`
	BytesPerSecond   float64 `json:"bytes_per_second"`
	PeakLag          int64   `json:"peak_lag"`
	// These are times from produce to publish.
	P50Seconds float64 `json:"p50_seconds"`
	P99Seconds float64 `json:"p99_seconds"`

	Quarters    [4]Usage       `json:"quarters"`
	Peak        Usage          `json:"peak"`
	Files       []Sizes        `json:"files"`
	SealReasons map[string]int `json:"seal_reasons"`

	Audit  *audit.Report `json:"audit"`
	Faults []string      `json:"faults"`
}

// Err returns nil if the test passed.
func (r *Report) Err() error {
	if len(r.Faults) == 0 {
		return nil
	}
	return errors.New("the load test failed: " + strings.Join(r.Faults, "; "))
}

func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)

	rate := func(records, bytes float64) string {
		return fmt.Sprintf("%s records/s, %.1f MB/s", humanize.Comma(int64(records)), bytes/1e6)
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(r.SealReasons)) {
		reasons = append(reasons, fmt.Sprint(r.SealReasons[reason], " by ", reason))
	}
	fmt.Fprintf(table, "Sent\t%s records, %s, in %.0f s: %s\n", humanize.Comma(r.Sent.Messages), words.Bytes(r.Sent.Bytes), r.LoadSeconds,
		rate(float64(r.Sent.Messages)/r.LoadSeconds, float64(r.Sent.Bytes)/r.LoadSeconds))
	fmt.Fprintf(table, "Throughput\t%s\n", rate(r.RecordsPerSecond, r.BytesPerSecond))
	fmt.Fprintf(table, "Peak lag\t%s offsets\n", humanize.Comma(r.PeakLag))
	fmt.Fprintf(table, "Produce to publish\tp50 %.1f s, p99 %.1f s\n", r.P50Seconds, r.P99Seconds)
	fmt.Fprintf(table, "Batches sealed\t%s\n", strings.Join(reasons, ", "))

	fmt.Fprint(table, "\nPEAK OF A PROCESS\tMEMORY\tGOROUTINES\tSPOOL\n")
	usage := func(when string, u Usage) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", when, words.Bytes(u.MemoryBytes), u.Goroutines, words.Bytes(u.SpoolBytes))
	}
	for i, quarter := range r.Quarters {
		usage(humanize.Ordinal(i+1)+" quarter", quarter)
	}
	usage("whole test", r.Peak)

	fmt.Fprint(table, "\nLANE\tFILES\tSMALLEST\tMEDIAN\tLARGEST\tBYTES IN RANGE\n")
	for _, s := range r.Files {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%.0f%%\n", s.Lane, s.Files, words.Bytes(s.Smallest), words.Bytes(s.Median), words.Bytes(s.Largest), 100*s.InRange)
	}
	_ = table.Flush() // it writes to memory

	fmt.Fprintf(&text, "\n%s", r.Audit)
	if r.Err() == nil {
		text.WriteString("The records and the rows of each lane are as many as were sent.\n")
	}
	return text.String()
}
