package serve_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/reports"
	"github.com/allot-sched/allot/settings"
)

const slot = 60

// A rig is a service with a cluster whose pods change only when the test says so.
type rig struct {
	*serve.Service
	t       testing.TB
	options serve.Options
	now     float64

	view    serve.View
	lookErr error

	mutex     sync.Mutex
	changeErr map[string]error // The keys are the names of jobs.
	changes   []string         // Each is a job's name and its new workers, and perhaps its type of GPU.
	events    []string
	said      []string

	// wants has the workers that the scripted policy gives each job. It shows what it sees in seen.
	wants map[string]int
	seen  map[string]env.Job
}

// newRig returns a rig with two nodes of four GPUs, and a policy that follows a script. Each setting is KEY=VALUE.
func newRig(t testing.TB, overrides ...string) *rig {
	r := &rig{t: t, now: 1e9 * slot / 100, changeErr: map[string]error{}, wants: map[string]int{}}
	r.view.Nodes = []serve.Node{node("a", 4, ""), node("b", 4, "")}
	p := openPolicy(t, "srtf", overrides...)
	p.Policy = policy.Func(r.decide)
	r.options = serve.Options{
		Cluster: r, Policy: p, Apply: true, Dir: t.TempDir(), JobsPerFile: 100,
		Now: func() float64 { return r.now },
		Say: func(line string) { r.said = append(r.said, line) },
	}
	r.restart()
	return r
}

func openPolicy(t testing.TB, name string, overrides ...string) *serve.Policy {
	source := serve.PolicySource{Name: name}
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		assignment := settings.Assignment{Key: key, Values: []string{value}}
		source.Selection.Overrides = append(source.Selection.Overrides, assignment)
	}
	p, err := source.Open()
	fixture.Check(t, err)
	return p
}

func node(name string, gpus int, gpuType string) serve.Node {
	return serve.Node{Node: cluster.Node{Name: name, Resources: job.Resources{CPUs: 32, GPUs: gpus}, GPUType: gpuType}}
}

func runningPod(node string) serve.Pod {
	return serve.Pod{Node: node, Tasks: workers(1), Needs: job.Resources{GPUs: 1}, Running: true}
}

func workers(n int) job.Shape {
	return job.Shape{Workers: n}
}

// restart replaces the service without closing it, as kill -9 would.
func (r *rig) restart() {
	r.Service = serve.New(r.options)
}

func (r *rig) decide(obs *env.Observation, plan *env.Plan) {
	r.seen = map[string]env.Job{}
	for _, j := range obs.Jobs {
		r.seen[j.ID] = *j
		plan.Grant(j, workers(r.wants[j.ID]/j.Class.Model.WorkersPerPod()))
	}
}

func (r *rig) Look() (*serve.View, error) {
	view := r.view
	view.Jobs = slices.Clone(view.Jobs)
	return &view, r.lookErr
}

func (r *rig) Change(_ context.Context, o *serve.Object, to serve.Allocation) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.changeErr[o.UID]; err != nil {
		return err
	}
	r.changes = append(r.changes, strings.TrimSpace(fmt.Sprint(o.UID, " ", to.Workers, " ", to.GPUType)))
	r.edit(o.UID, func(o *serve.Object) { o.Wanted = to })
	return nil
}

func (r *rig) Record(_ context.Context, o *serve.Object, e serve.Event) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, fmt.Sprint(o.UID, " ", e.Reason, ": ", e.Message))
	return nil
}

func (r *rig) job(name string) *serve.Job {
	return &r.view.Jobs[slices.IndexFunc(r.view.Jobs, func(j serve.Job) bool { return j.UID == name })]
}

func (r *rig) edit(name string, change func(*serve.Object)) {
	j := r.job(name)
	edited := *j.Object
	change(&edited)
	j.Object = &edited
}

// submit adds a suspended job that asks for two GPUs and may have from one to eight.
// The argument given is the number of workers that the policy gives the job.
func (r *rig) submit(name string, given int, edits ...func(*serve.Object)) {
	o := &serve.Object{UID: name, UsesGPUs: true, CanSelectNodes: true, Record: job.Record{
		ID: name, Model: "resnet50/256", Submit: r.now, Request: workers(2), MinGPUs: 1, MaxGPUs: 8,
	}}
	for _, edit := range edits {
		edit(o)
	}
	r.view.Jobs = append(r.view.Jobs, serve.Job{Object: o})
	r.wants[name] = given
}

// run gives a job running pods of one GPU, on the nodes that some letters name.
func (r *rig) run(name, nodes string) {
	j := r.job(name)
	j.Pods = nil
	for _, letter := range nodes {
		j.Pods = append(j.Pods, runningPod(string(letter)))
	}
}

// start submits a job, and has it run on some nodes.
func (r *rig) start(name, nodes string, edits ...func(*serve.Object)) {
	r.t.Helper()
	r.submit(name, len(nodes), edits...)
	r.expect(slot, fmt.Sprint(name, " ", len(nodes)))
	r.run(name, nodes)
	r.expect(0)
}

// expect lets some seconds pass, takes a step, and checks that just these changes are made.
func (r *rig) expect(seconds float64, changes ...string) {
	r.t.Helper()
	r.now += seconds
	r.changes = nil
	r.Step(r.t.Context())
	slices.Sort(r.changes)
	if !slices.Equal(r.changes, changes) {
		r.t.Fatalf("the changes are %q, want %q; the service said:\n%s", r.changes, changes, strings.Join(r.said, "\n"))
	}
}

// expectLine checks that one of some lines has a text.
func (r *rig) expectLine(lines []string, text string) {
	r.t.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) }) {
		r.t.Errorf("nothing says %q in:\n%s", text, strings.Join(lines, "\n"))
	}
}

// train has the job named job report every ten seconds for some time, with steps that take
// stepSeconds. No change must result.
func (r *rig) train(seconds, stepSeconds, totalSteps float64) {
	r.t.Helper()
	const name = "job"
	log := fixture.Must(r.Board().Named(name)).Log
	for ; seconds > 0; seconds -= 10 {
		log.Add(r.now+10, reports.Report{
			Steps: r.firstJob().Steps + max(10/stepSeconds, 1), TotalSteps: totalSteps,
			Shape: r.job(name).Wanted.Shape, Timing: reports.Timing{Seconds: stepSeconds},
		})
		r.expect(10)
	}
}

func (r *rig) firstJob() serve.JobStatus {
	return r.Status().Jobs[0]
}
