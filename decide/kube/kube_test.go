package kube_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

// An operator is a model of what Kubeflow and Volcano accept for one object, and of what they then do.
type operator struct {
	kube.Manifest
	hasTemplate      bool
	leaders, workers int // These are replicas in the object's spec.
	minAvailable     int
	suspended        bool
	sizes            []int // Each pod has the size of the job at the time when it was made.
}

func (o *operator) pods() int {
	if o.suspended {
		return 0
	}
	return o.leaders + o.workers
}

func (o *operator) apply(p kube.Patch) error {
	text := fixture.Must(json.Marshal(p.Patch))
	if o.Kind == kube.Volcano {
		var operations []struct {
			Op, Path string
			Value    any
		}
		fixture.Must(0, json.Unmarshal(text, &operations))
		leader, worker := fmt.Sprint("/spec/tasks/", slices.Index(o.Tasks, "boss")), fmt.Sprint("/spec/tasks/", slices.Index(o.Tasks, "gpu-workers"))
		targets := map[string]*int{leader + "/replicas": &o.leaders, worker + "/replicas": &o.workers, "/spec/minAvailable": &o.minAvailable}
		for _, op := range operations {
			if target := targets[op.Path]; target != nil {
				*target = int(op.Value.(float64))
			}
		}
	} else {
		var merge struct {
			Spec struct {
				PytorchReplicaSpecs, TFReplicaSpecs struct{ Worker *struct{ Replicas int } }
				RunPolicy                           struct {
					Suspend          *bool
					SchedulingPolicy struct{ MinAvailable *int }
				}
			}
		}
		merge.Spec.RunPolicy.Suspend, merge.Spec.RunPolicy.SchedulingPolicy.MinAvailable = &o.suspended, &o.minAvailable
		fixture.Must(0, json.Unmarshal(text, &merge))
		for _, worker := range []*struct{ Replicas int }{merge.Spec.PytorchReplicaSpecs.Worker, merge.Spec.TFReplicaSpecs.Worker} {
			if worker != nil && (!o.hasTemplate || worker.Replicas == 0 && o.Kind == kube.PyTorchJob) {
				return errors.New("the Worker is rejected")
			} else if worker != nil {
				o.workers = worker.Replicas
			}
		}
	}
	if o.minAvailable > o.leaders+o.workers {
		return errors.New("the gang can never be scheduled")
	}
	o.reconcile()
	return nil
}

// reconcile only adds and deletes pods.
func (o *operator) reconcile() {
	o.sizes = o.sizes[:min(len(o.sizes), o.pods())]
	for len(o.sizes) < o.pods() {
		o.sizes = append(o.sizes, o.pods())
	}
}

func drawOperator(r *rapid.T) *operator {
	o := &operator{Manifest: kube.Manifest{
		Kind:    rapid.SampledFrom([]kube.Kind{kube.TFJob, kube.PyTorchJob, kube.Volcano}).Draw(r, "kind"),
		Elastic: rapid.Bool().Draw(r, "elastic"), Leaders: rapid.IntRange(0, 1).Draw(r, "leaders"),
		GPUsPerPod: rapid.IntRange(1, 2).Draw(r, "GPUs per pod"),
	}}
	o.leaders, o.workers = o.Leaders, rapid.IntRange(1-o.Leaders, 2).Draw(r, "workers")
	o.hasTemplate, o.minAvailable = o.workers > 0, o.pods()
	if o.Kind == kube.Volcano {
		o.Tasks = slices.Concat([]string{"boss"}[:o.Leaders], []string{"gpu-workers"}[:min(o.workers, 1)])
	}
	o.reconcile() // A job starts at once, unless it is created suspended.
	return o
}

func newDecider(name string) *decide.Decider {
	return &decide.Decider{
		Policy: fixture.Must(heuristic.Find(name)).New(nil, 0), Emit: kube.TFJob,
		Config: env.Config{Slot: 60, Restart: 30, Hold: 1, Lengths: "unknown"},
		Sizer:  job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin()},
	}
}

var nodes = []env.Node{{Name: "a", Resources: job.Resources{CPUs: 32, GPUs: 5}}, {Name: "b", Resources: job.Resources{CPUs: 32, GPUs: 4}}}

