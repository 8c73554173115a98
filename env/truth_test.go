package env_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func TestErrorsChangeBeliefsOnly(t *testing.T) {
	c := policytest.NewCase(2)
	want, _ := play(t, c, heuristic.FIFO)
	c.Sizer.LengthError = 0.5
	c.Sizer.SpeedError = 0.3
	for i, j := range c.Jobs {
		c.Jobs[i] = fixture.Must(c.Sizer.Size(j.Record))
	}
	seen := env.New(c.Config).Reset(c.Jobs).Jobs[0]
	truth := c.Jobs[0]
	if seen.Remaining == truth.Duration || seen.Class.Request.Speed == truth.Work/truth.Duration {
		t.Error("the policy sees the truth")
	}
	got, _ := play(t, c, heuristic.FIFO)
	for i := range want {
		fixture.Near(t, "a job's JCT under FIFO", got[i].JCT(), want[i].JCT(), 1e-9)
	}
}

// walk visits every value that can be reached from v, through unexported fields too.
func walk(v reflect.Value, seen map[any]bool, visit func(reflect.Value)) {
	visit(v)
	switch v.Kind() {
	case reflect.Pointer:
		key := [2]any{v.Type(), v.Pointer()}
		if !v.IsNil() && !seen[key] {
			seen[key] = true
			walk(v.Elem(), seen, visit)
		}
	case reflect.Interface:
		if !v.IsNil() {
			walk(v.Elem(), seen, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), seen, visit)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			walk(v.Index(i), seen, visit)
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			walk(entry.Key(), seen, visit)
			walk(entry.Value(), seen, visit)
		}
	default:
	}
}

// scribble overwrites every number that a program can set, starting from a pointer.
func scribble(root any) {
	walk(reflect.ValueOf(root), map[any]bool{}, func(v reflect.Value) {
		switch {
		case !v.CanSet():
		case v.CanFloat():
			v.SetFloat(1e9)
		case v.CanInt():
			v.SetInt(77)
		}
	})
}

func TestPoliciesCannotWriteToTheTruth(t *testing.T) {
	for number := range uint64(12) {
		c := policytest.NewCase(number)
		requests := map[string]job.Shape{}
		for _, j := range c.Jobs {
			requests[j.Record.ID] = j.Class.Request.Shape
		}
		honest := func(obs *env.Observation, plan *env.Plan) {
			for _, j := range obs.Jobs {
				plan.Grant(j, requests[j.ID])
			}
		}
		want, _ := play(t, c, honest)
		got, _ := play(t, c, func(obs *env.Observation, plan *env.Plan) {
			scribble(obs)
			honest(obs, plan)
			scribble(obs)
			slices.Reverse(obs.Jobs)
			obs.Jobs = nil
		})
		if !slices.Equal(got, want) {
			t.Errorf("case %d: writing to the observation changed the results", number)
		}
		if again, _ := play(t, c, honest); !slices.Equal(again, want) {
			t.Errorf("case %d: writing to the observation changed the next policy's results", number)
		}
	}
}

func TestPoliciesCannotReachUnknownLengths(t *testing.T) {
	config := small
	config.Lengths = env.Unknown
	c := newCase(config, record(0, 12345.678, 2), record(0, 87654.321, 4), record(9e5, 55555.555, 1))
	secrets := map[float64]bool{c.Jobs[2].Submit: true}
	for _, j := range c.Jobs {
		secrets[j.Work] = true
		secrets[j.Duration] = true
	}
	e := env.New(c.Config)
	obs := e.Reset(c.Jobs)
	heuristic.FIFO(obs, e.Plan())
	fixture.Must(e.Step())

	visited := 0
	for _, root := range []any{obs, e.Plan()} {
		walk(reflect.ValueOf(root), map[any]bool{}, func(v reflect.Value) {
			visited++
			if v.CanFloat() && secrets[v.Float()] {
				t.Errorf("a policy can reach the number %g", v.Float())
			}
		})
	}
	if visited < 1000 {
		t.Errorf("the search looked at only %d values", visited)
	}
}

