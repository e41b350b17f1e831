package warehouse

import (
	"fmt"
	"strings"
	"time"
)

// The plan's virtual warehouse, and Snowflake's prices in credits.
const (
	warehouseSize = "XSMALL"
	autoSuspend   = time.Minute

	firstGenerationPerHour  = 1.0
	secondGenerationPerHour = 1.35 // on AWS and GCP; Azure asks a little less
	snowpipePerGB           = 0.0037
)

// What the estimate assumes.
const (
	hoursInMonth = 30 * 24
	shortRun     = 15 * time.Second
	longRun      = time.Minute
)

// Workload is a task graph or a dynamic table, as it wakes the virtual warehouse.
type Workload struct {
	// Interval is a graph's schedule, or a table's lag. Snowflake refreshes a table early to keep within that.
	Interval time.Duration
	IsLag    bool
	// ChangesPerHour is how often it has something to do. It may be infinite.
	ChangesPerHour float64
}

// Cost estimates what an environment uses in a month.
type Cost struct {
	Environment Environment
	Workloads   []Workload
	MaxAge      time.Duration // batch.max_age
	// HasMetrics is true if there are data metric functions, and IsPartial if the plan leaves its models for later.
	HasMetrics, IsPartial bool
}

// Hours returns the least and the most that the warehouse is awake in a month. At the least, workloads with
// the same interval share short runs. At the most, each has long runs of its own, and two for each lag.
func (c Cost) Hours() (least, most float64) {
	shared := map[time.Duration]float64{}
	var apart float64
	for _, w := range c.Workloads {
		runsPerHour := float64(time.Hour) / float64(w.Interval)
		shared[w.Interval] = max(shared[w.Interval], min(runsPerHour, w.ChangesPerHour))
		if w.IsLag {
			runsPerHour *= 2
		}
		apart += min(runsPerHour, w.ChangesPerHour)
	}

	var together float64
	for _, runsPerHour := range shared {
		together += runsPerHour
	}
	return hoursAwake(together, shortRun), hoursAwake(apart, longRun)
}

func hoursAwake(runsPerHour float64, run time.Duration) float64 {
	return hoursInMonth * min(1, runsPerHour*(run+autoSuspend).Seconds()/time.Hour.Seconds())
}

// Credits returns the least and the most that the warehouse uses in a month.
func (c Cost) Credits() (least, most float64) {
	least, most = c.Hours()
	return least * c.creditsPerHour(), most * c.creditsPerHour()
}

func (c Cost) creditsPerHour() float64 {
	if c.Environment.WarehouseGeneration() == "2" {
		return secondGenerationPerHour
	}
	return firstGenerationPerHour
}

// String returns the estimate and its assumptions, for a person.
func (c Cost) String() string {
	least, most := c.Credits()
	lines := []string{
		fmt.Sprintf("Estimated cost: %s credits a month for the warehouse %s, and %.1f for each TB of Parquet loaded.",
			span(least, most), Identifier(c.Environment.WarehouseName()), 1000*snowpipePerGB),
		"No real bill has been compared with this. It assumes:",
		fmt.Sprintf("- Snowpipe bills %g credits for each GB, and needs no warehouse.", snowpipePerGB),
	}
	if len(c.Workloads) > 0 {
		lines = append(lines, c.assumptions()...)
	} else {
		lines = append(lines, "- This plan has no task and no dynamic table, and a load that goes well wakes nothing.")
	}

	if c.IsPartial {
		lines = append(lines, "The models are not in this part of the plan, and are not counted.")
	}
	if c.Environment.AutoIngest {
		lines = append(lines, "If Snowflake gives no reports on auto_ingest pipes, each load also wakes the warehouse.")
	}
	if quota := c.Environment.CreditQuota; quota > 0 && float64(quota) < most {
		lines = append(lines,
			fmt.Sprintf("At snowflake.credit_quota, %d, the warehouse stops for the rest of the month.", quota))
	}
	if c.HasMetrics {
		lines = append(lines, "Data metric functions are billed apart, and are not counted.")
	}
	return strings.Join(append(lines, "Storage, cloud services and your own queries are not counted."), "\n")
}

func (c Cost) assumptions() []string {
	var graphs, tables []string
	for _, w := range c.Workloads {
		if w.IsLag {
			tables = append(tables, shortTime(w.Interval))
		} else {
			graphs = append(graphs, shortTime(w.Interval))
		}
	}

	hourlyPrice := fmt.Sprintf("%g credits", c.creditsPerHour())
	if c.creditsPerHour() == 1 {
		hourlyPrice = "1 credit"
	}
	lines := []string{
		fmt.Sprintf("- The warehouse is %s, of generation %s, at %s an hour. "+
			"It suspends after %.0f idle seconds.",
			warehouseSize, c.Environment.WarehouseGeneration(), hourlyPrice, autoSuspend.Seconds()),
		fmt.Sprintf("- Day and night, each source lands a file every %s (batch.max_age), or as its contract says.",
			shortTime(c.MaxAge)),
	}
	if len(graphs) > 0 {
		lines = append(lines,
			"- Task graphs run if a stream has data. Their schedules: "+strings.Join(graphs, ", ")+".")
	}
	if len(tables) > 0 {
		lines = append(lines,
			"- Dynamic tables refresh once or twice in a lag. Their lags: "+strings.Join(tables, ", ")+".")
	}
	return append(lines,
		fmt.Sprintf("- A run takes %.0f to %.0f seconds. That keeps the warehouse awake for %s of a month's %d hours.",
			shortRun.Seconds(), longRun.Seconds(), span(c.Hours()), hoursInMonth),
		"A longer snowflake.freshness costs less.")
}

func span(least, most float64) string {
	low := fmt.Sprintf("%.0f", least)
	high := fmt.Sprintf("%.0f", most)
	if low == high {
		return low
	}
	return low + " to " + high
}

// shortTime writes a time as the settings take it, such as 5m.
func shortTime(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
