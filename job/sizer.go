package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/seed"
)

// MaxTasks is the most workers, and the most PS, that one job may have.
const MaxTasks = 16384

var (
	// ErrTooLarge is wrapped by the error for a job that the cluster cannot hold.
	ErrTooLarge = errors.New("the cluster is too small")

	// ErrNoRequest is the error for a job of which neither the model nor the size is known.
	ErrNoRequest = errors.New("it has neither a model nor a request; give the number of GPUs that it asked for")
)

// These keys set apart the random numbers that are drawn for one job.
const (
	rigidDraw       = 1
	modelDraw       = 2
	lengthErrorDraw = 3
)

// A Sizer makes jobs from records. It is not safe for concurrent use.
type Sizer struct {
	Sizing
	Models  Catalog
	Cluster Cluster

	realJobs   bool                    // realJobs is set by [Sizer.ForRealJobs].
	classes    map[classKey]sizedClass // classes caches the results of newSizedClass.
	candidates map[Shape][]*Model      // candidates caches the results of findCandidates.
}

// A classKey holds all that a job's class depends on. Jobs with equal keys share a class.
type classKey struct {
	model                  *Model
	request                Shape
	minGPUs, maxGPUs       int32
	podSize, fewestWorkers int32
	assumed, rigid         bool
}

// A sizedClass is a class together with the truth about its jobs' speeds, which the
// sizer needs to turn a duration into work and work into a duration.
type sizedClass struct {
	class *Class
	curve Curve

	// askedSpeed is the speed at the request in the trace. usedSpeed is the speed at the
	// class's request, which is smaller if the request in the trace had to be cut down.
	askedSpeed, usedSpeed float64
}

// ForRealJobs returns a sizer without the settings that only shape a simulation.
// It makes no job rigid and gives no speed or length an error. Nothing depends on
// a job's id: a job with no model gets the middle one of the curves that could be assumed.
func (z *Sizer) ForRealJobs() Sizer {
	return Sizer{
		Sizing:   Sizing{ElasticRange: z.ElasticRange, ElasticShare: 1, Curves: z.Curves},
		Models:   z.Models,
		Cluster:  z.Cluster,
		realJobs: true,
	}
}

// HasPS reports whether a job trains with parameter servers. The model's name may be empty.
func (z *Sizer) HasPS(model string, request Shape) bool {
	if request.PS > 0 {
		return true
	}
	m, err := z.Models.Find(model)
	return err == nil && m.HasPS()
}

// Size returns the job of a record, submitted at the record's own time.
func (z *Sizer) Size(r *Record) (Job, error) {
	if max(r.Request.Workers, r.Request.PS, int(r.MinGPUs), int(r.MaxGPUs)) > MaxTasks {
		return Job{}, fmt.Errorf("its size is %w of %d workers or PS a job", fault.ErrLimit, MaxTasks)
	}
	if r.Model == "" && r.Request.Workers == 0 {
		return Job{}, ErrNoRequest
	}
	jobSeed := seed.Mix(z.WorkloadSeed, seed.Text(r.ID))
	model, err := z.modelOf(r, jobSeed)
	if err != nil {
		return Job{}, err
	}
	sized, err := z.cachedClass(classKey{
		model:         model,
		request:       r.Request,
		minGPUs:       r.MinGPUs,
		maxGPUs:       r.MaxGPUs,
		podSize:       r.PodSize,
		fewestWorkers: r.FewestWorkers,
		assumed:       r.Model == "",
		rigid:         seed.Uniform(jobSeed, rigidDraw) >= z.ElasticShare,
	})
	if err != nil {
		return Job{}, err
	}
	work := cmp.Or(r.Work, r.Duration*sized.askedSpeed, model.Work)
	return Job{
		Record:      r,
		Class:       sized.class,
		Curve:       sized.curve,
		Terms:       Terms{Account: r.Account},
		Submit:      r.Submit,
		Work:        work,
		Duration:    work / sized.usedSpeed,
		LengthError: seed.LogNormal(z.LengthError, jobSeed, lengthErrorDraw) - 1,
	}, nil
}

// modelOf returns the model that a record names, or else an assumed model.
func (z *Sizer) modelOf(r *Record, jobSeed uint64) (*Model, error) {
	if r.Model == "" {
		return z.assume(r.Request, jobSeed)
	}
	return z.Models.Find(r.Model)
}

// cachedClass returns the class of a key, and makes the class when the key is first seen.
func (z *Sizer) cachedClass(key classKey) (sizedClass, error) {
	if sized, ok := z.classes[key]; ok {
		return sized, nil
	}
	sized, err := z.newSizedClass(key)
	if err != nil {
		return sizedClass{}, err
	}
	if z.classes == nil {
		z.classes = map[classKey]sizedClass{}
	}
	z.classes[key] = sized
	return sized, nil
}

