package bid

import (
	"math"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

// levels is the number of curvatures that a bid is rounded to. With so few, the value
// of each frontier point, and the best step from the point, can be computed in advance.
const levels = 32

// curvatureLevel returns the level that is nearest to a curvature.
func curvatureLevel(curvature float64) int {
	return min(max(int(curvature*levels-0.5), 0), levels-1)
}

// levelCurvature returns the curvature of a level.
func levelCurvature(level int) float64 {
	return float64(level+1) / levels
}

// A cachedClass holds what a policy has computed for a job class.
type cachedClass struct {
	serial      uint64
	frontier    []job.Point
	features    classFeatures
	thriftyCost float32
	kneeCost    float32
	leastCPUs   int                    // the CPUs of the cheapest frontier point
	menus       [levels]*allocate.Menu // each is made when it is first needed
}

func newCachedClass(c *job.Class) *cachedClass {
	return &cachedClass{
		serial:      c.Serial,
		frontier:    c.Frontier,
		features:    newClassFeatures(c),
		thriftyCost: float32(c.Frontier[c.Thriftiest].Cost),
		kneeCost:    float32(c.Frontier[c.Knee].Cost),
		leastCPUs:   c.Frontier[0].Demand.CPUs,
	}
}

// menu returns the class's menu at a level of curvature.
func (c *cachedClass) menu(level int) *allocate.Menu {
	if c.menus[level] == nil {
		c.menus[level] = newMenu(c.frontier, levelCurvature(level))
	}
	return c.menus[level]
}

// newMenu returns a menu in which option 0 is to have nothing and option i+1 is point i
// of a frontier. The value of a point is rate**curvature / curvature.
func newMenu(frontier []job.Point, curvature float64) *allocate.Menu {
	options := make([]allocate.Option, len(frontier)+1)
	for i, p := range frontier {
		options[i+1] = allocate.Option{
			Demand: p.Demand,
			Cost:   p.Cost,
			Value:  math.Pow(p.Rate, curvature) / curvature,
			Rate:   p.Rate,
		}
	}
	menu := new(allocate.Menu)
	menu.Set(options, allocate.Hull)
	return menu
}

// A classCache maps a job class to its precomputed features and menus. Each simulator shows its
// own copy of a class, so the cache goes by serial numbers, which the copies share.
type classCache struct {
	// recent is indexed by the low byte of a class's serial number, which spares most
	// look-ups the cost of hashing.
	recent [256]*cachedClass
	all    map[uint64]*cachedClass
}

// maxCachedClasses bounds the memory of a long-lived policy, which meets new classes in every snapshot.
const maxCachedClasses = 4096

// find returns what is cached for a class, and computes it if need be.
func (cache *classCache) find(c *job.Class) *cachedClass {
	recent := &cache.recent[uint8(c.Serial)]
	if *recent == nil || (*recent).serial != c.Serial {
		*recent = cache.findInAll(c)
	}
	return *recent
}

func (cache *classCache) findInAll(c *job.Class) *cachedClass {
	if cache.all == nil || len(cache.all) > maxCachedClasses {
		cache.all = map[uint64]*cachedClass{}
	}
	if cache.all[c.Serial] == nil {
		cache.all[c.Serial] = newCachedClass(c)
	}
	return cache.all[c.Serial]
}
