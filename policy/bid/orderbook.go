package bid

import (
	"math"
	"math/bits"

	"github.com/allot-sched/allot/internal/approx"
)

// Steps are sorted into buckets by their slopes. Bucket 0 has the steepest step of the round, the
// slopes halve every bucketsPerHalving buckets, and the last bucket has all that are left.
const (
	buckets           = 64
	bucketsPerHalving = 5
)

// assignBuckets sets the bucket of each step.
func assignBuckets(steps []hullStep) {
	steepest := math.SmallestNonzeroFloat64
	for _, s := range steps {
		steepest = max(steepest, s.worth/s.cost)
	}
	for i := range steps {
		s := &steps[i]
		s.bucket = buckets - 1
		if s.worth > 0 {
			s.bucket = min(int(bucketsPerHalving*approx.Log2(steepest*s.cost/s.worth)), buckets-1)
		}
	}
}

// An orderBook sums the steps that jobs would take in one pool. It tells what a further
// job would displace, in a time that does not grow with the jobs or the size of the pool.
type orderBook struct {
	capacity float64
	demand   float64 // This is the cost of all steps.
	occupied uint64  // This has a bit for each bucket that holds a step.
	buckets  [buckets]struct {
		steps       int
		cost, worth float64
	}
}

func (b *orderBook) add(steps []hullStep) {
	for _, s := range steps {
		bucket := &b.buckets[s.bucket]
		bucket.steps++
		bucket.cost += s.cost
		bucket.worth += s.worth
		b.demand += s.cost
		b.occupied |= 1 << s.bucket
	}
}

func (b *orderBook) remove(steps []hullStep) {
	for _, s := range steps {
		bucket := &b.buckets[s.bucket]
		bucket.steps--
		bucket.cost -= s.cost
		bucket.worth -= s.worth
		b.demand -= s.cost
		if bucket.steps == 0 {
			bucket.worth = 0 // No rounding error may stay behind.
			b.occupied &^= 1 << s.bucket
		}
	}
}

// worth returns the worth of the steepest steps that fill the pool.
func (b *orderBook) worth() (total float64) {
	room := b.capacity
	for left := b.occupied; left != 0 && room > 0; left &= left - 1 {
		bucket := &b.buckets[bits.TrailingZeros64(left)]
		total += bucket.worth * min(room/bucket.cost, 1)
		room -= bucket.cost
	}
	return total
}

// gain returns the most worth that a job adds to the pool by taking some of its steps, from the first on.
// The job pays for its GPUs with the worth of the least steep steps that had room. If even the first
// step is not worth that, then the gain is below 0.
func (b *orderBook) gain(steps []hullStep) float64 {
	// The pool's GPUs are given up in this order: idle ones, and then by rising slope.
	left := b.occupied
	onOffer := b.capacity - b.demand // This is below 0 while the steps at hand had no room anyway.
	slope := 0.0

	best := math.Inf(-1)
	gain := 0.0
	for _, s := range steps {
		gain += s.worth
		for needed := s.cost; needed > 0; {
			if onOffer > 0 {
				taken := min(onOffer, needed)
				gain -= taken * slope
				onOffer -= taken
				needed -= taken
				continue
			}
			if left == 0 {
				return best // The step is larger than the pool.
			}
			last := bits.Len64(left) - 1
			left &^= 1 << last
			onOffer += b.buckets[last].cost
			slope = b.buckets[last].worth / b.buckets[last].cost
		}
		if gain <= best {
			break
		}
		best = gain
	}
	return best
}
