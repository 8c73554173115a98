package job

import (
	"hash/maphash"
	"sync"
)

// caches holds what a [Sizer] has worked out, so that jobs of one kind share their classes.
type caches struct {
	jobs       map[jobKey]*sizedJob
	classes    map[classKey]sizedClass
	candidates map[int][]*Model
	models     map[string]*Model
	listed     map[string]bool

	// recent holds some of the entries of jobs, since comparing a key is several times as fast as hashing it.
	recent []recentJob

	// parent, if it is set, works out the classes and candidates that these caches lack.
	parent *sharedSizer
}

// A recentJob is an entry of a sizer's map of jobs.
type recentJob struct {
	key   jobKey
	sized *sizedJob
}

var slotSeed = maphash.MakeSeed()

// A sharedSizer is a sizer that several goroutines use in turn.
type sharedSizer struct {
	sync.Mutex
	sizer *Sizer
}

// ForGoroutines returns n sizers that can be used at the same time, each by one goroutine. Their jobs
// share classes with each other and with the jobs of z, which must not be used in the meantime.
func (z *Sizer) ForGoroutines(n int) []Sizer {
	parent := &sharedSizer{sizer: z}
	sizers := make([]Sizer, n)
	for i := range sizers {
		sizers[i] = z.On(z.Cluster, z.Pools)
		sizers[i].parent = parent
	}
	return sizers
}

// cachedJob returns the classes of a key.
func (z *Sizer) cachedJob(key *jobKey) (*sizedJob, error) {
	const slots = 256
	if z.recent == nil {
		z.recent = make([]recentJob, slots)
	}
	// Jobs differ mostly in their models and their workers.
	recent := &z.recent[(maphash.Comparable(slotSeed, key.model)+uint64(key.request.Workers))%slots]
	if recent.key == *key {
		return recent.sized, nil
	}
	sized, err := lookUp(&z.jobs, *key, func() (*sizedJob, error) {
		if z.parent == nil {
			return z.newSizedJob(*key)
		}
		z.parent.Lock()
		defer z.parent.Unlock()
		return z.parent.sizer.cachedJob(key)
	})
	if err == nil {
		*recent = recentJob{key: *key, sized: sized}
	}
	return sized, err
}

// classIn returns the class of a key in a pool.
func (z *Sizer) classIn(key classKey, pool int) (sizedClass, error) {
	key.pool = pool
	return lookUp(&z.classes, key, func() (sizedClass, error) { return z.newSizedClass(key) })
}

// cachedCandidates returns the models that may be assumed for a request.
func (z *Sizer) cachedCandidates(request Shape) []*Model {
	// A key of one word is the fastest to look up.
	key := request.Workers*(MaxTasks+1) + request.PS
	models, _ := lookUp(&z.candidates, key, func() ([]*Model, error) {
		if z.parent == nil {
			return z.findCandidates(request), nil
		}
		z.parent.Lock()
		defer z.parent.Unlock()
		return z.parent.sizer.cachedCandidates(request), nil
	})
	return models
}

// cachedModel returns the model of a name. [Catalog.Find] is slow for a name that is not exactly in the catalog.
func (z *Sizer) cachedModel(name string) (*Model, error) {
	if m, ok := z.Models[name]; ok {
		return m, nil
	}
	return lookUp(&z.models, name, func() (*Model, error) { return z.Models.Find(name) })
}

// listsSpeedOf reports whether the setting gpu-speed gives the speed of a type.
func (z *Sizer) listsSpeedOf(gpuType string) bool {
	if len(z.GPUSpeeds) == 0 {
		return false
	}
	listed, _ := lookUp(&z.listed, gpuType, func() (bool, error) { return z.GPUSpeed(gpuType) > 0, nil })
	return listed
}

// lookUp returns the value of a key in a cache. It computes the value when the key is first seen, and keeps no error.
func lookUp[K comparable, V any](cache *map[K]V, key K, compute func() (V, error)) (V, error) {
	if value, ok := (*cache)[key]; ok {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	if *cache == nil {
		*cache = map[K]V{}
	}
	(*cache)[key] = value
	return value, nil
}
