package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// This file sizes a job in each pool of a cluster.

// ErrNoSpeeds is wrapped by the error for a model whose speeds on a type of GPU are not known.
var ErrNoSpeeds = errors.New("no speeds")

// A jobKey holds all that a job's classes depend on. Its model may be that of any GPU type.
type jobKey struct {
	classKey
	allowed string // This is [Record.AllowedGPUTypes].
	ranOn   string // This is the type on which the job's duration holds, if the log names one.
	keepTo  string // This is the logged type, if the job must stay on it.
}

// A sizedJob is what the jobs of one key share.
type sizedJob struct {
	sizedClass   // This is the class in the fastest pool, with the asked speed on the logged type.
	alternatives []Alternative
}

// pools returns the sizer's pools, of which there is at least one.
func (z *Sizer) pools() []Pool {
	if len(z.Pools) > 0 {
		return z.Pools
	}
	return []Pool{{Cluster: z.Cluster}}
}

// hasTypes reports whether the pools name their types of GPU.
func (z *Sizer) hasTypes() bool {
	return len(z.Pools) > 0 && z.Pools[0].GPUType != ""
}

// addTypes adds to a key what a record says of GPU types. A cluster without types limits
// no job, and has the speed of the logged type unless the setting gpu-speed lists that type.
func (z *Sizer) addTypes(key *jobKey, r *Record) {
	if z.hasTypes() {
		key.allowed = r.AllowedGPUTypes
	}
	if r.Work == 0 && r.Duration > 0 && (z.hasTypes() || z.listsSpeedOf(r.GPUType)) {
		key.ranOn = r.GPUType
	}
	if z.hasTypes() && (r.Elasticity != Elastic || z.MayUse == LoggedGPUType) {
		key.keepTo = r.GPUType
	}
}

// newSizedJob makes a job's class in each pool that the job may use and that is large enough.
func (z *Sizer) newSizedJob(key jobKey) (*sizedJob, error) {
	var classes []sizedClass
	refusal := fmt.Errorf("it may run only on %.60s, and no pool has such GPUs", key.allowed)
	for number, pool := range z.pools() {
		if !z.allowsGPUType(key.allowed, pool.GPUType) {
			continue
		}
		sized, err := z.classIn(key.classKey, number)
		switch {
		case errors.Is(err, ErrTooLarge):
			refusal = err
		case err != nil:
			return nil, err
		default:
			classes = append(classes, sized)
		}
	}
	if len(classes) == 0 {
		return nil, refusal
	}
	askedSpeed, err := z.loggedSpeed(key, classes[0])
	if err != nil {
		return nil, err
	}
	classes = z.keepToType(classes, key.keepTo)
	slices.SortStableFunc(classes, func(a, b sizedClass) int {
		return cmp.Compare(b.class.Request.Speed, a.class.Request.Speed)
	})
	sized := &sizedJob{sizedClass: classes[0]}
	sized.askedSpeed = askedSpeed
	for _, other := range classes[1:] {
		sized.alternatives = append(sized.alternatives, Alternative{Class: other.class, Curve: other.curve})
	}
	return sized, nil
}

// keepToType returns the one class in the pool of a type, or all of the classes if none is in such a pool.
func (z *Sizer) keepToType(classes []sizedClass, gpuType string) []sizedClass {
	pool := FindGPUType(z.Pools, Pool.Type, gpuType)
	if i := slices.IndexFunc(classes, func(c sizedClass) bool { return c.class.Pool == pool }); i >= 0 {
		return classes[i : i+1]
	}
	return classes
}

// allowsGPUType reports whether a type is among the allowed ones. An empty list
// allows every type. A name that is just that of a pool covers no other pool.
func (z *Sizer) allowsGPUType(allowed, gpuType string) bool {
	return allowed == "" || slices.ContainsFunc(strings.Split(allowed, GPUTypeSeparator), func(name string) bool {
		if slices.ContainsFunc(z.Pools, func(p Pool) bool { return SameGPUType(name, p.GPUType) }) {
			return SameGPUType(name, gpuType)
		}
		return coversGPUType(name, gpuType)
	})
}

