package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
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
	pool        int
	frontier    []job.Point
	peakSpeed   float64
	logPeak     float64 // the logarithm of the peak speed, to base 2
	requestRate float64
	thriftiest  int
	thrifty     job.Point // the frontier point of that index
	features    classFeatures
	kneeCost    float32
	thriftyWork float32       // the GPU-seconds that the thriftiest point needs for a second of work at peak speed
	values      *valueCurve   // is made when it is first needed
	linearBelow float64       // the logarithm of the rate below which a bid's worth is linear
	leastCPUs   int           // the CPUs of the cheapest frontier point
	menus       [levels]*menu // each is made when it is first needed
}

func newCachedClass(c *job.Class) *cachedClass {
	return &cachedClass{
		serial:      c.Serial,
		pool:        c.Pool,
		peakSpeed:   c.Peak().Speed,
		logPeak:     math.Log2(c.Peak().Speed),
		thriftiest:  c.Thriftiest,
		frontier:    c.Frontier,
		features:    newClassFeatures(c),
		thrifty:     c.Frontier[c.Thriftiest],
		requestRate: c.Request.Rate,
		thriftyWork: float32(c.Frontier[c.Thriftiest].Cost / c.Frontier[c.Thriftiest].Rate),
		linearBelow: c.Frontier[c.Thriftiest].LogRate,
		kneeCost:    float32(c.Frontier[c.Knee].Cost),
		leastCPUs:   c.Frontier[0].Demand.CPUs,
	}
}

// peakTime returns how long a job would still need at the class's peak speed.
func (c *cachedClass) peakTime(j *env.Job) float64 {
	if c.pool == j.Pool {
		return env.PeakTime(j)
	}
	return j.TimeAt(c.peakSpeed)
}

// A menu values the frontier of a class at one curvature.
type menu struct {
	allocate.Menu
	hull []hullPoint // This repeats the options on the frontier's concave hull, close together in memory.
}

// menu returns the class's menu at a level of curvature.
func (c *cachedClass) menu(level int) *menu {
	if c.menus[level] == nil {
		c.menus[level] = c.newMenu(levelCurvature(level))
	}
	return c.menus[level]
}

// newMenu returns a menu in which option 0 is to have nothing and option i+1 is point i
// of the frontier. The value of a point is what a [Bid] of weight 1 says.
func (c *cachedClass) newMenu(curvature float64) *menu {
	options := make([]allocate.Option, len(c.frontier)+1)
	for i, p := range c.frontier {
		options[i+1] = allocate.Option{
			Demand: p.Demand,
			Cost:   p.Cost,
			Value:  math.Pow(p.Rate, curvature) * math.Exp2(c.logShortfall(p.LogRate, curvature)) / curvature,
			Rate:   p.Rate,
		}
	}
	m := new(menu)
	m.Set(options, allocate.Hull)
	for k := c.thriftiest; k < len(c.frontier); k = c.frontier[k].Next {
		m.hull = append(m.hull, hullPoint{option: k + 1, cost: options[k+1].Cost, value: options[k+1].Value})
	}
	return m
}

// valueCurve returns the class's value curve. Only a network needs one, and only for a job's preferred class.
func (c *cachedClass) valueCurve() *valueCurve {
	if c.values == nil {
		c.values = newValueCurve(c.frontier, c.thriftiest)
	}
	return c.values
}

// logShortfall returns the logarithm of the factor that makes worth linear below the thriftiest point.
func (c *cachedClass) logShortfall(logRate, curvature float64) float64 {
	if logRate >= c.linearBelow {
		return 0
	}
	return (1 - curvature) * (logRate - c.linearBelow)
}

// A classCache maps a job class to its precomputed features and menus. Each simulator shows its
// own copy of a class, so the cache goes by serial numbers, which the copies share.
type classCache struct {
	// recent is indexed by the low byte of a class's serial number, which spares most
	// look-ups the cost of hashing.
	recent   [256]*cachedClass
	all      map[uint64]*cachedClass
	version1 bool           // In format version 1, worth was not linear below the thriftiest point.
	found    []*cachedClass // This is the memory of the result of findEach.
}

// maxCachedClasses bounds the memory of a long-lived policy, which meets new classes in every snapshot.
const maxCachedClasses = 4096

// findEach returns what is cached for the preferred class of each job.
// The slice is valid until the next call.
func (cache *classCache) findEach(jobs []*env.Job) []*cachedClass {
	cache.found = scratch.Grow(cache.found, len(jobs))
	for i, j := range jobs {
		cache.found[i] = cache.find(j.Menu.Classes[0])
	}
	return cache.found
}

// find returns what is cached for a class, and computes it if need be.
func (cache *classCache) find(c *job.Class) *cachedClass {
	recent := &cache.recent[uint8(c.Serial)]
	if *recent == nil || (*recent).serial != c.Serial {
		*recent = cache.findInAll(c)
	}
	return *recent
}

func (cache *classCache) findInAll(c *job.Class) *cachedClass {
	if cache.all == nil {
		cache.all = map[uint64]*cachedClass{}
	}
	if len(cache.all) > maxCachedClasses {
		clear(cache.all)
	}
	if cache.all[c.Serial] == nil {
		cache.all[c.Serial] = newCachedClass(c)
		if cache.version1 {
			cache.all[c.Serial].linearBelow = math.Inf(-1)
		}
	}
	return cache.all[c.Serial]
}
