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

// A testJob describes a job by its work, its request and its speeds.
type testJob struct {
	work    float64
	request int       // This is a number of GPUs.
	speeds  []float64 // These are the speeds on 1, 2, ... GPUs.
}

// small returns a job that requests one GPU.
func small(work float64, speeds ...float64) testJob {
	return testJob{work: work, request: 1, speeds: speeds}
}

// firstRound returns the GPUs that a heuristic gives each of some new jobs.
func firstRound(name string, constants heuristic.Constants, gpus int, specs ...testJob) []int {
	c := env.Config{Nodes: 1, GPUsPerNode: gpus, CPUsPerNode: 1, Slot: 0.01, Hold: 1, Lengths: env.Known}
	sim := env.New(c)
	return decide(name, constants, sim, sim.Reset(newJobs(c, specs...)))
}

// newJobs returns jobs that each have a model of their own.
func newJobs(c env.Config, specs ...testJob) []job.Job {
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Catalog{}, Cluster: c.Cluster()}
	var jobs []job.Job
	for i, spec := range specs {
		var points []job.Measurement
		for k, speed := range spec.speeds {
			points = append(points, job.Measurement{Workers: k + 1, Speed: speed})
		}
		name := fmt.Sprint(i)
		sizer.Models[name] = &job.Model{
			Name:   name,
			Worker: job.Resources{GPUs: 1},
			Max:    job.Shape{Workers: len(points)},
			Curve:  fixture.Must(job.NewTable(points)),
		}
		record := &job.Record{Model: name, Work: spec.work, Request: job.Shape{Workers: spec.request}}
		jobs = append(jobs, fixture.Must(sizer.Size(record)))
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

// powerLaw returns the speeds g**exponent, for g from 1 to gpus.
func powerLaw(gpus int, exponent float64) (speeds []float64) {
	for g := range gpus {
		speeds = append(speeds, math.Pow(float64(g+1), exponent))
	}
	return speeds
}

func TestRigidRules(t *testing.T) {
	linear := powerLaw(9, 1)
	jobs := []testJob{
		{work: 9, request: 3, speeds: linear},
		{work: 1, request: 2, speeds: linear},
		{work: 5, request: 1, speeds: linear},
	}
	expect(t, "fifo", firstRound("fifo", nil, 4, jobs...), 3, 0, 1)
	expect(t, "srtf", firstRound("srtf", nil, 4, jobs...), 0, 2, 1)
	expect(t, "tiresias", firstRound("tiresias", nil, 4, jobs...), 3, 0, 1)
}

func TestElasticRules(t *testing.T) {
	linear, root := powerLaw(9, 1), powerLaw(9, 0.5)
	short, long := small(1, linear...), small(100, linear...)

	got := firstRound("drf", nil, 7, small(1, 2, 1), small(1, root...), small(9, linear...))
	expect(t, "drf", got, 1, 3, 3)

	scalesWell := small(10, 1, 1.9)
	expect(t, "afs, when the gains are far apart", firstRound("afs", nil, 3, small(1, 1, 1.2), scalesWell), 1, 2)
	expect(t, "afs, when the gains are close", firstRound("afs", nil, 3, small(1, 1, 1.5), scalesWell), 2, 1)

	roots := []testJob{small(3, root...), small(2, root...), small(1, root...)}
	expect(t, "hesrpt", firstRound("hesrpt", heuristic.Constants{"exponent": 0.5}, 9, roots...), 1, 3, 5)
	expect(t, "hesrpt with a fitted exponent", firstRound("hesrpt", nil, 9, roots...), 1, 3, 5)

	expect(t, "optimus", firstRound("optimus", nil, 5, short, long), 1, 4)

	got = firstRound("tetris", heuristic.Constants{"weight": 1000}, 4, long, small(1, linear[:3]...))
	expect(t, "tetris", got, 1, 3)

	got = firstRound("pollux-fixed-batch", heuristic.Constants{"doubling": 0}, 8, short, long)
	expect(t, "pollux without doubling", got, 4, 4)
	expect(t, "pollux", firstRound("pollux-fixed-batch", nil, 8, short, long), 1, 1)
}

// after lets the first job run by itself on some GPUs for a time. It then returns what a heuristic grants
// that job and the others, which have just arrived.
func after(
	name string, constants heuristic.Constants, c env.Config, held int, elapsed float64, specs ...testJob,
) []int {
	jobs := newJobs(c, specs...)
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

// oneNode returns a cluster of one node, with unknown lengths.
func oneNode(gpus int, restart job.Seconds) env.Config {
	return env.Config{
		Nodes:       1,
		GPUsPerNode: gpus,
		CPUsPerNode: 1,
		Slot:        10,
		Restart:     restart,
		Hold:        1,
		Lengths:     env.Unknown,
	}
}

func expect(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A job drops to the next queue when its GPUs times its time reach the threshold.
func TestTiresiasQueues(t *testing.T) {
	wide := testJob{work: 1e6, request: 2, speeds: powerLaw(2, 1)}
	constants := heuristic.Constants{"threshold": 1000}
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
	single := small(1e6, 1)
	constants := heuristic.Constants{"quantum": 300}
	expect(t, "within its quantum", after("afs", constants, oneNode(1, 0), 1, 290, single, single), 1, 0)
	expect(t, "at the end of its quantum", after("afs", constants, oneNode(1, 0), 1, 300, single, single), 0, 1)

	// A spare GPU goes to the job that gains clearly more, wherever it stands and however long it is.
	poor, good := small(100, 1, 1.2), small(1e6, 1, 1.9)
	expect(t, "the later job scales better", after("afs", nil, oneNode(3, 0), 1, 10, poor, good), 1, 2)
	expect(t, "the earlier job scales better", after("afs", nil, oneNode(3, 0), 1, 10, good, poor), 2, 1)

	// Where neither gains clearly more, AFS-L would always favour the shorter. AFS-P favours each at times.
	wins := 0
	short, long := small(1e4, 1, 1.5), small(1e6, 1, 1.5)
	for i := range 40 {
		wins += after("afs", nil, oneNode(3, 0), 1, float64(10+10*i), short, long)[0] - 1
	}
	if wins < 10 || wins > 30 {
		t.Errorf("the shorter job won %d of 40 close contests", wins)
	}
}

// A move scales a job's speed by age/(age+restart), so a gain of a quarter pays once the job is four restarts old.
func TestPolluxRestartPenalty(t *testing.T) {
	gainsAQuarter, gainsLittle := small(1e6, 1, 1.25), small(1e6, 1, 1.08)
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

// The search for constants walks along a knob's values from the default.
func TestKnobValuesRiseAndIncludeTheDefault(t *testing.T) {
	for _, h := range slices.Concat(heuristic.All, heuristic.Specialists) {
		for _, k := range h.Knobs {
			if !slices.IsSorted(k.Values) || !slices.Contains(k.Values, k.Default) {
				t.Errorf("%s.%s has the default %g and the values %v", h.Name, k.Name, k.Default, k.Values)
			}
		}
	}
}
