package job

// dl2Models are the eight models of DL2 (Peng et al., 2021), with its constants.
var dl2Models = []struct {
	name                     string
	epochs, epochSize, batch float64
	worker                   Resources
	costs                    Costs
}{
	{"resnet-50", 9000, 115, 32, cpuAndGPU, Costs{0.449, 102.2, 91.875, 306.5}},
	{"vgg-16", 28800, 115, 32, cpuAndGPU, Costs{0.535, 553.4, 233.0, 427.75}},
	{"resnext-110", 1500, 390, 128, cpuAndGPU, Costs{0.226, 6.92, 59.5, 63.0}},
	{"inception-bn", 16200, 120, 128, cpuAndGPU, Costs{0.815, 42.1, 145.875, 1082.125}},
	{"seq2seq", 28500, 780, 64, cpuAndGPU, Costs{0.075, 36.5, 120.125, 181.125}},
	{"cnn-text-classification", 13800, 193, 50, cpuOnly, Costs{0.585, 24.0, 60.75, 159.625}},
	{"dssm", 9900, 349, 256, cpuOnly, Costs{0.567, 6.0, 92.125, 65.625}},
	{"wlm", 6900, 165, 160, cpuAndGPU, Costs{0.154, 19.2, 10.375, 22.875}},
}

var dl2Cap = Shape{16, 16}

// ringModels are non-negative least-squares fits to the A100 throughputs that
// ElasticFlow measured on nodes of eight GPUs (Gu et al., 2023). Each is within
// 4% (root mean square) of its measurements.
var ringModels = map[string]RingFormula{
	"bert/128":       {0.0684, 0.210, 0.00657, 0.000443},
	"deepspeech2/64": {0.0645, 0.548, 0, 0},
	"gpt2/256":       {0.0346, 0.211, 0.00112, 0.000383},
	"inception3/128": {0.0459, 0.338, 0.0162, 0.000253},
	"resnet50/64":    {0.0307, 0.110, 0.0117, 0.0000758},
	"resnet50/256":   {0.0301, 0.517, 0.00434, 0.000177},
	"vgg16/128":      {0.0302, 0.348, 0.00276, 0.00000723},
	"vgg16/256":      {0.0331, 0.728, 0.005, 0},
}

// Builtin returns the built-in models: DL2's eight with parameter servers, those
// of them that use GPUs again as NAME-allreduce, and eight all-reduce networks
// named NETWORK/BATCH.
func Builtin() Catalog {
	c := Catalog{}
	for _, d := range dl2Models {
		// A formula counts a worker's batch as one unit of work.
		work, usesGPU := d.epochs*d.epochSize/d.batch, d.worker.GPUs > 0
		c[d.name] = &Model{Name: d.name, Worker: d.worker, PS: cpuOnly, Max: dl2Cap, Curve: PSFormula(d.costs), Work: work, Assumable: usesGPU}
		if name := d.name + "-allreduce"; usesGPU {
			c[name] = &Model{Name: name, Worker: d.worker, Max: Shape{Workers: dl2Cap.Workers}, Curve: AllReduceFormula(d.costs), Work: work}
		}
	}
	for name, f := range ringModels {
		c[name] = &Model{Name: name, Worker: gpuOnly, Max: Shape{Workers: 64}, Curve: f, Assumable: true}
	}
	return c
}

// measuredModel returns the model of a table. One of DL2's keeps its demands and
// its cap, and its work is then counted in samples, as DL2's measurements are.
func measuredModel(name string, t *Table) *Model {
	m := &Model{Name: name, Worker: gpuOnly, Max: t.max, Curve: t, Assumable: true}
	if !m.HasPS() {
		return m
	}
	m.Worker, m.PS = cpuAndGPU, cpuOnly
	for _, d := range dl2Models {
		if d.name == name {
			m.Worker, m.Max, m.Work, m.Assumable = d.worker, dl2Cap, d.epochs*d.epochSize, d.worker.GPUs > 0
		}
	}
	return m
}
