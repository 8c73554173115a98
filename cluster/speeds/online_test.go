package speeds_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// sized returns a job of each of some built-in models, on T4s and A100s.
func sized(batch job.BatchMode, models ...string) []job.Job {
	node := job.Resources{GPUs: 4, CPUs: 8}
	sizer := job.Sizer{
		Sizing: job.DefaultSizing,
		Models: fixture.Must(job.Training{Batch: batch}.Apply(job.BuiltinNetworks())),
		Pools: []job.Pool{
			{GPUType: "t4", Cluster: job.Cluster{Nodes: 4, Node: node}},
			{GPUType: "a100", Cluster: job.Cluster{Nodes: 4, Node: node}},
		},
	}
	var jobs []job.Job
	for _, model := range models {
		jobs = append(jobs, fixture.Must(sizer.Size(&job.Record{Model: model, Request: job.Shape{Workers: 4}})))
	}
	return jobs
}

// A trial is one job with its tracker.
type trial struct {
	speeds.Tracker
	truth []job.Alternative
}

func newTrial(estimator speeds.Online, j job.Job) trial {
	truth := append([]job.Alternative{{Class: j.Class, Curve: j.Curve}}, j.Alternatives...)
	var classes []*job.Class
	for _, pool := range truth {
		classes = append(classes, pool.Class.WithoutSpeeds())
	}
	return trial{Tracker: estimator.Track(classes, nil), truth: truth}
}

// report returns the true report of so many workers, late in training.
func (tr trial) report(option, workers int) *speeds.Report {
	class := tr.truth[option].Class
	placement, _ := class.Model.Pack(nil, job.Shape{Workers: workers}, class.Cluster())
	r := &speeds.Report{Option: option, Placement: placement, Speed: class.Speed(placement.Shape())}
	if curve, ok := tr.truth[option].Curve.(*job.AdaptiveCurve); ok {
		r.Local = curve.Profile.Split(curve.Layout(placement), curve.Profile.MaxBatch).Local
		r.Times = curve.Profile.Times(curve.Layout(placement), float64(r.Local))
		r.Gradient = curve.Network.Gradient(len(curve.Network.Epochs)-1, curve.Profile.MaxBatch)
	}
	return r
}

// misfit returns the root mean square of the logarithm of believed over true speeds, late in training.
func (tr trial) misfit() float64 {
	squares, count := 0.0, 0.0
	for option, believed := range tr.Menu(0) {
		truth := tr.truth[option].Class
		if curve, ok := tr.truth[option].Curve.(*job.AdaptiveCurve); ok {
			truth = curve.Course(truth).Classes[len(curve.Stages)-1]
		}
		for workers := 1; workers <= 16; workers *= 2 {
			off := math.Log(believed.Speed(job.Shape{Workers: workers}) / truth.Speed(job.Shape{Workers: workers}))
			squares += off * off
			count++
		}
	}
	return math.Sqrt(squares / count)
}

var modes = []job.BatchMode{job.FixedBatch, job.AdaptiveBatch}

// storedPrior fits a prior to some jobs, and passes it through its stored form.
func storedPrior(jobs []job.Job) *speeds.Prior {
	var prior speeds.Prior
	fixture.Must(0, json.Unmarshal(fixture.Must(json.Marshal(speeds.FitPrior(jobs))), &prior))
	return &prior
}

func TestEachKindOfPriorKnowsLessThanTheOneBefore(t *testing.T) {
	for _, mode := range modes {
		jobs := sized(mode, "bert/384", "cifar10/4096", "imagenet/3200", "yolov3/64")
		prior := storedPrior(jobs)
		var misfits []float64
		for _, estimator := range []speeds.Online{{Prior: prior}, {Prior: prior, Generic: true}, {}} {
			tr := newTrial(estimator, jobs[0])
			tr.Report(tr.report(1, 1))
			misfits = append(misfits, tr.misfit())
		}
		named, generic, none := misfits[0], misfits[1], misfits[2]
		if !(named <= 0.1 && 2*named <= generic && generic <= none) {
			t.Errorf("%s batch: after one report the misfits are %.2f", mode, misfits)
		}
	}
}

