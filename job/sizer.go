package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/seed"
)

// Sizing says which shapes jobs may take and what is assumed of their speeds.
type Sizing struct {
	ElasticRange float64 `yaml:"elastic-range" help:"a job with an assumed curve may shrink or grow by this factor; 1 is rigid"`
	ElasticShare float64 `yaml:"elastic-share" help:"share of jobs that are elastic; the others run only at their request"`
	Curves       string  `yaml:"curves" help:"curves to assume for jobs with no model" choices:"mixed|poor|good"`
	LengthError  float64 `yaml:"length-error" help:"relative error of the lengths that policies see, such as 0.2"`
	SpeedError   float64 `yaml:"speed-error" help:"relative error of the speeds that policies see, such as 0.2"`
	WorkloadSeed uint64  `yaml:"workload-seed" help:"seed of generated jobs, assumed curves and errors"`
}

// DefaultSizing makes every job elastic and its speeds known.
var DefaultSizing = Sizing{ElasticRange: 4, ElasticShare: 1, Curves: "mixed"}

// MaxTasks is the most workers, and the most PS, that one job may have.
const MaxTasks = 16384

// ErrTooLarge is wrapped by the error for a job that the cluster cannot hold.
var ErrTooLarge = errors.New("the cluster is too small")

// A Sizer makes jobs from records. It is not safe for concurrent use.
type Sizer struct {
	Sizing
	Models  Catalog
	Cluster Cluster

	real       bool // See [Sizer.ForRealJobs].
	kinds      map[kindKey]kind
	candidates map[Shape][]*Model
}

type kindKey struct {
	model                  *Model
	request                Shape
	minGPUs, maxGPUs       int32
	podSize, fewestWorkers int32
	assumed, rigid         bool
}

// kind is a class with the true speeds that turn durations and work into each other.
type kind struct {
	class                 *Class
	curve                 Curve
	askedSpeed, usedSpeed float64 // at the trace's request, and at the class's
}

// ForRealJobs returns a sizer without the settings that only shape a simulation.
// It makes no job rigid and gives no speed or length an error. Nothing depends on
// a job's id: a job with no model gets the middle one of the curves that could be assumed.
func (z *Sizer) ForRealJobs() Sizer {
	sizing := Sizing{ElasticRange: z.ElasticRange, ElasticShare: 1, Curves: z.Curves}
	return Sizer{Sizing: sizing, Models: z.Models, Cluster: z.Cluster, real: true}
}

// HasPS reports whether a job of a model, which may be empty, trains with parameter servers.
func (z *Sizer) HasPS(model string, request Shape) bool {
	m, err := z.Models.Find(model)
	return request.PS > 0 || err == nil && m.HasPS()
}

// ErrNoRequest is the error for a job of which neither the model nor the size is known.
var ErrNoRequest = errors.New("it has neither a model nor a request; give the number of GPUs that it asked for")

// Size returns the job of a record, submitted at the record's own time.
func (z *Sizer) Size(r *Record) (Job, error) {
	if z.kinds == nil {
		z.kinds, z.candidates = map[kindKey]kind{}, map[Shape][]*Model{}
	}
	if max(r.Request.Workers, r.Request.PS, int(r.MinGPUs), int(r.MaxGPUs)) > MaxTasks {
		return Job{}, fmt.Errorf("its size is past Allot's limit of %d workers or PS a job", MaxTasks)
	}
	if r.Model == "" && r.Request.Workers == 0 {
		return Job{}, ErrNoRequest
	}
	key := kindKey{request: r.Request, minGPUs: r.MinGPUs, maxGPUs: r.MaxGPUs, podSize: r.PodSize, fewestWorkers: r.FewestWorkers, assumed: r.Model == ""}
	id := seed.Mix(z.WorkloadSeed, seed.Text(r.ID))
	key.rigid = seed.Uniform(id, 1) >= z.ElasticShare
	var err error
	if key.assumed {
		key.model, err = z.assume(r.Request, id)
	} else {
		key.model, err = z.Models.Find(r.Model)
	}
	if err != nil {
		return Job{}, err
	}
	k, ok := z.kinds[key]
	if !ok {
		if k, err = z.newKind(key); err != nil {
			return Job{}, err
		}
		z.kinds[key] = k
	}
	work := cmp.Or(r.Work, r.Duration*k.askedSpeed, key.model.Work)
	return Job{
		Record: r, Class: k.class, Curve: k.curve, Submit: r.Submit,
		Work: work, Duration: work / k.usedSpeed, Misjudged: seed.LogNormal(z.LengthError, id, 3) - 1,
	}, nil
}

