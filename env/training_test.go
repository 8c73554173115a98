package env_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
	"github.com/allot-sched/allot/traces"
)

var adaptive = job.Training{Batch: job.AdaptiveBatch}

// mixedCase returns some jobs of the built-in networks on two types of GPU.
func mixedCase(training job.Training, records ...job.Record) policytest.Case {
	c := env.Config{Slot: 60, Restart: 30, Hold: 1, CPUsPerNode: 8, Lengths: env.Known, Pools: []env.Pool{
		{GPUType: "t4", Cluster: job.Cluster{Nodes: 4, Node: job.Resources{GPUs: 4}}},
		{GPUType: "a100", Cluster: job.Cluster{Nodes: 1, Node: job.Resources{GPUs: 8}}},
	}}
	models := fixture.Must(training.Apply(job.BuiltinNetworks()))
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: models, Pools: c.AllPools(), Cluster: c.Cluster()}
	trace := traces.Trace{Records: records}
	return policytest.Case{Config: c, Sizer: sizer, Jobs: fixture.Must(trace.Episode(&sizer)).Jobs}
}

func network(model string, gpus int) job.Record {
	return job.Record{ID: fmt.Sprint(model, "-", gpus), Model: model, Request: job.Shape{Workers: gpus}}
}

// atRequest gives every job its request in its preferred pool, at a batch size or else at the best one.
func atRequest(batch int) func(*env.Observation, *env.Plan) {
	return func(obs *env.Observation, plan *env.Plan) {
		for _, j := range obs.Jobs {
			plan.GrantConfiguration(j, job.Configuration{Shape: j.Class.Request.Shape, Pool: j.Pool, Batch: batch})
		}
	}
}

func TestAnAdaptiveJobAloneTakesItsDuration(t *testing.T) {
	training := adaptive
	training.Restarts = []job.ModelRestart{{Model: "cifar10", Time: 75}}
	for _, hold := range []int{1, 7} {
		c := mixedCase(training, network("cifar10/4096", 4))
		c.Config.Hold = hold
		results, allocations := play(t, c, func(obs *env.Observation, plan *env.Plan) {
			j := obs.Jobs[0]
			fixture.Near(t, "the job's restart time", j.Restart, 75, 0)
			fixture.Near(t, "the remaining work", j.Remaining, c.Jobs[0].Duration-max(obs.Now-75, 0), 1e-6)
			atRequest(0)(obs, plan)
		})
		fixture.Near(t, "the JCT", results[0].JCT(), 75+c.Jobs[0].Duration, 1e-9)
		first, last := allocations[0].Batch, allocations[len(allocations)-1].Batch
		if last < 2*first || results[0].Restarts != 0 {
			t.Errorf("the batch went from %d to %d, with %d restarts", first, last, results[0].Restarts)
		}
	}
}

func TestAGrantedBatchRunsAsAFixedOneDoes(t *testing.T) {
	fixed, _ := play(t, mixedCase(job.Training{}, network("cifar10/4096", 4)), atRequest(0))
	granted, _ := play(t, mixedCase(adaptive, network("cifar10/4096", 4)), atRequest(4096))
	best, _ := play(t, mixedCase(adaptive, network("cifar10/4096", 4)), atRequest(0))
	fixture.Near(t, "the JCT at a granted batch", granted[0].JCT(), fixed[0].JCT(), 1e-9)
	if best[0].JCT() > 0.97*fixed[0].JCT() {
		t.Errorf("the best batches take %g seconds, and a fixed one %g", best[0].JCT(), fixed[0].JCT())
	}
}

func TestNoEpochIsFasterThanTheCeiling(t *testing.T) {
	for _, model := range []string{"cifar10/128", "yolov3/64"} {
		for _, gpus := range []int{1, 3, 8} {
			j := mixedCase(adaptive, network(model, gpus)).Jobs[0]
			fastest := slices.Max(j.Curve.(*job.AdaptiveCurve).Course(j.Class).Speeds)
			ceiling := j.Curve.Ceiling(j.Class.Request.Shape, 8)
			if ceiling < fastest*(1-1e-12) || ceiling > 1.1*fastest {
				t.Errorf("%s on %d GPUs reaches %g, and its ceiling is %g", model, gpus, fastest, ceiling)
			}
		}
	}
}

