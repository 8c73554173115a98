package heuristic_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

// An entry is a job with its speed on 1, 2, ... GPUs.
type entry struct {
	work    float64
	request int
	speeds  []float64
}

// firstRound returns the GPUs that a heuristic gives each of some new jobs.
func firstRound(name string, constants heuristic.Constants, gpus int, entries ...entry) []int {
	c := env.Config{Nodes: 1, GPUsPerNode: gpus, CPUsPerNode: 1, Slot: 0.01, Hold: 1, Lengths: env.Known}
	sim := env.New(c)
	return decide(name, constants, sim, sim.Reset(newJobs(c, entries...)))
}

func newJobs(c env.Config, entries ...entry) []job.Job {
	z := job.Sizer{Sizing: job.DefaultSizing, Models: job.Catalog{}, Cluster: c.Cluster()}
	var jobs []job.Job
	for i, e := range entries {
		var points []job.Measurement
		for g, speed := range e.speeds {
			points = append(points, job.Measurement{Workers: g + 1, Speed: speed})
		}
		name := fmt.Sprint(i)
		z.Models[name] = &job.Model{Name: name, Worker: job.Resources{GPUs: 1}, Max: job.Shape{Workers: len(points)}, Curve: fixture.Must(job.NewTable(points))}
		jobs = append(jobs, fixture.Must(z.Size(&job.Record{Model: name, Work: e.work, Request: job.Shape{Workers: e.request}})))
	}
	return jobs
}

// decide returns the GPUs that a heuristic grants each job.
func decide(name string, constants heuristic.Constants, sim *env.Env, obs *env.Observation) (granted []int) {
	fixture.Must(heuristic.Find(name)).New(constants, 0).Decide(obs, sim.Plan())
	for _, j := range obs.Jobs {
		granted = append(granted, sim.Plan().Granted(j).Workers)
	}
	return granted
}

func powerLaw(gpus int, exponent float64) (speeds []float64) {
	for g := range gpus {
		speeds = append(speeds, math.Pow(float64(g+1), exponent))
	}
	return speeds
}

func TestRules(t *testing.T) {
	linear, root := powerLaw(9, 1), powerLaw(9, 0.5)
	for _, c := range []struct {
		name      string
		constants heuristic.Constants
		gpus      int
		jobs      []entry
		want      []int
	}{
		{"fifo", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{3, 0, 1}},
		{"srtf", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{0, 2, 1}},
		{"tiresias", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{3, 0, 1}},
		{"drf", nil, 7, []entry{{1, 1, []float64{2, 1}}, {1, 1, root}, {9, 1, linear}}, []int{1, 3, 3}},
		{"afs", nil, 3, []entry{{1, 1, []float64{1, 1.2}}, {10, 1, []float64{1, 1.9}}}, []int{1, 2}},
		{"afs", nil, 3, []entry{{1, 1, []float64{1, 1.5}}, {10, 1, []float64{1, 1.9}}}, []int{2, 1}},
		{"hesrpt", heuristic.Constants{"exponent": 0.5}, 9, []entry{{3, 1, root}, {2, 1, root}, {1, 1, root}}, []int{1, 3, 5}},
		{"hesrpt", nil, 9, []entry{{3, 1, root}, {2, 1, root}, {1, 1, root}}, []int{1, 3, 5}},
		{"optimus", nil, 5, []entry{{1, 1, linear}, {100, 1, linear}}, []int{1, 4}},
		{"tetris", heuristic.Constants{"weight": 1000}, 4, []entry{{100, 1, linear}, {1, 1, linear[:3]}}, []int{1, 3}},
		{"pollux-fixed-batch", heuristic.Constants{"doubling": 0}, 8, []entry{{1, 1, linear}, {100, 1, linear}}, []int{4, 4}},
		{"pollux-fixed-batch", nil, 8, []entry{{1, 1, linear}, {100, 1, linear}}, []int{1, 1}},
	} {
		if got := firstRound(c.name, c.constants, c.gpus, c.jobs...); !slices.Equal(got, c.want) {
			t.Errorf("%s%v gave %v, want %v", c.name, c.constants, got, c.want)
		}
	}
}