func (z *Sizer) newKind(key kindKey) (kind, error) {
	m := key.model
	request := key.request
	switch {
	case request.PS > 0 && !m.HasPS():
		return kind{}, fmt.Errorf("it asks for PS, but %s is an all-reduce model; set ps to 0", m.Name)
	case request.Workers > 0 && request.PS == 0 && m.HasPS():
		request.PS = min(request.Workers, m.Max.PS)
	}
	least, most := z.limits(key, request)
	least.Workers = max(least.Workers, int(key.fewestWorkers))
	if size := int(key.podSize); size > 1 {
		var err error
		m = m.inPods(size)
		if request, err = m.ToPods(request); err != nil {
			return kind{}, fmt.Errorf("its request: %w", err)
		}
		least.Workers = (least.Workers + size - 1) / size
		most.Workers /= size
	}
	if !most.Holds(least) {
		return kind{}, fmt.Errorf("it needs at least %v but may have at most %v; correct min_gpus or max_gpus", m.FromPods(least), m.FromPods(most))
	}
	class := NewClass(z.believed(m), least, most, request, z.Cluster)
	if class == nil {
		return kind{}, fmt.Errorf("%w: it needs at least %v, and there are %d nodes of %d GPUs and %d CPUs; raise `nodes` or the size of a node",
			ErrTooLarge, m.FromPods(least), z.Cluster.Nodes, z.Cluster.Node.GPUs, z.Cluster.Node.CPUs)
	}
	used := class.Request.Shape
	if key.rigid {
		class = NewClass(class.Model, used, used, used, z.Cluster)
	}
	class.Assumed, class.Perturbed = key.assumed, class.Model != m
	return kind{class, m.Curve, z.aloneSpeed(m, cmp.Or(request, used)), z.aloneSpeed(m, used)}, nil
}

// limits returns the least and the most that a job may be given.
func (z *Sizer) limits(key kindKey, request Shape) (least, most Shape) {
	m := key.model
	least, most = m.Min(), m.Max
	switch {
	case request == Shape{}:
	case key.rigid:
		return request, request
	case key.assumed:
		shrunk := func(n int) int { return int(math.Ceil(float64(n) / z.ElasticRange)) }
		grown := func(n, limit int) int { return max(n, int(min(float64(n)*z.ElasticRange, float64(limit)))) }
		least = Shape{shrunk(request.Workers), shrunk(request.PS)}
		most = Shape{grown(request.Workers, m.Max.Workers), grown(request.PS, m.Max.PS)}
	}
	if key.minGPUs > 0 {
		least.Workers, most.Workers = int(key.minGPUs), max(most.Workers, int(key.minGPUs))
	}
	if key.maxGPUs > 0 {
		most.Workers = int(key.maxGPUs)
		if key.minGPUs == 0 {
			least.Workers = min(least.Workers, most.Workers)
		}
	}
	return least, most
}

// aloneSpeed returns the speed of a shape on as many nodes as it needs.
func (z *Sizer) aloneSpeed(m *Model, s Shape) float64 {
	return packedSpeed(m, s, Cluster{s.Tasks(), z.Cluster.Node})
}

// assume draws a model for a job that names none.
func (z *Sizer) assume(request Shape, id uint64) (*Model, error) {
	models, ok := z.candidates[request]
	if !ok {
		models = z.findCandidates(request)
		z.candidates[request] = models
	}
	if len(models) == 0 {
		return nil, errors.New("it names no model, and `speeds` has none of its kind (on GPUs, with PS if it asks for any) to assume")
	}
	if z.real {
		return models[len(models)/2], nil
	}
	return models[seed.Mix(id, 2)%uint64(len(models))], nil
}

// findCandidates returns the models that are still half efficient at a request,
// or else the one that scales best.
func (z *Sizer) findCandidates(request Shape) []*Model {
	var ps, allReduce []*Model
	for _, name := range z.Models.Names() {
		if m := z.Models[name]; m.Assumable && m.HasPS() {
			ps = append(ps, m)
		} else if m.Assumable {
			allReduce = append(allReduce, m)
		}
	}
	models := allReduce
	if request.PS > 0 || len(models) == 0 && !z.real { // A real job is never given PS that it did not ask for.
		models = ps
	}
	if len(models) == 0 {
		return nil
	}
	efficiency := func(m *Model, workers int) float64 {
		at := func(n int) float64 { return z.aloneSpeed(m, Shape{n, min(n, m.Max.PS)}) }
		return at(workers) / at(1) / float64(workers)
	}
	workers := max(request.Workers, 1)
	best := slices.MaxFunc(models, func(a, b *Model) int { return cmp.Compare(efficiency(a, workers), efficiency(b, workers)) })
	models = slices.DeleteFunc(models, func(m *Model) bool { return m != best && efficiency(m, workers) < 0.5 })
	mixed := z.Curves != "poor" && z.Curves != "good"
	if mixed && !z.real {
		return models
	}
	slices.SortStableFunc(models, func(a, b *Model) int { return cmp.Compare(efficiency(a, 4*workers), efficiency(b, 4*workers)) })
	if mixed {
		return models
	}
	if z.Curves == "good" {
		slices.Reverse(models)
	}
	return models[:(len(models)+2)/3]
}

// believed returns the model as policies see it.
func (z *Sizer) believed(m *Model) *Model {
	if z.SpeedError == 0 {
		return m
	}
	seen := *m
	seen.Curve = noisyCurve{m.Curve, z.SpeedError, seed.Mix(z.WorkloadSeed, seed.Text(m.Name))}
	return &seen
}

// noisyCurve is off by a fixed random factor at each shape.
type noisyCurve struct {
	truth Curve
	sigma float64
	key   uint64
}

func (n noisyCurve) factor(s Shape) float64 {
	return seed.LogNormal(n.sigma, n.key, uint64(s.Workers), uint64(s.PS))
}

func (n noisyCurve) Speed(p Placement) float64 { return n.truth.Speed(p) * n.factor(p.Shape()) }

func (n noisyCurve) Ceiling(s Shape, perNode int) float64 {
	return n.truth.Ceiling(s, perNode) * n.factor(s)
}