func TestPatchesAreAcceptedAndDoWhatWasDecided(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		d := newDecider(rapid.SampledFrom([]string{"tuned", "tetris", "srtf", "optimus"}).Draw(r, "policy"))
		operators := map[string]*operator{}
		var states []env.JobState
		for round := range 5 {
			id, o := fmt.Sprint("job-", round), drawOperator(r)
			operators[id] = o
			states = append(states, env.JobState{
				ID: id, Request: job.Shape{Workers: o.pods() * o.GPUsPerPod}, Manifest: fixture.Must(json.Marshal(o.Manifest)),
			})
			for i := range states {
				states[i].Remaining = rapid.SampledFrom([]float64{100, 1e4, 1e6}).Draw(r, "remaining")
			}
			answer := fixture.Must(d.Answer(&env.Snapshot{Now: 600, Nodes: nodes, Jobs: slices.Clone(states)}))
			for i, p := range answer.Patches {
				if err := operators[p.ID].apply(p); err != nil || p.Wait && i > 0 && !answer.Patches[i-1].Wait {
					r.Fatalf("%+v is out of order, or fails: %v", p, err)
				}
			}
			for i, a := range answer.Jobs {
				o := operators[a.ID]
				stale := !o.Elastic && slices.ContainsFunc(o.sizes, func(size int) bool { return size != o.pods() })
				if a.Error != "" || o.pods()*o.GPUsPerPod != a.Workers || stale {
					r.Fatalf("the decision was %+v, but the object is %+v", a, o)
				}
				states[i].WorkerNodes = a.WorkerNodes
			}
		}
	})
}

func TestPatchesAsText(t *testing.T) {
	s := &env.Snapshot{Nodes: nodes, Jobs: []env.JobState{{ID: "x", Model: "vgg-16", WorkerNodes: []string{"a"}, PSNodes: []string{"a"}}}}
	for kind, want := range map[kube.Kind]string{
		kube.TFJob: `TFJob {"spec":{"runPolicy":{"schedulingPolicy":{"minAvailable":5},"suspend":false},` +
			`"tfReplicaSpecs":{"PS":{"replicas":3},"Worker":{"replicas":2}}}}`,
		kube.Volcano: `jobs.batch.volcano.sh [{"op":"test","path":"/spec/tasks/0/name","value":"ps"},` +
			`{"op":"replace","path":"/spec/tasks/0/replicas","value":3},{"op":"add","path":"/spec/tasks/0/minAvailable","value":3},` +
			`{"op":"test","path":"/spec/tasks/1/name","value":"worker"},{"op":"replace","path":"/spec/tasks/1/replicas","value":2},` +
			`{"op":"add","path":"/spec/tasks/1/minAvailable","value":2},{"op":"add","path":"/spec/minAvailable","value":5}]`,
	} {
		decision := &env.Decision{Jobs: []env.Assignment{{ID: "x", Shape: job.Shape{Workers: 2, PS: 3}, Changed: true}}}
		patches := kube.Prepare(s, kind, &newDecider("fifo").Sizer).Patches(decision)
		if got := patches[1].Kind + " " + string(fixture.Must(json.Marshal(patches[1].Patch))); got != want || !patches[0].Wait || !patches[1].Restart {
			t.Errorf("got %s, after %+v", got, patches[0])
		}
	}
}

func TestJobsThatMustBeLeftAlone(t *testing.T) {
	for manifest, says := range map[string]string{
		`{"name":"--all"}`: "cannot be the name", `{"kind":"TrainJob"}`: "the kind cannot be", `{"gpus_per_pod":3}`: "whole pods",
		`{"kind":"volcano","tasks":["x","y"]}`: "worker_task", `{"kind":"volcano","retries_left":1}`: "",
	} {
		long := env.JobState{ID: "long", Request: job.Shape{Workers: 4}, Remaining: 1e6, WorkerNodes: []string{"b", "b", "b", "b"}, Manifest: []byte(manifest)}
		short := env.JobState{ID: "short", Request: job.Shape{Workers: 8}, Remaining: 100}
		answer := fixture.Must(newDecider("tuned").Answer(&env.Snapshot{Now: 600, Nodes: nodes, Jobs: []env.JobState{long, short}}))
		patched := slices.ContainsFunc(answer.Patches, func(p kube.Patch) bool { return p.ID == "long" })
		if got := answer.Jobs[1]; patched || got.Workers != 4 || !strings.Contains(got.Error, says) || answer.Jobs[0].Workers != 5 {
			t.Errorf("%s: the answer is %+v", manifest, answer.Jobs)
		}
	}
}
