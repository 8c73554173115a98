package speeds

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// FitPrior learns a prior from the jobs of some episodes. Each model counts once in the means.
func FitPrior(episodes ...[]job.Job) *Prior {
	l := learner{
		prior:  &Prior{Networks: map[string]*NetworkPrior{}, Models: map[string]map[string]*Surface{}},
		probed: map[modelKey]bool{},
		means:  map[meanKey]*mean{},
	}
	for _, jobs := range episodes {
		for i := range jobs {
			l.add(&jobs[i])
		}
	}
	l.setMeans()
	return l.prior
}

// A learner gathers a prior.
type learner struct {
	prior  *Prior
	probed map[modelKey]bool
	means  map[meanKey]*mean
}

// A modelKey identifies a model as jobs use it. A job whose model is only assumed teaches nothing about a name.
type modelKey struct {
	name    string
	assumed bool
	pools   int
}

// A meanKey says what is averaged, and on which type of GPU.
type meanKey struct {
	kind    meanKind
	gpuType string
}

type meanKind int

const (
	meanCosts meanKind = iota
	meanOutlook
	meanAllReduce
	meanPS
)

// A mean is the running mean of some lists of numbers.
type mean struct {
	values []float64
	count  float64
}

func (l *learner) average(kind meanKind, gpuType string, values []float64) {
	key := meanKey{kind: kind, gpuType: gpuType}
	if l.means[key] == nil {
		l.means[key] = &mean{values: make([]float64, len(values))}
	}
	m := l.means[key]
	m.count++
	for i, value := range values {
		m.values[i] += (value - m.values[i]) / m.count
	}
}

// add learns from a job, unless a like one came before.
func (l *learner) add(j *job.Job) {
	if j.Class == nil {
		return // The job was never sized, and tells only of its length.
	}
	m := j.Class.Model
	key := modelKey{name: m.Name, assumed: j.Class.Assumed, pools: len(j.Alternatives)}
	if m.Adaptive() {
		key.name = job.NetworkOf(m.Name)
	}
	if l.probed[key] || m.WorkersPerPod() > 1 {
		return
	}
	l.probed[key] = true
	pools := j.InEachPool()
	if m.Adaptive() {
		l.addNetwork(key, pools)
	} else {
		l.addModel(key, pools)
	}
}

// addModel learns from a model whose batch size is fixed.
func (l *learner) addModel(key modelKey, pools []job.Alternative) {
	var surfaces []*Surface
	unit := 0.0
	for _, pool := range pools {
		s := probeSurface(pool.Class, pool.Curve)
		if !(math.Abs(floats.Sum(s.Packed)) < math.MaxFloat64) {
			return // Some shape of the model does not run.
		}
		surfaces = append(surfaces, s)
		unit += s.Packed[0] / float64(len(pools))
	}
	kind := meanAllReduce
	if pools[0].Class.Model.HasPS() {
		kind = meanPS
	}
	for i, s := range surfaces {
		gpuType := pools[i].Class.GPUType
		relative := slices.Clone(s.Packed)
		floats.AddConst(-unit, relative)
		l.average(kind, gpuType, append(relative, s.Spread))
		if key.assumed {
			continue
		}
		if l.prior.Models[key.name] == nil {
			l.prior.Models[key.name] = map[string]*Surface{}
		}
		l.prior.Models[key.name][gpuType] = &Surface{Packed: shortened(s.Packed), Spread: short(s.Spread)}
	}
}

// addNetwork learns from an adaptive model.
func (l *learner) addNetwork(key modelKey, pools []job.Alternative) {
	var classes []*job.Class
	var curves []*job.AdaptiveCurve
	unit := 0.0
	for _, pool := range pools {
		curve, ok := pool.Curve.(*job.AdaptiveCurve)
		if !ok {
			return
		}
		classes = append(classes, pool.Class)
		curves = append(curves, curve)
		unit += probeCosts(curve.Profile).Work / float64(len(pools))
	}
	outlook := probeOutlook(curves[0])
	l.average(meanOutlook, "", append(slices.Clone(outlook.Ahead), outlook.First))
	if l.prior.Networks[key.name] == nil && !key.assumed {
		l.prior.Networks[key.name] = &NetworkPrior{Tables: map[string]*goodput.Table{}, Outlook: outlook}
	}
	syncUnit := unit + math.Log(referenceBatch(classes))
	for i, curve := range curves {
		c := probeCosts(curve.Profile)
		gpuType := classes[i].GPUType
		relative := []float64{c.Work - unit, c.Constant, c.OnOneNode - syncUnit, c.OnNodes - syncUnit}
		l.average(meanCosts, gpuType, relative)
		if table, err := probeTable(curve.Profile); err == nil && !key.assumed {
			l.prior.Networks[key.name].Tables[gpuType] = table
		}
	}
}

// setMeans stores the means in the prior.
func (l *learner) setMeans() {
	p := l.prior
	p.AnyNetwork = map[string]Costs{}
	p.AnyAllReduce = map[string]*Surface{}
	p.AnyPS = map[string]*Surface{}
	for key, m := range l.means {
		values := shortened(m.values)
		last := len(values) - 1
		switch key.kind {
		case meanCosts:
			costs := Costs{Work: values[0], Constant: values[1], OnOneNode: values[2], OnNodes: values[3]}
			p.AnyNetwork[key.gpuType] = costs
		case meanOutlook:
			p.Outlook = &Outlook{Ahead: values[:last], First: values[last]}
		case meanAllReduce, meanPS:
			(*p.anyModel(key.kind == meanPS))[key.gpuType] = &Surface{Packed: values[:last], Spread: values[last]}
		}
	}
}

// short rounds a number to four digits, which keeps a stored prior small.
func short(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 4, 64), 64)
	return rounded
}

func shortened(values []float64) []float64 {
	rounded := make([]float64, len(values))
	for i, value := range values {
		rounded[i] = short(value)
	}
	return rounded
}