func TestPoliciesDoNotSeeTheWorkOfAModel(t *testing.T) {
	c := newCase(small, job.Record{ID: "a", Model: "vgg-16"})
	if c.Jobs[0].Class.Model.Work == 0 {
		t.Fatal("the model has no work of its own")
	}
	if seen := env.New(c.Config).Reset(c.Jobs).Jobs[0].Class.Model.Work; seen != 0 {
		t.Errorf("the policy sees that the job's work is %g", seen)
	}
}

// linear is the curve of a job whose workers each add the same speed.
type linear float64

func (l linear) Speed(p job.Placement) float64 {
	return l.Ceiling(p.Shape(), 0)
}

func (l linear) Ceiling(s job.Shape, _ int) float64 {
	return float64(l) * float64(s.Workers)
}

// classOf returns the class of a job that asks for two workers and may have one to four.
func classOf(curve job.Curve, pool int) *job.Class {
	most := job.Shape{Workers: 4}
	model := &job.Model{Worker: job.Resources{GPUs: 1}, Max: most, Curve: curve}
	class := job.NewClass(model, model.Min(), most, job.Shape{Workers: 2}, small.Cluster())
	class.Pool = pool
	return class
}

// jobOf returns a job that has so much work, and the same curve in truth as in belief.
func jobOf(curve job.Curve, work float64) job.Job {
	return job.Job{Record: &job.Record{}, Class: classOf(curve, 0), Curve: curve, Work: work}
}

// A speedLearner believes that a job is as fast for each worker as it was last measured to be.
type speedLearner struct {
	cluster.Estimator
	revised map[cluster.Handle]*job.Class
}

func (l speedLearner) Measured(h cluster.Handle, c job.Configuration, _ job.Placement, speed float64) {
	l.revised[h] = classOf(linear(speed/float64(c.Shape.Workers)), c.Pool)
}

func (l speedLearner) Estimate(h cluster.Handle, done float64, b *cluster.Belief) {
	l.Estimator.Estimate(h, done, b)
	if class := l.revised[h]; class != nil {
		b.Classes = []*job.Class{class}
		delete(l.revised, h)
	}
}

func TestAnEstimatorRevisesTheMenu(t *testing.T) {
	c := policytest.Case{Config: small, Jobs: []job.Job{jobOf(linear(1), 12_000)}}
	c.Jobs[0].Curve = linear(3)
	c.Config.Estimator = func(builtin cluster.Estimator) cluster.Estimator {
		return speedLearner{Estimator: builtin, revised: map[cluster.Handle]*job.Class{}}
	}
	var peaks []float64
	var versions []int
	results, _ := play(t, c, func(obs *env.Observation, plan *env.Plan) {
		peaks = append(peaks, obs.Jobs[0].Class.Peak().Speed)
		versions = append(versions, obs.Jobs[0].Menu.Version)
		heuristic.FIFO(obs, plan)
	})
	if !slices.Equal(peaks, []float64{4, 12, 12, 12}) || !slices.Equal(versions, []int{1, 2, 2, 2}) {
		t.Errorf("the policy saw the peak speeds %v in the versions %v", peaks, versions)
	}
	fixture.Near(t, "the JCT at the true speed", results[0].JCT(), 30+12_000/6, 1e-9)
}

// halfSpeed is a curve of a type that cannot be compared, and is slower than another from 2 workers on.
type halfSpeed struct {
	job.Curve
	_ []int
}

func (h halfSpeed) Speed(p job.Placement) float64 {
	if p.Shape().Workers < 2 {
		return h.Curve.Speed(p)
	}
	return h.Curve.Speed(p) / 2
}

func TestAJobRunsAtItsOwnCurveWhateverItsClassSays(t *testing.T) {
	c := newCase(small, record(0, 1000, 2))
	c.Jobs[0].Curve = halfSpeed{Curve: c.Jobs[0].Curve}
	results, _ := play(t, c, heuristic.FIFO)
	fixture.Near(t, "the JCT", results[0].JCT(), 30+2000, 1e-10)
}
