package job

import (
	"cmp"
	"errors"
	"fmt"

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

	// Pools, if set, takes the place of Cluster. A job gets a class in each pool where it may run.
	Pools []Pool

	// Weighted gives each job its weight. Without it, all jobs count alike.
	Weighted bool

	// Selector is for those who make the records of real jobs. A trace's reader selects among its own rows.
	Selector TermSelector

	realJobs bool // realJobs is set by [Sizer.ForRealJobs].
	caches
}

// A classKey holds all that a job's class depends on. Jobs with equal keys share a class.
type classKey struct {
	model                  *Model
	pool                   int
	request                Shape
	minGPUs, maxGPUs       int32
	podSize, fewestWorkers int32
	assumed, rigid         bool
	fixedLength            bool
}

// A sizedClass is a class together with the truth about its jobs' speeds, which the
// sizer needs to turn a duration into work and work into a duration.
type sizedClass struct {
	class *Class
	curve Curve

	// asked is the request in the trace, or else that of the class. Its workers are counted singly.
	asked Shape

	// askedSpeed is the speed at the request in the trace. usedSpeed is the speed at the
	// class's request, which is smaller if the request in the trace had to be cut down.
	askedSpeed, usedSpeed float64
}

// ForRealJobs returns a sizer without the settings that only shape a simulation.
// It makes no job rigid and gives no speed or length an error. Nothing depends on
// a job's id: a job with no model gets the middle one of the curves that could be assumed.
func (z *Sizer) ForRealJobs() Sizer {
	sizer := z.On(z.Cluster, z.Pools)
	sizer.ElasticShare = 1
	sizer.LengthError = 0
	sizer.SpeedError = 0
	sizer.WorkloadSeed = 0
	sizer.realJobs = true
	return sizer
}

// On returns a sizer with the same settings and models, for another cluster or other pools.
func (z *Sizer) On(cluster Cluster, pools []Pool) Sizer {
	other := *z
	other.Cluster = cluster
	other.Pools = pools
	other.caches = caches{}
	return other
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
	key := jobKey{classKey: classKey{
		model:         model,
		request:       r.Request,
		minGPUs:       r.MinGPUs,
		maxGPUs:       r.MaxGPUs,
		podSize:       r.PodSize,
		fewestWorkers: r.FewestWorkers,
		assumed:       r.Model == "",
		rigid:         r.Elasticity != Elastic || seed.Uniform(jobSeed, rigidDraw) >= z.ElasticShare,
		fixedLength:   r.hasFixedLength(),
	}}
	z.addTypes(&key, r)
	sized, err := z.cachedJob(&key)
	if key.assumed && errors.Is(err, ErrNoSpeeds) {
		return Job{}, fmt.Errorf("it names no model, so it is assumed to be like %s, but %w", model.Name, err)
	}
	if err != nil {
		return Job{}, err
	}
	work := cmp.Or(r.Work, r.Duration*sized.askedSpeed, model.Work)
	return Job{
		Record:       r,
		Class:        sized.class,
		Curve:        sized.curve,
		Alternatives: sized.alternatives,
		Terms:        Terms{Account: r.Account, Elasticity: r.Elasticity, Weight: z.weightOf(r)},
		Submit:       r.Submit,
		Work:         work,
		Duration:     work / sized.usedSpeed,
		LengthError:  seed.LogNormal(z.LengthError, jobSeed, lengthErrorDraw) - 1,
	}, nil
}

// modelOf returns the model that a record names, or else an assumed model.
func (z *Sizer) modelOf(r *Record, jobSeed uint64) (*Model, error) {
	if r.Model == "" {
		return z.assume(r.Request, jobSeed)
	}
	return z.cachedModel(r.Model)
}

func (z *Sizer) newSizedClass(key classKey) (sizedClass, error) {
	pool := z.pools()[key.pool]
	m, err := z.modelOfClass(key)
	if err != nil {
		return sizedClass{}, err
	}
	key.model = m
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
	class := NewClass(believed, least, most, request, pool.Cluster)
	if class == nil {
		return sizedClass{}, tooLarge(m.FromPods(least), pool)
	}
	used := class.Request.Shape
	if key.rigid {
		class = NewClass(believed, used, used, used, pool.Cluster)
	}
	class.Pool = key.pool
	class.GPUType = gpuKey(pool.GPUType)
	class.Assumed = key.assumed && !key.fixedLength
	asked := cmp.Or(request, used)
	return sizedClass{
		class:      class,
		curve:      m.Curve,
		asked:      m.FromPods(asked),
		askedSpeed: aloneSpeed(m, asked, pool.Node),
		usedSpeed:  aloneSpeed(m, used, pool.Node),
	}, nil
}

// modelOfClass returns the model of a class, with its speeds in the class's pool.
func (z *Sizer) modelOfClass(key classKey) (*Model, error) {
	if key.fixedLength {
		return key.model.withFixedLength(key.assumed), nil
	}
	return z.modelIn(key.model, z.pools()[key.pool])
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
func tooLarge(least Shape, p Pool) error {
	advice := "raise `nodes` or the size of a node"
	if p.GPUType != "" {
		advice = "a job runs within one `pool`, so enlarge that of " + p.GPUType
	}
	return fmt.Errorf("%w: it needs at least %v, and there are %d nodes of %d GPUs and %d CPUs; %s",
		ErrTooLarge, least, p.Nodes, p.Node.GPUs, p.Node.CPUs, advice)
}

// aloneSpeed returns the speed of a shape on as many nodes as it needs.
func aloneSpeed(m *Model, s Shape, node Resources) float64 {
	return packedSpeed(m, s, Cluster{Nodes: s.Tasks(), Node: node})
}
