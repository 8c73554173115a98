package cluster

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/allot-sched/allot/internal/scratch"
)

// SortedBy returns the jobs by rising key, and by arrival where keys are equal.
// The slice is valid until the next call.
func (o *Observation) SortedBy(key func(*Job) float64) []*Job {
	for _, j := range o.sorted {
		j.sortKey = key(j)
	}
	// The jobs are in the order that was last asked for. In a short queue, few of them have changed places since.
	if sortNearlySorted(o.sorted, 1) {
		return o.sorted
	}
	o.buckets.sortRoughly(o.sorted)
	if !sortNearlySorted(o.sorted, 8) {
		slices.SortFunc(o.sorted, func(a, b *Job) int {
			return cmp.Or(cmp.Compare(a.sortKey, b.sortKey), a.Index-b.Index)
		})
	}
	return o.sorted
}

func (j *Job) sortsBefore(other *Job) bool {
	return j.sortKey < other.sortKey || j.sortKey == other.sortKey && j.Index < other.Index
}

// sortNearlySorted sorts by insertion. If that takes more than about so
// many shifts for each job, it gives up and returns false.
func sortNearlySorted(jobs []*Job, shiftsEach int) bool {
	shiftsLeft := shiftsEach*len(jobs) + 256
	for i := 1; i < len(jobs) && shiftsLeft > 0; i++ {
		j := jobs[i]
		place := i
		for place > 0 && j.sortsBefore(jobs[place-1]) {
			jobs[place] = jobs[place-1]
			place--
		}
		jobs[place] = j
		shiftsLeft -= i - place
	}
	return shiftsLeft > 0
}

// A bucketSort holds the memory of a counting sort.
type bucketSort struct {
	jobs   []*Job
	keys   []uint64
	starts []int32
}

// sortRoughly puts the jobs in a few times as many buckets as there are jobs, in linear time.
// Each bucket covers about the same ratio of keys, and the jobs within a bucket keep their order.
func (s *bucketSort) sortRoughly(jobs []*Job) {
	s.jobs = append(s.jobs[:0], jobs...)
	s.keys = scratch.Grow(s.keys, len(jobs))
	for i, j := range jobs {
		s.keys[i] = orderedBits(j.sortKey)
	}
	least := slices.Min(s.keys)
	span := slices.Max(s.keys) - least
	shift := max(bits.Len64(span)-bits.Len(uint(2*len(jobs))), 0)

	s.starts = scratch.Grow(s.starts, int(span>>shift)+1)
	clear(s.starts)
	for _, key := range s.keys {
		s.starts[(key-least)>>shift]++
	}
	start := int32(0)
	for bucket, count := range s.starts {
		s.starts[bucket] = start
		start += count
	}
	for i, key := range s.keys {
		next := &s.starts[(key-least)>>shift]
		jobs[*next] = s.jobs[i]
		*next++
	}
}

// orderedBits returns an integer that rises with x. The bits of a positive number rise
// with it, and those of a negative number do so once they are inverted.
func orderedBits(x float64) uint64 {
	const sign = 1 << 63
	b := math.Float64bits(x)
	if b&sign != 0 {
		return ^b
	}
	return b | sign
}
