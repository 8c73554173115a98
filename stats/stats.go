// Package stats has the statistics with which Allot compares schedulers.
package stats

import (
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Quantile sorts values in place, and returns the least value that a share q of the values do not exceed.
func Quantile(q float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(q, stat.Empirical, values, nil)
}
