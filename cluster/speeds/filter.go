package speeds

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/scratch"
)

// A term is one coefficient of a filter, by its index, times a factor.
type term struct {
	index  int
	factor float64
}

// A sum is a weighted sum of coefficients. Its unused terms have a factor of 0.
type sum [6]term

// A series is the reports of one quantity in one configuration. Their mean is believed to be
// the value of a sum, with an error that has two parts. The noise averages out over many
// reports, and the misfit of the filter's model does not, so duplicates add no certainty.
type series struct {
	key    seriesKey
	terms  sum
	misfit float64

	mean    float64
	reports int
}

// A seriesKey identifies a series.
type seriesKey struct {
	option, nodes, workers, ps, batchBucket int32
	quantity                                quantity
}

// A quantity is something that a job measures.
type quantity int32

const (
	workTime quantity = iota // This is the time of a pass without its synchronisation, or of a unit of work.
	syncTime
	quantities
)

// A filter is a Bayesian linear regression, whose coefficients start independent and with a mean of 0.
// It holds back a report that is far from what it expects, until the next report bears that one out.
type filter struct {
	noise float64 // This is the standard deviation of one report.

	// wide has the standard deviations with which the filter starts again if a surprising report is borne out.
	wide []float64

	series  []series
	doubted [quantities]series

	// The mean of the coefficients is their covariance matrix times the evidence.
	mean, covariance, evidence []float64
	column                     []float64 // This is scratch memory.
}

const (
	surprise  = 4  // A report surprises if it is off by more than this many standard deviations.
	absurd    = 30 // A logarithm that is off by more than this is never believed.
	maxSeries = 96
)

// reset forgets every report.
func (f *filter) reset(deviations, wide []float64, noise float64) {
	f.noise = noise
	f.wide = append(f.wide[:0], wide...)
	f.series = f.series[:0]
	f.doubted = [quantities]series{}
	f.start(deviations)
}

// start sets the belief to that before any report.
func (f *filter) start(deviations []float64) {
	n := len(deviations)
	f.mean = scratch.Grow(f.mean, n)
	f.evidence = scratch.Grow(f.evidence, n)
	f.column = scratch.Grow(f.column, n)
	f.covariance = scratch.Grow(f.covariance, n*n)
	clear(f.mean)
	clear(f.evidence)
	clear(f.covariance)
	for i, deviation := range deviations {
		f.covariance[i*n+i] = deviation * deviation
	}
}

// add takes a series of one report, and reports whether it was believed.
func (f *filter) add(one *series) (believed bool) {
	if !(math.Abs(one.mean) < absurd) {
		return false
	}
	i := slices.IndexFunc(f.series, func(s series) bool { return s.key == one.key })
	var expected, variance float64
	if i >= 0 {
		expected = f.series[i].mean
		variance = 1 / f.precision(&f.series[i])
	} else {
		expected = f.value(&one.terms)
		variance = f.variance(&one.terms) + one.misfit*one.misfit
	}
	if math.Abs(one.mean-expected) > surprise*math.Sqrt(variance+f.noise*f.noise) {
		return f.doubt(one, i)
	}
	f.doubted[one.key.quantity] = series{}
	if i < 0 {
		i = f.open(one)
	}
	s := &f.series[i]
	before := *s
	s.reports++
	s.mean += (one.mean - s.mean) / float64(s.reports)
	f.update(&before, s)
	f.solve()
	return true
}

// open adds an empty series, and returns its index. If there are too many, the last is closed, and its evidence stays.
func (f *filter) open(like *series) int {
	f.series = f.series[:min(len(f.series), maxSeries-1)]
	f.series = append(f.series, series{key: like.key, terms: like.terms, misfit: like.misfit})
	return len(f.series) - 1
}

// doubt holds back a surprising report, unless it bears out the one before. Then the earlier reports
// of its series, which has the index i or else is new, were wrong, or the job is not what it seemed.
func (f *filter) doubt(one *series, i int) (believed bool) {
	doubted := &f.doubted[one.key.quantity]
	sameSize := doubted.reports > 0 && doubted.key.option == one.key.option && doubted.key.workers == one.key.workers
	if !sameSize || math.Abs(one.mean-doubted.mean) > surprise*(math.Sqrt2*f.noise+one.misfit) {
		*doubted = *one
		return false
	}
	*doubted = series{}
	if i < 0 {
		i = f.open(one)
	}
	f.series[i] = *one
	f.start(f.wide)
	for k := range f.series {
		f.update(&series{}, &f.series[k])
	}
	f.solve()
	return true
}

// precision returns the inverse of the variance of a series' mean, which is misfit**2 + noise**2/reports.
func (f *filter) precision(s *series) float64 {
	if s.reports == 0 {
		return 0
	}
	return 1 / (s.misfit*s.misfit + f.noise*f.noise/float64(s.reports))
}

// update replaces the evidence of a series by that of a longer one. With C for the covariance, x for the
// terms and p for the added precision, the Sherman-Morrison formula subtracts (Cx)(Cx)' / (1/p + x'Cx) from C.
func (f *filter) update(before, after *series) {
	for _, t := range after.terms {
		f.evidence[t.index] += t.factor * (f.precision(after)*after.mean - f.precision(before)*before.mean)
	}
	added := f.precision(after) - f.precision(before)
	if added <= 0 {
		return
	}
	n := len(f.mean)
	clear(f.column)
	for _, t := range after.terms {
		for i, c := range f.covariance[t.index*n:][:n] {
			f.column[i] += t.factor * c
		}
	}
	scale := 1 / (1/added + f.variance(&after.terms))
	for i, a := range f.column {
		row := f.covariance[i*n:][:n]
		for k, b := range f.column {
			row[k] -= scale * a * b
		}
	}
}

// solve brings the mean up to date.
func (f *filter) solve() {
	n := len(f.mean)
	for i := range f.mean {
		mean := 0.0
		for k, c := range f.covariance[i*n:][:n] {
			mean += c * f.evidence[k]
		}
		f.mean[i] = mean
	}
}

// value returns the mean of a sum.
func (f *filter) value(terms *sum) float64 {
	value := 0.0
	for _, t := range terms {
		value += t.factor * f.mean[t.index]
	}
	return value
}

// variance returns the variance of a sum.
func (f *filter) variance(terms *sum) float64 {
	n := len(f.mean)
	variance := 0.0
	for _, a := range terms {
		for _, b := range terms {
			variance += a.factor * b.factor * f.covariance[a.index*n+b.index]
		}
	}
	return max(variance, 0)
}
