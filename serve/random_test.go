package serve_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

const tickSeconds = 10

// A randomRig is a rig whose pods follow the jobs' objects, and to which mishaps happen at random.
type randomRig struct {
	*rig
	random    *rand.Rand
	nodes     []serve.Node   // These are the nodes as they are without mishaps.
	ticksLeft map[string]int // This has how long each job must still run. A job with a wrong image is not in it.
	submitted int
}

func TestEverySoundJobFinishesAfterRandomMishaps(t *testing.T) {
	for seed := range uint64(6) {
		r := &randomRig{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0)), ticksLeft: map[string]int{}}
		r.nodes = []serve.Node{node("a", 4, ""), node("b", 4, "")}
		r.options.Policy = openPolicy(t, []string{"srtf", "tuned"}[seed%2], "max-wait=2h")
		r.restart()
		for range 300 {
			r.mishap()
			r.tick()
		}
		r.mend()
		for i := 0; i < 5000 && len(r.ticksLeft) > 0; i++ {
			r.tick()
		}
		if said := strings.Join(r.said, "\n"); len(r.ticksLeft) > 0 || strings.Contains(said, "PolicyFailed") {
			t.Fatalf("with the seed %d, the jobs %v are left, and the service said:\n%s", seed, r.ticksLeft, said)
		}
	}
}

// mishap makes something happen, or more often nothing.
func (r *randomRig) mishap() {
	someJob := fmt.Sprint("job-", r.random.IntN(r.submitted+1))
	someNode := &r.view.Nodes[r.random.IntN(len(r.view.Nodes))]
	switch r.random.IntN(60) {
	case 0, 1, 2:
		r.submitAtRandom()
	case 3:
		r.restart()
	case 4:
		r.lookErr = errors.New("an outage")
	case 5:
		failures := []error{serve.ErrOutdated, serve.ErrRefused, errors.New("a timeout")}
		r.changeErr[someJob] = failures[r.random.IntN(len(failures))]
	case 6:
		someNode.Closed = true
	case 7:
		someNode.GPUs = r.random.IntN(4)
	case 8:
		r.now += float64(r.random.IntN(3600))
	case 9, 10, 11:
		r.mend()
	}
}

func (r *randomRig) mend() {
	r.view.Nodes = slices.Clone(r.nodes)
	r.lookErr = nil
	clear(r.changeErr)
}

func (r *randomRig) submitAtRandom() {
	name := fmt.Sprint("job-", r.submitted)
	r.submitted++
	r.submit(name, 0, func(o *serve.Object) {
		o.Elastic = r.random.IntN(2) == 0
		o.Record.PodSize = 1 << r.random.IntN(3)
		o.Record.MinGPUs = o.Record.PodSize
		o.Record.Request = workers(4)
		if r.random.IntN(3) == 0 {
			o.Record.Elasticity = job.Pinned
		}
	})
	if r.random.IntN(6) > 0 {
		r.ticksLeft[name] = 1 + r.random.IntN(100)
	}
}

// tick takes a step, checks its changes, and lets the pods follow them.
func (r *randomRig) tick() {
	r.now += tickSeconds
	before := slices.Clone(r.view.Jobs)
	r.Step(r.t.Context())
	for i, old := range before {
		j := &r.view.Jobs[i]
		started := j.Wanted.Workers > 0 && j.Wanted != old.Wanted
		changedLive := old.Elastic && old.Wanted.Workers > 0
		if started && (!j.Allows(j.Wanted.Shape) || len(old.Pods) > 0 && !changedLive) {
			r.t.Fatalf("%s went from %v to %v while it had %d pods", j.UID, old.Wanted, j.Wanted, len(old.Pods))
		}
		r.runPods(j)
	}
	r.view.Jobs = slices.DeleteFunc(r.view.Jobs, func(j serve.Job) bool {
		left, isSound := r.ticksLeft[j.UID]
		if isSound && left == 0 {
			delete(r.ticksLeft, j.UID)
		}
		return isSound && left == 0
	})
}

// runPods does for a job what its operator and Kubernetes would do in a tick.
func (r *randomRig) runPods(j *serve.Job) {
	size := int(j.Record.PodSize)
	wanted := j.Wanted.Workers / size
	j.Pods = slices.DeleteFunc(j.Pods, func(p serve.Pod) bool { return p.Leaving })
	for len(j.Pods) < wanted {
		j.Pods = append(j.Pods, serve.Pod{Tasks: workers(size), Needs: job.Resources{GPUs: size}})
	}
	_, isSound := r.ticksLeft[j.UID]
	running := 0
	for i := range j.Pods {
		pod := &j.Pods[i]
		pod.Leaving = i >= wanted
		if pod.Node == "" {
			pod.Node = r.emptiestNode(size)
		}
		pod.Running = pod.Node != "" && isSound
		pod.Failing = pod.Node != "" && !isSound
		if pod.Running && !pod.Leaving {
			running++
		}
	}
	if running > 0 && running == wanted {
		r.ticksLeft[j.UID]--
	}
}

// emptiestNode returns the node that Kubernetes would choose by default for a pod of some GPUs, or "".
func (r *randomRig) emptiestNode(gpus int) (best string) {
	held := map[string]int{}
	for _, j := range r.view.Jobs {
		for _, pod := range j.Pods {
			held[pod.Node] += pod.Needs.GPUs
		}
	}
	mostFree := gpus - 1
	for _, n := range r.view.Nodes {
		if free := n.GPUs - held[n.Name]; !n.Closed && free > mostFree {
			best = n.Name
			mostFree = free
		}
	}
	return best
}