// after lets the first job run by itself on some GPUs for a time. It then returns what a heuristic grants
// that job and the others, which have just arrived.
func after(name string, constants heuristic.Constants, c env.Config, held int, elapsed float64, entries ...entry) []int {
	jobs := newJobs(c, entries...)
	for i := range jobs[1:] {
		jobs[1+i].Submit = elapsed
	}
	sim := env.New(c)
	obs := sim.Reset(jobs)
	for obs.Now < elapsed {
		sim.Plan().Grant(obs.Jobs[0], job.Shape{Workers: held})
		fixture.Must(sim.Step())
	}
	return decide(name, constants, sim, obs)
}

func oneNode(gpus int, restart job.Seconds) env.Config {
	return env.Config{Nodes: 1, GPUsPerNode: gpus, CPUsPerNode: 1, Slot: 10, Restart: restart, Hold: 1, Lengths: "unknown"}
}

func expect(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A job drops to the next queue when its GPUs times its time reach the threshold.
func TestTiresiasQueues(t *testing.T) {
	wide, constants := entry{1e6, 2, powerLaw(2, 1)}, heuristic.Constants{"threshold": 1000}
	expect(t, "below the threshold", after("tiresias", constants, oneNode(2, 0), 2, 490, wide, wide), 2, 0)
	expect(t, "at the threshold", after("tiresias", constants, oneNode(2, 0), 2, 500, wide, wide), 0, 2)

	// With a third queue, a job past four times the threshold also yields to one that is past it only once.
	for queues, want := range map[float64][]int{2: {2, 0}, 3: {0, 2}} {
		c := oneNode(2, 0)
		sim := env.New(c)
		obs := sim.Reset(newJobs(c, wide, wide))
		for obs.Now < 2500 {
			sim.Plan().Grant(obs.Jobs[min(int(obs.Now/2000), 1)], job.Shape{Workers: 2})
			fixture.Must(sim.Step())
		}
		constants["queues"] = queues
		expect(t, fmt.Sprint(queues, " queues"), decide("tiresias", constants, sim, obs), want...)
	}
}

func TestAFSWithoutLengths(t *testing.T) {
	single, constants := entry{1e6, 1, []float64{1}}, heuristic.Constants{"quantum": 300}
	expect(t, "within its quantum", after("afs", constants, oneNode(1, 0), 1, 290, single, single), 1, 0)
	expect(t, "at the end of its quantum", after("afs", constants, oneNode(1, 0), 1, 300, single, single), 0, 1)

	// A spare GPU goes to the job that gains clearly more, wherever it stands and however long it is.
	poor, good := entry{100, 1, []float64{1, 1.2}}, entry{1e6, 1, []float64{1, 1.9}}
	expect(t, "the later job scales better", after("afs", nil, oneNode(3, 0), 1, 10, poor, good), 1, 2)
	expect(t, "the earlier job scales better", after("afs", nil, oneNode(3, 0), 1, 10, good, poor), 2, 1)

	// Where neither gains clearly more, AFS-L would always favour the shorter. AFS-P favours each at times.
	wins, short, long := 0, entry{1e4, 1, []float64{1, 1.5}}, entry{1e6, 1, []float64{1, 1.5}}
	for i := range 40 {
		wins += after("afs", nil, oneNode(3, 0), 1, float64(10+10*i), short, long)[0] - 1
	}
	if wins < 10 || wins > 30 {
		t.Errorf("the shorter job won %d of 40 close contests", wins)
	}
}

// A move scales a job's speed by age/(age+restart), so a gain of a quarter pays once the job is four restarts old.
func TestPolluxRestartPenalty(t *testing.T) {
	gainsAQuarter, gainsLittle := entry{1e6, 1, []float64{1, 1.25}}, entry{1e6, 1, []float64{1, 1.08}}
	const name = "pollux-fixed-batch"
	expect(t, "a young job", after(name, nil, oneNode(2, 30), 1, 110, gainsAQuarter), 1)
	expect(t, "an older job", after(name, nil, oneNode(2, 30), 1, 130, gainsAQuarter), 2)
	expect(t, "free restarts", after(name, nil, oneNode(2, 0), 1, 10, gainsLittle), 2)
	flat := heuristic.Constants{"flat-penalty": 1}
	expect(t, "a gain above the flat penalty", after(name, flat, oneNode(2, 30), 1, 60, gainsAQuarter), 2)
	expect(t, "a gain below the flat penalty", after(name, flat, oneNode(2, 30), 1, 6000, gainsLittle), 1)
}

func ExampleFind() {
	h, err := heuristic.Find("tiresias")
	fmt.Println(h.Complete(heuristic.Constants{"threshold": 3250}), err)
	// Output: map[by-remaining:0 queues:2 running-first:0 threshold:3250] <nil>
}
