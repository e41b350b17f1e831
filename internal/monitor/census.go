package monitor

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"bronzed/schemas"
)

// censusCounters add up the censuses of this process's batches.
type censusCounters struct {
	rows                  prometheus.Counter
	filled, known, strays *prometheus.CounterVec

	mu    sync.Mutex
	names map[[3]string]bool // of strays that have a series
}

// Producers choose the names, and must not be able to flood Prometheus.
const mostStraySeries = 100

func newCensusCounters(registry prometheus.Registerer) *censusCounters {
	metrics := promauto.With(registry)
	vector := func(name, help string, labels ...string) *prometheus.CounterVec {
		return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &censusCounters{
		rows:   metrics.NewCounter(prometheus.CounterOpts{Name: "bronzed_checked_rows_total", Help: "Rows compared with the contract."}),
		filled: vector("bronzed_filled_rows_total", "Rows that were sent with a value for a field.", "field"),
		known:  vector("bronzed_known_value_rows_total", "Rows with one of a field's known values.", "field", "value"),
		strays: vector("bronzed_drift_rows_total", "Rows that leave the contract.", "kind", "field", "name"),
		names:  map[[3]string]bool{},
	}
}

func (c *censusCounters) count(census *schemas.Census) {
	c.rows.Add(float64(census.Rows))
	for field, rows := range census.Filled {
		c.filled.WithLabelValues(field).Add(float64(rows))
	}
	for field, counts := range census.Known {
		for value, rows := range counts {
			c.known.WithLabelValues(field, value).Add(float64(rows))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stray := range census.Strays {
		labels := [3]string{string(stray.Kind), stray.Field, stray.Name}
		if !c.names[labels] && len(c.names) >= mostStraySeries {
			labels[2] = ""
		}
		c.names[labels] = true
		c.strays.WithLabelValues(labels[:]...).Add(float64(stray.Rows))
	}
}
