package job

// A dl2Model is one of the models of DL2 (Peng et al., 2021), with DL2's constants.
type dl2Model struct {
	name string

	// A job trains for some epochs of epochSize samples, in batches of batch samples a worker.
	epochs, epochSize, batch float64

	worker Resources
	costs  Costs
}

func (d dl2Model) usesGPU() bool { return d.worker.GPUs > 0 }

// samples returns the work of a job, counted in samples.
func (d dl2Model) samples() float64 { return d.epochs * d.epochSize }

var dl2Models = []dl2Model{
	{
		name: "resnet-50", epochs: 9000, epochSize: 115, batch: 32, worker: cpuAndGPU,
		costs: Costs{Compute: 0.449, Size: 102.2, InterNode: 91.875, IntraNode: 306.5},
	},
	{
		name: "vgg-16", epochs: 28800, epochSize: 115, batch: 32, worker: cpuAndGPU,
		costs: Costs{Compute: 0.535, Size: 553.4, InterNode: 233.0, IntraNode: 427.75},
	},
	{
		name: "resnext-110", epochs: 1500, epochSize: 390, batch: 128, worker: cpuAndGPU,
		costs: Costs{Compute: 0.226, Size: 6.92, InterNode: 59.5, IntraNode: 63.0},
	},
	{
		name: "inception-bn", epochs: 16200, epochSize: 120, batch: 128, worker: cpuAndGPU,
		costs: Costs{Compute: 0.815, Size: 42.1, InterNode: 145.875, IntraNode: 1082.125},
	},
	{
		name: "seq2seq", epochs: 28500, epochSize: 780, batch: 64, worker: cpuAndGPU,
		costs: Costs{Compute: 0.075, Size: 36.5, InterNode: 120.125, IntraNode: 181.125},
	},
	{
		name: "cnn-text-classification", epochs: 13800, epochSize: 193, batch: 50, worker: cpuOnly,
		costs: Costs{Compute: 0.585, Size: 24.0, InterNode: 60.75, IntraNode: 159.625},
	},
	{
		name: "dssm", epochs: 9900, epochSize: 349, batch: 256, worker: cpuOnly,
		costs: Costs{Compute: 0.567, Size: 6.0, InterNode: 92.125, IntraNode: 65.625},
	},
	{
		name: "wlm", epochs: 6900, epochSize: 165, batch: 160, worker: cpuAndGPU,
		costs: Costs{Compute: 0.154, Size: 19.2, InterNode: 10.375, IntraNode: 22.875},
	},
}

// dl2Cap is the largest shape that DL2 gives a job.
var dl2Cap = Shape{Workers: 16, PS: 16}

// ringModels are non-negative least-squares fits to the A100 throughputs that
// ElasticFlow measured on nodes of eight GPUs (Gu et al., 2023). Each fit is within
// 4% (root mean square) of its measurements.
var ringModels = map[string]RingFormula{
	"bert/128":       {Serial: 0.0684, Parallel: 0.210, Remote: 0.00657, PerWorker: 0.000443},
	"deepspeech2/64": {Serial: 0.0645, Parallel: 0.548},
	"gpt2/256":       {Serial: 0.0346, Parallel: 0.211, Remote: 0.00112, PerWorker: 0.000383},
	"inception3/128": {Serial: 0.0459, Parallel: 0.338, Remote: 0.0162, PerWorker: 0.000253},
	"resnet50/64":    {Serial: 0.0307, Parallel: 0.110, Remote: 0.0117, PerWorker: 0.0000758},
	"resnet50/256":   {Serial: 0.0301, Parallel: 0.517, Remote: 0.00434, PerWorker: 0.000177},
	"vgg16/128":      {Serial: 0.0302, Parallel: 0.348, Remote: 0.00276, PerWorker: 0.00000723},
	"vgg16/256":      {Serial: 0.0331, Parallel: 0.728, Remote: 0.005},
}

// ringCap is the largest shape of the ring models.
var ringCap = Shape{Workers: 64}

// Builtin returns the built-in models, of which there are three groups:
//
//   - DL2's eight models, which train with parameter servers;
//   - the six of DL2's models that use GPUs, trained by all-reduce and named NAME-allreduce;
//   - eight all-reduce models fitted to ElasticFlow's measurements, named NETWORK/BATCH.
func Builtin() Catalog {
	c := Catalog{}
	for _, d := range dl2Models {
		// DL2's formulas count one worker's batch as one unit of work.
		work := d.samples() / d.batch
		c.add(&Model{
			Name:      d.name,
			Worker:    d.worker,
			PS:        cpuOnly,
			Max:       dl2Cap,
			Curve:     PSFormula(d.costs),
			Work:      work,
			Assumable: d.usesGPU(),
		})
		if d.usesGPU() {
			c.add(&Model{
				Name:   d.name + "-allreduce",
				Worker: d.worker,
				Max:    Shape{Workers: dl2Cap.Workers},
				Curve:  AllReduceFormula(d.costs),
				Work:   work,
			})
		}
	}
	for name, formula := range ringModels {
		c.add(&Model{Name: name, Worker: gpuOnly, Max: ringCap, Curve: formula, Assumable: true})
	}
	return c
}

// findDL2Model returns DL2's model of a name, and reports whether there is one.
func findDL2Model(name string) (dl2Model, bool) {
	for _, d := range dl2Models {
		if d.name == name {
			return d, true
		}
	}
	return dl2Model{}, false
}

// measuredModel returns the model whose speeds are in a table. A model with PS that has
// the name of one of DL2's keeps DL2's demands and cap. Its work is then counted in
// samples, as DL2's measurements are.
func measuredModel(name string, t *Table) *Model {
	m := &Model{Name: name, Worker: gpuOnly, Max: t.max, Curve: t, Assumable: true}
	if !m.HasPS() {
		return m
	}
	m.Worker = cpuAndGPU
	m.PS = cpuOnly
	if d, ok := findDL2Model(name); ok {
		m.Worker = d.worker
		m.Max = dl2Cap
		m.Work = d.samples()
		m.Assumable = d.usesGPU()
	}
	return m
}
