package cluster_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

// A realJob is a job of a snapshot, with the workers that the plan grants it.
type realJob struct {
	cluster.JobState
	on      string // This has a letter for the node of each worker.
	grant   int
	overdue bool
}

func rigidJob(gpus int, on string, grant int) realJob {
	j := realJob{on: on, grant: grant}
	j.Model = "resnet50/256"
	j.Request = workers(gpus)
	j.Elasticity = job.Rigid
	return j
}

func elasticJob(gpus int, on string, grant int) realJob {
	j := rigidJob(gpus, on, grant)
	j.Elasticity = job.Elastic
	return j
}

func pinnedJob(gpus int, on string, grant int) realJob {
	j := rigidJob(gpus, on, grant)
	j.Elasticity = job.Pinned
	return j
}

// withQuota puts the job in an account that has a quota of 2 GPUs.
func (j realJob) withQuota() realJob {
	j.Account = "x"
	return j
}

func (j realJob) inPodsOf(gpus int32) realJob {
	j.PodSize = gpus
	return j
}

func (j realJob) isOverdue() realJob {
	j.overdue = true
	return j
}

// withPS makes the job one whose tasks each need two CPUs.
func (j realJob) withPS(ps int) realJob {
	j.Model = "vgg-16"
	j.Request.PS = ps
	return j
}

// restore returns the state of some jobs, in order of arrival, on nodes that are named a, b and so on.
func restore(nodes []job.Resources, jobs ...realJob) *cluster.State {
	snapshot := &cluster.Snapshot{Now: 10_000, KeepPlacements: true}
	for i, node := range nodes {
		snapshot.Nodes = append(snapshot.Nodes, cluster.Node{Name: string(rune('a' + i)), Resources: node})
	}
	for i, j := range jobs {
		j.ID = fmt.Sprint(i)
		j.Remaining = 1000
		j.WorkerNodes = strings.Split(j.on, "")
		if !j.overdue {
			j.Progressed = snapshot.Now
		}
		snapshot.Jobs = append(snapshot.Jobs, j.JobState)
	}
	rules := cluster.Rules{MaxWait: 3600, Quotas: map[string]int{"x": 2}}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin()}
	return fixture.Must(cluster.Restore(cluster.Settings{Slot: 60, Restart: 30, Rules: rules}, sizer, snapshot))
}

// placeGrants returns the nodes that each job's workers get, or "-" for a job that gets nothing.
func placeGrants(t *testing.T, nodes []job.Resources, jobs ...realJob) string {
	s := restore(nodes, jobs...)
	obs := s.Observe()
	for _, j := range obs.Jobs {
		shape := job.Shape{Workers: jobs[j.ID[0]-'0'].grant / j.Class.Model.WorkersPerPod(), PS: j.Class.Request.PS}
		if !s.Plan().Grant(j, shape) {
			t.Fatalf("job %s was refused %v", j.ID, shape)
		}
	}
	fixture.Must(s.Place())
	placed := make([]string, len(jobs))
	for _, a := range obs.Decision().Jobs {
		placed[a.ID[0]-'0'] = cmp.Or(strings.Join(a.WorkerNodes, ""), "-")
	}
	return strings.Join(placed, " ")
}

func gpuNodes(gpus ...int) (nodes []job.Resources) {
	for _, n := range gpus {
		nodes = append(nodes, job.Resources{GPUs: n, CPUs: 16})
	}
	return nodes
}