// loggedSpeed returns the speed at which a job's duration holds. That is the speed of its request on the
// type that it ran on. If the log names no type, it is the speed that is given without a type, or else
// the speed in the first pool that the job may use. The job's class in that pool is first.
func (z *Sizer) loggedSpeed(key jobKey, first sizedClass) (float64, error) {
	m := z.Models.untyped(key.model)
	if key.fixedLength || key.ranOn == "" && (m == nil || !z.hasTypes()) {
		return first.askedSpeed, nil
	}
	node := first.class.cluster.Node
	if key.ranOn != "" {
		gpuType := key.ranOn
		var err error
		m, err = z.modelOn(key.model, gpuType)
		if pool := FindGPUType(z.Pools, Pool.Type, gpuType); pool >= 0 {
			node = z.Pools[pool].Node
			if err != nil {
				m, err = z.modelIn(key.model, z.Pools[pool])
			}
		}
		if err != nil {
			return 0, fmt.Errorf("its duration holds on the GPU type that it ran on, but %w", err)
		}
	}
	return aloneSpeed(m, first.asked, node), nil
}

// modelIn returns a model with its speeds in a pool. The only pool of a cluster may use
// the speeds that are given without a type, since there is no other pool to compare it with.
func (z *Sizer) modelIn(model *Model, pool Pool) (*Model, error) {
	name := model.Name
	untyped := z.Models.untyped(model)
	if pool.GPUType != "" {
		m, err := z.modelOn(model, pool.GPUType)
		if err != nil && untyped != nil && len(z.Pools) == 1 {
			return untyped, nil
		}
		return m, err
	}
	if untyped != nil {
		return untyped, nil
	}
	types := z.Models.GPUTypes(name)
	if len(types) > 1 {
		return nil, fmt.Errorf("%s has speeds on %s; choose one with `gpu-type`, or describe the cluster with `pool`",
			name, strings.Join(types, ", "))
	}
	return z.Models.On(name, types[0]), nil
}

// modelOn returns a model with its speeds on a type of GPU. If the model was not measured on that
// type, the speeds are scaled from those on the measured type whose relative speed is
// nearest, or else from the speeds that are given without a type.
func (z *Sizer) modelOn(model *Model, gpuType string) (*Model, error) {
	name := model.Name
	if m := z.Models.On(name, gpuType); m != nil {
		return m, nil
	}
	speed := z.GPUSpeed(gpuType)
	if speed == 0 {
		return nil, fmt.Errorf("%s has %w on %.60s; measure them, or give the type's relative speed with "+
			"`gpu-speed`, as in %.60s=1.5", name, ErrNoSpeeds, gpuType, gpuType)
	}
	base := z.Models.untyped(model)
	factor := speed
	nearest := math.Inf(1)
	types := z.Models.GPUTypes(name)
	for _, measured := range types {
		ratio := speed / z.GPUSpeed(measured) // The ratio is infinite if the type has no relative speed.
		if distance := math.Abs(math.Log(ratio)); distance < nearest {
			base = z.Models.On(name, measured)
			factor = ratio
			nearest = distance
		}
	}
	if base == nil {
		return nil, fmt.Errorf("%s has %w on %.60s; to scale those on %s, give that type a `gpu-speed` too",
			name, ErrNoSpeeds, gpuType, types[0])
	}
	return base.scaled(factor), nil
}

// GPUSpeed returns the relative speed of a type, or 0 if none is given.
func (z *Sizing) GPUSpeed(gpuType string) float64 {
	var names []string
	for _, s := range z.GPUSpeeds {
		names = append(names, s.GPUType)
	}
	if i := bestGPUName(names, gpuType); i >= 0 {
		return z.GPUSpeeds[i].Factor
	}
	return 0
}

// MeanDuration returns how long the job takes at its request on the average GPU of the pools
// in which it may run. With g for a pool's GPUs and v for the job's speed a GPU there, it is
//
//	Duration * v of the first pool * sum(g) / sum(g * v)
func (j *Job) MeanDuration() float64 {
	if len(j.Alternatives) == 0 {
		return j.Duration
	}
	perGPU := func(c *Class) float64 { return c.Request.Speed / c.Request.Cost }
	gpus := float64(j.Class.cluster.Capacity().GPUs)
	speed := gpus * perGPU(j.Class)
	for _, alternative := range j.Alternatives {
		more := float64(alternative.Class.cluster.Capacity().GPUs)
		gpus += more
		speed += more * perGPU(alternative.Class)
	}
	return j.Duration * perGPU(j.Class) * gpus / speed
}