func (z *Sizer) newSizedClass(key classKey) (sizedClass, error) {
	m := key.model
	request, err := completeRequest(m, key.request)
	if err != nil {
		return sizedClass{}, err
	}
	least, most := z.limits(key, request)
	if size := int(key.podSize); size > 1 {
		// From here on, the shapes count pods in place of workers.
		m = m.inPods(size)
		request, err = m.ToPods(request)
		if err != nil {
			return sizedClass{}, fmt.Errorf("its request: %w", err)
		}
		least.Workers = divideUp(least.Workers, size)
		most.Workers /= size
	}
	if !most.Holds(least) {
		return sizedClass{}, fmt.Errorf("it needs at least %v but may have at most %v; correct min_gpus or max_gpus",
			m.FromPods(least), m.FromPods(most))
	}

	believed := z.believed(m)
	class := NewClass(believed, least, most, request, z.Cluster)
	if class == nil {
		return sizedClass{}, z.tooLarge(m.FromPods(least))
	}
	used := class.Request.Shape
	if key.rigid {
		class = NewClass(believed, used, used, used, z.Cluster)
	}
	class.Assumed = key.assumed
	return sizedClass{
		class:      class,
		curve:      m.Curve,
		askedSpeed: z.aloneSpeed(m, cmp.Or(request, used)),
		usedSpeed:  z.aloneSpeed(m, used),
	}, nil
}

// completeRequest checks a request against its model. If the model needs PS and the
// request has only workers, the result has a PS for each worker, up to the model's cap.
func completeRequest(m *Model, request Shape) (Shape, error) {
	if request.PS > 0 && !m.HasPS() {
		return Shape{}, fmt.Errorf("it asks for PS, but %s is an all-reduce model; set ps to 0", m.Name)
	}
	if request.Workers > 0 && request.PS == 0 && m.HasPS() {
		request.PS = min(request.Workers, m.Max.PS)
	}
	return request, nil
}

// tooLarge returns the error for a job whose smallest shape does not fit the cluster.
func (z *Sizer) tooLarge(least Shape) error {
	c := z.Cluster
	return fmt.Errorf("%w: it needs at least %v, and there are %d nodes of %d GPUs and %d CPUs; "+
		"raise `nodes` or the size of a node", ErrTooLarge, least, c.Nodes, c.Node.GPUs, c.Node.CPUs)
}

// limits returns the smallest and the largest shape that a job may be given.
func (z *Sizer) limits(key classKey, request Shape) (least, most Shape) {
	if key.rigid && request != (Shape{}) {
		least, most = request, request
	} else {
		least, most = z.elasticLimits(key, request)
	}
	least.Workers = max(least.Workers, int(key.fewestWorkers))
	return least, most
}

// elasticLimits returns the range of an elastic job. That is the model's whole range,
// or a range around the request if the model is assumed. A limit that the record
// states takes the place of either.
func (z *Sizer) elasticLimits(key classKey, request Shape) (least, most Shape) {
	m := key.model
	least, most = m.Min(), m.Max
	if key.assumed {
		least = Shape{Workers: z.shrunk(request.Workers), PS: z.shrunk(request.PS)}
		most = Shape{Workers: z.grown(request.Workers, m.Max.Workers), PS: z.grown(request.PS, m.Max.PS)}
	}
	if key.minGPUs > 0 {
		least.Workers = int(key.minGPUs)
		most.Workers = max(most.Workers, least.Workers)
	}
	if key.maxGPUs > 0 {
		most.Workers = int(key.maxGPUs)
		if key.minGPUs == 0 {
			least.Workers = min(least.Workers, most.Workers)
		}
	}
	return least, most
}

// shrunk returns the fewest tasks to which a request for n tasks may shrink.
func (z *Sizer) shrunk(n int) int {
	return int(math.Ceil(float64(n) / z.ElasticRange))
}

// grown returns the most tasks to which a request for n tasks may grow. The model's limit
// stops growth, but never cuts the request itself.
func (z *Sizer) grown(n, limit int) int {
	return max(n, int(min(float64(n)*z.ElasticRange, float64(limit))))
}

// aloneSpeed returns the speed of a shape on as many nodes as it needs.
func (z *Sizer) aloneSpeed(m *Model, s Shape) float64 {
	return packedSpeed(m, s, Cluster{Nodes: s.Tasks(), Node: z.Cluster.Node})
}
