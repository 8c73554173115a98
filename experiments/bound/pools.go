package bound

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A menu holds the shapes that a kind of job may take in each of its pools.
type menu struct {
	sets      []*shapeSet // The first is that of the job's preferred pool.
	peakSpeed float64

	// merged caches, for each interval, the hull over all pools. It is used only with several sets.
	merged []mergedHull
}

// A mergedHull is a hull over several pools, at the prices of one round of the search.
type mergedHull struct {
	round    int
	segments []segment
}

// A menuCache lets jobs that have the same classes share a menu.
type menuCache struct {
	pools []env.Pool
	sets  map[*job.Class]*shapeSet
	menus map[menuKey]*menu
}

// A menuKey identifies a job's classes. A sizer gives like jobs the very same list of alternatives.
type menuKey struct {
	class        *job.Class
	alternatives *job.Alternative
	count        int
}

func newMenuCache(c env.Config) *menuCache {
	return &menuCache{pools: c.AllPools(), sets: map[*job.Class]*shapeSet{}, menus: map[menuKey]*menu{}}
}

func (c *menuCache) menuOf(j job.Job) *menu {
	key := menuKey{class: j.Class, count: len(j.Alternatives)}
	if len(j.Alternatives) > 0 {
		key.alternatives = &j.Alternatives[0]
	}
	if m, ok := c.menus[key]; ok {
		return m
	}
	m := &menu{}
	for _, in := range j.InEachPool() {
		if c.sets[in.Class] == nil {
			c.sets[in.Class] = newShapeSet(in.Class, in.Curve, c.pools[in.Class.Pool].Cluster)
		}
		m.sets = append(m.sets, c.sets[in.Class])
		m.peakSpeed = max(m.peakSpeed, c.sets[in.Class].peakSpeed)
	}
	c.menus[key] = m
	return m
}

// A corner is an option of one pool, with its price a second.
type corner struct {
	option
	pool  int
	price float64
}

// hull returns a job's hull in an interval, and the scale by which the hull's prices are to be multiplied.
func (s *solver) hull(m *menu, v *interval) (segments []segment, scale float64) {
	if len(m.sets) == 1 {
		prices := &v.pools[m.sets[0].pool]
		return m.sets[0].hull(prices.direction), prices.scale
	}
	if m.merged == nil {
		m.merged = make([]mergedHull, len(s.intervals))
	}
	merged := &m.merged[v.index]
	if merged.segments == nil || merged.round != s.round {
		merged.round = s.round
		merged.segments = appendSegments(merged.segments[:0], lowerHull(s.corners(m, v)))
	}
	return merged.segments, 1
}

// corners returns the origin and the corners of each pool's own hull, by rising speed.
// Only these can be corners of the hull over all pools. The slice is valid until the next call.
func (s *solver) corners(m *menu, v *interval) []corner {
	all := s.cornerMemory[:0]
	all = append(all, corner{})
	for _, set := range m.sets {
		prices := &v.pools[set.pool]
		hull := set.hull(prices.direction)
		for k := range hull {
			end := option{demand: hull[k].endDemand, speed: hull[k].endSpeed}
			all = insertCorner(all, corner{option: end, pool: set.pool, price: prices.scale * hull[k].endPrice})
		}
	}
	s.cornerMemory = all
	s.segmentsSeen += len(all)
	return all
}

// insertCorner adds a corner to sorted corners, of which the first is the origin.
// For so few corners, this is faster than to sort them all at once.
func insertCorner(sorted []corner, c corner) []corner {
	i := len(sorted)
	sorted = append(sorted, c)
	for ; sorted[i-1].speed > c.speed; i-- {
		sorted[i] = sorted[i-1]
	}
	sorted[i] = c
	return sorted
}

// lowerHull returns the lower convex hull of sorted corners, in their own memory. It is Andrew's monotone chain.
func lowerHull(sorted []corner) []corner {
	hull := sorted[:1]
	for _, c := range sorted[1:] {
		if last := &hull[len(hull)-1]; c.speed == last.speed && c.price >= last.price {
			continue
		}
		for n := len(hull); n > 1; n-- {
			last := &hull[n-1]
			if c.speed > last.speed && slope(&hull[n-2], last) < slope(last, &c) {
				break
			}
			hull = hull[:n-1]
		}
		hull = append(hull, c)
	}
	return hull
}

// slope returns the price that a step between corners adds, for each unit of speed that the step adds.
func slope(from, to *corner) float64 {
	return (to.price - from.price) / (to.speed - from.speed)
}

// appendSegments appends the segments between the corners of a hull.
func appendSegments(dst []segment, hull []corner) []segment {
	for k := 1; k < len(hull); k++ {
		dst = append(dst, newSegment(&hull[k-1], &hull[k]))
	}
	return dst
}