func TestPlacingLeavesNoRoomUnused(t *testing.T) {
	for name, test := range map[string]struct {
		nodes []job.Resources
		jobs  []realJob
		want  string
	}{
		"a pod that fits no node stops no job, and keeps none waiting": {
			gpuNodes(4, 4),
			[]realJob{
				pinnedJob(1, "a", 0), pinnedJob(1, "b", 0),
				rigidJob(4, "", 4).inPodsOf(4), rigidJob(3, "", 0), rigidJob(3, "aaa", 0),
			},
			"a b - bbb aaa",
		},
		"a pod that fits no node shrinks no job": {
			gpuNodes(4, 4),
			[]realJob{
				pinnedJob(1, "a", 0), pinnedJob(1, "b", 0),
				rigidJob(4, "", 4).inPodsOf(4), elasticJob(2, "aaabbb", 2),
			},
			"a b - aaabbb",
		},
		"a job that a plan leaves out gets nothing if the plan can be carried out": {
			gpuNodes(4),
			[]realJob{rigidJob(1, "", 1), rigidJob(1, "", 0), elasticJob(3, "aaa", 1)},
			"a - a",
		},
		"what a borrower frees beyond a claim goes to the jobs that wait": {
			gpuNodes(4),
			[]realJob{rigidJob(4, "aaaa", 4).withQuota(), rigidJob(1, "", 0), rigidJob(3, "", 0).withQuota()},
			"- a aaa",
		},
		"a job within its quota has that before a borrower": {
			gpuNodes(8),
			[]realJob{
				rigidJob(8, "aaaaaaaa", 8).withQuota(), rigidJob(3, "", 0).withQuota(),
				rigidJob(7, "", 0), rigidJob(1, "", 0),
			},
			"- - aaaaaaa a",
		},
		"and so does a running job that has less than its request": {
			gpuNodes(6),
			[]realJob{rigidJob(4, "aaaa", 4).withQuota(), elasticJob(3, "a", 1), elasticJob(3, "a", 1)},
			"- aaa aaa",
		},
		"a job that is set aside counts against its account's quota": {
			gpuNodes(4),
			[]realJob{pinnedJob(1, "aa", 0).withQuota(), rigidJob(2, "aa", 2).withQuota(), rigidJob(2, "", 0)},
			"aa - aa",
		},
		"a pinned job that an overdue one holds back leaves its GPUs to others": {
			gpuNodes(4),
			[]realJob{pinnedJob(1, "a", 0), rigidJob(4, "", 0).isOverdue(), pinnedJob(3, "", 3), rigidJob(3, "", 0)},
			"a - - aaa",
		},
		"later jobs run on while an overdue job waits for a pinned one that is just starting": {
			gpuNodes(4),
			[]realJob{pinnedJob(1, "", 0).isOverdue(), rigidJob(4, "", 0).isOverdue(), rigidJob(2, "aa", 2)},
			"a - aa",
		},
		"no job loses its nodes while an overdue job waits for a pinned one": {
			gpuNodes(4, 4),
			[]realJob{
				pinnedJob(1, "a", 0), rigidJob(8, "", 0).isOverdue(),
				elasticJob(1, "aaa", 3), rigidJob(2, "", 2),
			},
			"a - aaa bb",
		},
		"PS go to a node whose GPUs are taken": {
			gpuNodes(4, 4),
			[]realJob{rigidJob(4, "aaaa", 4), rigidJob(4, "", 4).withPS(8)},
			"aaaa bbbb",
		},
		"PS go to a node without GPUs if the workers need the CPUs beside theirs": {
			[]job.Resources{{GPUs: 4, CPUs: 8}, {CPUs: 6}},
			[]realJob{rigidJob(4, "", 4).withPS(3)},
			"aaaa",
		},
	} {
		if got := placeGrants(t, test.nodes, test.jobs...); got != test.want {
			t.Errorf("%s: the jobs are on %q, want %q", name, got, test.want)
		}
	}
}

// In each case the nodes together have the GPUs and the CPUs of the job's request, or would if all were the largest.
func TestRequestsAreHeldAgainstTheRealNodes(t *testing.T) {
	for name, test := range map[string]struct {
		nodes []job.Resources
		job   realJob
	}{
		"pods":             {gpuNodes(8, 4, 4), rigidJob(16, "", 0).inPodsOf(8)},
		"CPUs beside GPUs": {[]job.Resources{{GPUs: 8, CPUs: 4}, {CPUs: 32}}, rigidJob(8, "", 0).withPS(2)},
		"PS":               {[]job.Resources{{GPUs: 2, CPUs: 32}, {GPUs: 2, CPUs: 2}}, rigidJob(2, "", 0).withPS(16)},
	} {
		if a := restore(test.nodes, test.job).Observe().Decision().Jobs[0]; a.Error == "" {
			t.Errorf("%s: a rigid job that can never run has no error", name)
		}
		test.job.Elasticity = job.Elastic
		s := restore(test.nodes, test.job)
		grantRequests(s)
		if j := s.Job(0); !j.Running() || j.Held.Shape != j.Class.Request.Shape {
			t.Errorf("%s: an elastic job requests %v, and has %v", name, j.Class.Request.Shape, j.Held.Shape)
		}
	}
}