func TestAnUnseenModelIsLearnedFromNoisyReports(t *testing.T) {
	for _, mode := range modes {
		prior := storedPrior(sized(mode, "cifar10/4096", "imagenet/3200", "yolov3/64"))
		tr := newTrial(speeds.Online{Prior: prior, Noise: 0.2}, sized(mode, "bert/384")[0])
		large := job.Shape{Workers: 16}
		tr.Report(tr.report(0, 1))
		before := tr.misfit()
		uncertaintyBefore := tr.Uncertainty(1, large)
		for draw := range uint64(200) {
			r := tr.report(int(draw%2), 1<<(draw%5))
			noise := seed.LogNormal(0.2, draw)
			r.Speed *= noise
			r.Times = goodput.Times{Step: r.Times.Step * noise, Sync: r.Times.Sync * noise}
			tr.Report(r)
		}
		after := tr.misfit()
		uncertaintyAfter := tr.Uncertainty(1, large)
		if !(after <= min(0.25, before/2) && uncertaintyAfter <= uncertaintyBefore/3) {
			t.Errorf("%s batch: the misfit went from %.2f to %.2f, and the uncertainty from %.2f to %.2f",
				mode, before, after, uncertaintyBefore, uncertaintyAfter)
		}
	}
}

func TestDuplicateAndAbsurdReportsChangeNothing(t *testing.T) {
	for _, mode := range modes {
		tr := newTrial(speeds.Online{Noise: 0.1}, sized(mode, "bert/384")[0])
		tr.Report(tr.report(0, 8))
		menu := slices.Clone(tr.Menu(0))
		uncertainty := tr.Uncertainty(0, job.Shape{Workers: 8})
		for _, factor := range []float64{1, 1, 0, -1, 1e4, 1e-4, 1e300, math.Inf(1), math.NaN()} {
			r := tr.report(0, 8)
			r.Speed *= factor
			r.Times = goodput.Times{Step: r.Times.Step * factor, Sync: r.Times.Sync * factor}
			r.Gradient = goodput.Gradient{Sqr: r.Gradient.Sqr * factor, Var: r.Gradient.Var * factor}
			tr.Report(r)
			if !slices.Equal(tr.Menu(0), menu) || tr.Uncertainty(0, job.Shape{Workers: 8}) != uncertainty {
				t.Fatalf("%s batch: a report that is %g times the truth changed the estimate", mode, factor)
			}
		}
	}
}

func TestAJobThatIsNotWhatItsNameSaysIsBelievedTheSecondTime(t *testing.T) {
	jobs := sized(job.FixedBatch, "bert/384")
	tr := newTrial(speeds.Online{Prior: storedPrior(jobs)}, jobs[0])
	truth := jobs[0].Class.Request.Speed
	for _, step := range []struct{ reported, believed float64 }{{0.1, 1}, {0.1, 0.1}, {1, 0.1}, {1, 1}} {
		r := tr.report(0, 4)
		r.Speed *= step.reported
		tr.Report(r)
		fixture.Near(t, "the believed speed", tr.Menu(0)[0].Request.Speed, truth*step.believed, 0.1)
	}
}

func TestLikeJobsShareTheirClasses(t *testing.T) {
	jobs := sized(job.AdaptiveBatch, "bert/384", "bert/384")
	estimator := speeds.Online{Prior: storedPrior(sized(job.AdaptiveBatch, "yolov3/64"))}
	first, second := newTrial(estimator, jobs[0]), newTrial(estimator, jobs[1])
	unrevised := slices.Clone(first.Menu(0))
	first.Report(first.report(0, 4))
	second.Report(second.report(0, 4))
	if !slices.Equal(first.Menu(0), second.Menu(0)) || slices.Equal(first.Menu(0), unrevised) {
		t.Error("two jobs with the same reports have different classes, or their first ones")
	}
}