func TestOnlineEstimatesApproachTheTruth(t *testing.T) {
	for _, training := range []job.Training{{}, adaptive} {
		c := mixedCase(training, network("imagenet/3200", 8))
		c.Config.Estimates = cluster.OnlineEstimates
		c.Config.ReportNoise = 0.1
		var seen []env.Job
		var otherPool float64
		results, _ := play(t, c, func(obs *env.Observation, plan *env.Plan) {
			seen = append(seen, *obs.Jobs[0])
			otherPool = obs.Jobs[0].UncertaintyAt(0, job.Shape{Workers: 8})
			atRequest(0)(obs, plan)
		})
		first, last := seen[0], seen[len(seen)-1]
		truth := c.Jobs[0].Class.Request.Speed
		if curve, ok := c.Jobs[0].Curve.(*job.AdaptiveCurve); ok {
			speeds := curve.Course(c.Jobs[0].Class).Speeds
			truth = speeds[len(speeds)-1]
		}
		fixture.Near(t, "the last estimate", last.Held.Speed, truth, 0.15)
		fixture.Near(t, "the JCT", results[0].JCT(), c.Jobs[0].Duration, 0.05)
		if math.Abs(math.Log(first.Class.Request.Speed/truth)) < 0.3 {
			t.Errorf("the first guess is %g, which is all but the true %g", first.Class.Request.Speed, truth)
		}
		if first.Uncertainty < 1 || last.Uncertainty > 0.15 || otherPool < 2*last.Uncertainty {
			t.Errorf("the uncertainty went from %g to %g, and is %g elsewhere",
				first.Uncertainty, last.Uncertainty, otherPool)
		}
		if last.Menu.Version > len(seen)/5 {
			t.Errorf("the menu was revised %d times in %d rounds", last.Menu.Version, len(seen))
		}
	}
}

func TestOnlinePoliciesCannotReachTrueSpeeds(t *testing.T) {
	for _, training := range []job.Training{{}, adaptive} {
		c := mixedCase(training, network("bert/384", 4))
		c.Config.Estimates = cluster.OnlineEstimates
		c.Config.Lengths = env.Unknown
		truth := c.Jobs[0]
		e := env.New(c.Config)
		obs := e.Reset(c.Jobs)
		walk(reflect.ValueOf(obs), map[any]bool{}, func(v reflect.Value) {
			if v.CanFloat() && (v.Float() == truth.Class.Request.Speed || v.Float() == truth.Work) {
				t.Errorf("a policy can reach the number %g", v.Float())
			}
			if v.Type() == reflect.TypeOf(truth.Curve) {
				t.Errorf("a policy can reach a %v", v.Type())
			}
		})
	}
}

func TestOnlineEstimatesRepeatAndFinishEveryKindOfJob(t *testing.T) {
	for number := range uint64(20) {
		c := policytest.NewCase(number)
		c.Config.Estimates = cluster.OnlineEstimates
		c.Config.ReportNoise = float64(number % 3)
		if number%2 == 0 {
			c.Config.Prior = cluster.FitPrior(c.Jobs[:len(c.Jobs)/2])
		}
		tuned := fixture.Must(heuristic.Find(heuristic.Tuned))
		first, _ := play(t, c, tuned.New(nil, 0).Decide)
		second, _ := play(t, c, tuned.New(nil, 0).Decide)
		if !slices.Equal(first, second) || slices.ContainsFunc(first, func(r env.Result) bool { return !r.Finished }) {
			t.Errorf("case %d: the results differ, or a job did not finish", number)
		}
	}
}

// TestSoloRunsMatchSia runs each job of Sia's reference file, both at a fixed batch size and as an adaptive job.
func TestSoloRunsMatchSia(t *testing.T) {
	paths := []string{fixture.Data(t, "pollux/traces"), fixture.Data(t, "sia/traces")}
	measured, _, err := job.ReadAllSpeeds(paths, job.SpeedOptions{})
	fixture.Check(t, err)
	measured = fixture.Must(job.DecodeSpeeds(fixture.Must(job.EncodeSpeeds(measured))))
	rows := func(path string) [][]string {
		return fixture.Must(csv.NewReader(strings.NewReader(fixture.Read(t, fixture.Data(t, path)))).ReadAll())[1:]
	}
	number := func(text string) float64 { return fixture.Must(strconv.ParseFloat(text, 64)) }
	var training job.Training
	for _, row := range rows("sia/applications.csv") {
		training.Slowdowns = append(training.Slowdowns, job.ModelSlowdown{Model: row[0], Factor: number(row[4])})
		restart := job.ModelRestart{Model: row[0], Time: job.Seconds(number(row[5]))}
		training.Restarts = append(training.Restarts, restart)
	}
	for _, training.Batch = range []job.BatchMode{job.FixedBatch, job.AdaptiveBatch} {
		models := fixture.Must(training.Apply(measured))
		for _, row := range rows("sia/reference/solo.csv") {
			nodes, perNode, batch := len(row[2]), int(row[2][0]-'0'), int(number(row[3]))
			node := job.Resources{GPUs: perNode, CPUs: 8}
			pool := env.Pool{GPUType: row[1], Cluster: job.Cluster{Nodes: nodes, Node: node}}
			c := policytest.Case{Config: env.Config{Slot: 3600, Hold: 1, Lengths: env.Known, Pools: []env.Pool{pool}}}
			sizer := job.Sizer{Sizing: job.DefaultSizing, Models: models, Pools: c.Config.Pools}
			record := network(job.BatchName(row[0], batch), nodes*perNode)
			c.Jobs = []job.Job{fixture.Must(sizer.Size(&record))}
			if training.Batch == job.FixedBatch {
				batch = 0
			}
			results, _ := play(t, c, atRequest(batch))
			if got := results[0].JCT(); !(math.Abs(got-number(row[6])) <= 20) {
				t.Errorf("%s batch, %v: the job takes %.0f seconds", training.Batch, row, got)
			}
		}
	}
}
