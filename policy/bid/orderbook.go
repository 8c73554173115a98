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
		if slope := s.worth / s.cost; slope > steepest {
			steepest = slope
		}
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
	demand, occupied := b.demand, b.occupied // The loop is faster on local copies.
	for _, s := range steps {
		bucket := &b.buckets[s.bucket]
		bucket.steps++
		bucket.cost += s.cost
		bucket.worth += s.worth
		demand += s.cost
		occupied |= 1 << s.bucket
	}
	b.demand, b.occupied = demand, occupied
}

func (b *orderBook) remove(steps []hullStep) {
	demand, occupied := b.demand, b.occupied
	for _, s := range steps {
		bucket := &b.buckets[s.bucket]
		bucket.steps--
		bucket.cost -= s.cost
		bucket.worth -= s.worth
		demand -= s.cost
		if bucket.steps == 0 {
			bucket.worth = 0 // No rounding error may stay behind.
			occupied &^= 1 << s.bucket
		}
	}
	b.demand, b.occupied = demand, occupied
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

// price returns the slope of the steepest steps that do not all have room, or 0 if every step has room.
func (b *orderBook) price() float64 {
	room := b.capacity
	for left := b.occupied; left != 0; left &= left - 1 {
		bucket := &b.buckets[bits.TrailingZeros64(left)]
		room -= bucket.cost
		if room < 0 {
			return bucket.worth / bucket.cost
		}
	}
	return 0
}

// gain returns the most worth that a job adds to the pool by taking some of its steps, from the first on.
// The job pays for its GPUs with the worth of the least steep steps that had room. If even the first
// step is not worth that, then the gain is below 0.
func (b *orderBook) gain(steps []hullStep) float64 {
	// The pool's GPUs are given up in this order: idle ones, and then by rising slope.
	left := bits.Reverse64(b.occupied) // The lowest bit is the quickest to clear.
	onOffer := b.capacity - b.demand   // This is below 0 while the steps at hand had no room anyway.
	slope := 0.0

	best := math.Inf(-1)
	gain := 0.0
	for _, s := range steps {
		gain += s.worth
		for needed := s.cost; ; {
			if onOffer <= 0 {
				var last int
				for ; onOffer <= 0; left &= left - 1 {
					if left == 0 {
						return best // The step is larger than the pool.
					}
					last = buckets - 1 - bits.TrailingZeros64(left)
					onOffer += b.buckets[last].cost
				}
				slope = b.buckets[last].worth / b.buckets[last].cost
			}
			if needed <= onOffer {
				gain -= needed * slope
				onOffer -= needed
				break
			}
			gain -= onOffer * slope
			needed -= onOffer
			onOffer = 0
		}
		if gain <= best {
			break
		}
		best = gain
	}
	return best
}
