package decide_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

// builtin returns a decider with the built-in policy that guesses lengths.
func builtin() *decide.Decider {
	s := fixture.Must(experiments.Open("allreduce"))
	learned := fixture.Must(experiments.BuiltinPolicy("allreduce"))
	s.Prior = learned.Prior
	sizer, _, err := s.Sizer()
	return &decide.Decider{Policy: learned.New(), Config: s.Config, Sizer: fixture.Must(sizer, err)}
}

func snapshot(jobs ...string) string {
	const nodes = `[{"name":"a","cpus":32,"gpus":4},{"name":"b","cpus":32,"gpus":4}]`
	return fmt.Sprintf(`{"now_s":10000,"nodes":%s,"jobs":[%s]}`+"\n", nodes, strings.Join(jobs, ","))
}

func answers(d *decide.Decider, snapshots string) (all []decide.Answer, err error) {
	var out strings.Builder
	err = d.Stream(&out, strings.NewReader(snapshots))
	for line := range strings.Lines(out.String()) {
		var a decide.Answer
		fixture.Must(0, json.Unmarshal([]byte(line), &a))
		all = append(all, a)
	}
	return all, err
}

func byID(d *decide.Decider, snapshot string) map[string]cluster.Assignment {
	jobs := map[string]cluster.Assignment{}
	for _, a := range fixture.Must(answers(d, snapshot))[0].Jobs {
		jobs[a.ID] = a
	}
	return jobs
}

func ExampleDecider() {
	d := builtin()
	d.Policy = policy.Func(heuristic.FIFO)
	snapshots := strings.NewReader(`
		{"now_s": 60, "nodes": [{"name": "a", "cpus": 32, "gpus": 4}],
		 "jobs": [{"id": "x", "submit_s": 0, "request": {"workers": 2}}]}
		{"now_s": 120, "nodes": [{"name": "a", "cpus": 32, "gpus": 4}],
		 "jobs": [{"id": "y", "request": {"workers": 2}}]}`)
	if err := d.Stream(os.Stdout, snapshots); err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"jobs":[{"id":"x","workers":2,"ps":0,"worker_nodes":["a","a"],"changed":true}]}
	// {"jobs":[{"id":"y","workers":0,"ps":0,"error":"it has no submit_s, which is required"}]}
}

const greedy = `{"id":"good","submit_s":0,"request":{"workers":8}}`

func TestOneBadJobGetsItsOwnError(t *testing.T) {
	for fields, says := range map[string]string{
		`"submit_s":0,"request":{"workers":64}`:                         "too small",
		`"request":{"workers":2}`:                                       "no submit_s",
		`"submit_s":10001,"request":{"workers":2}`:                      "after now_s",
		`"submit_s":0`:                                                  "neither a model nor a request",
		`"submit_s":0,"model":"alexnet"`:                                "unknown model",
		`"submit_s":"noon","request":{"workers":2}`:                     "submit_s",
		`"submit_s":0,"request":{"workers":2},"colour":"red"`:           "unknown field",
		`"submit_s":0,"request":{"workers":2},"done_s":-1`:              "negative",
		`"submit_s":0,"model":"wlm","time_limit_s":-1`:                  "negative",
		`"submit_s":0,"request":{"workers":2},"turn_ends_s":2e12`:       "in seconds",
		`"submit_s":0,"request":{"workers":2},"restart_times_s":[2e12]`: "in seconds",
		`"submit_s":0,"request":{"workers":2},"done_s":1e300`:           "too large",
		`"submit_s":0,"request":{"workers":2},"ps_nodes":["c"]`:         "no node",
		`"submit_s":0,"model":"wlm","min_gpus":4,"max_gpus":2`:          "min_gpus",
		`"submit_s":0,"request":{"workers":2,"ps":0,"extra":1}`:         "unknown field",
	} {
		jobs := byID(builtin(), snapshot(`{"id":"bad",`+fields+`,"worker_nodes":["a","a","a"]}`, greedy))
		bad := jobs["bad"]
		good := jobs["good"]
		if !strings.Contains(bad.Error, says) || bad.Changed || bad.Workers != 3 {
			t.Errorf("%s: the bad job got %+v, want it left as it is, with an error that says %q", fields, bad, says)
		}
		if good.Error != "" || good.Workers < 4 || strings.Count(strings.Join(good.WorkerNodes, ""), "a") > 1 {
			t.Errorf("%s: the good job got %+v, want the GPUs that the bad one leaves", fields, good)
		}
	}
	all := `{"id":"all","worker_nodes":["a","a","a","a","b","b","b","b"]}`
	if good := byID(builtin(), snapshot(all, greedy))["good"]; good.Error != "" || good.Workers != 0 {
		t.Errorf("with every GPU held by a bad job, the good job got %+v", good)
	}
}

func TestStreamGoesOn(t *testing.T) {
	good := snapshot(greedy)
	for broken, says := range map[string]string{
		good[:60] + "\n":               "not valid JSON",
		"hello\n":                      "not valid JSON",
		`{"now_s":1,"jobs":[]}` + "\n": "no nodes",
		`{"now":1}` + "\n":             "unknown field",
		strings.Replace(good, `"now_s":10000,`, "", 1): "no now_s",
	} {
		all, err := answers(builtin(), good+broken+good+broken+good)
		fixture.Refused(t, err, "2 of 5 snapshots")
		if len(all) != 5 {
			t.Fatalf("around %q there are %d answers", broken, len(all))
		}
		if !strings.Contains(all[1].Error, says) || !reflect.DeepEqual(all[4], all[0]) || all[0].Error != "" {
			t.Errorf("around %q the answers are %+v", broken, all)
		}
	}
}

func TestStatedLengthsPutShortJobsFirst(t *testing.T) {
	const rigid = `"request":{"workers":8},"min_gpus":8,"max_gpus":8`
	const held = `"worker_nodes":["a","a","a","a","b","b","b","b"]`
	for _, lengths := range [][2]float64{{100, 1e6}, {1e6, 100}, {3000, 30_000}, {30_000, 3000}} {
		jobs := byID(builtin(), snapshot(
			fmt.Sprintf(`{"id":"old","submit_s":9000,"done_s":900,"remaining_s":%g,%s,%s}`, lengths[0], rigid, held),
			fmt.Sprintf(`{"id":"new","submit_s":9990,"remaining_s":%g,%s}`, lengths[1], rigid)))
		if (jobs["old"].Workers == 8) != (lengths[0] < lengths[1]) {
			t.Errorf("with %v s left, the jobs got %+v", lengths, jobs)
		}
	}
}

func TestSimulationSettingsNeverReachRealJobs(t *testing.T) {
	shapes := func(d *decide.Decider, key int) string {
		first := fmt.Sprint("x", key)
		second := fmt.Sprint("y", key)
		jobs := byID(d, snapshot(
			`{"id":"`+first+`","submit_s":0,"request":{"workers":2},"min_gpus":1,"max_gpus":8}`,
			`{"id":"`+second+`","submit_s":1,"request":{"workers":1},"done_s":5000}`))
		return fmt.Sprint(jobs[first].Shape, jobs[second].Shape)
	}
	want := shapes(builtin(), 0)
	for key := range 20 {
		d := builtin()
		d.Sizer.ElasticShare = 0.3
		d.Sizer.SpeedError = 0.5
		d.Sizer.WorkloadSeed = uint64(key)
		if got := shapes(d, key); got != want {
			t.Errorf("with other ids and settings the jobs got %s, want %s", got, want)
		}
	}
}

func FuzzStream(f *testing.F) {
	const inPods = `{"id":"p","submit_s":0,"request":{"workers":4},"manifest":{"leaders":1,"gpus_per_pod":2}}`
	f.Add(snapshot(greedy, inPods))
	d := builtin()
	d.Emit = "pytorchjob"
	f.Fuzz(func(t *testing.T, text string) {
		if all, err := answers(d, text); err == nil && len(all) == 0 {
			t.Error("there is neither an answer nor an error")
		}
	})
}

// Only one of two jobs fits. It should be the one that is like the finished jobs that were short.
func TestFinishedJobsTellLengthsByNameLimitAndTime(t *testing.T) {
	const rigid = `"request":{"workers":8},"min_gpus":8,"max_gpus":8`
	for _, traits := range [][2]string{
		{`"submit_s":0,"name":"debug"`, `"submit_s":0,"name":"train"`},
		{`"submit_s":0,"time_limit_s":1e6`, `"submit_s":0,"time_limit_s":2e6`},
		{`"submit_s":0`, `"submit_s":5000`},
	} {
		for short := range traits {
			var finished []string
			for range 8 {
				finished = append(finished,
					`{"request":{"workers":8},"duration_s":300,`+traits[short]+`}`,
					`{"request":{"workers":8},"duration_s":4000,`+traits[1-short]+`}`)
			}
			text := snapshot(`{"id":"0",`+rigid+`,`+traits[0]+`}`, `{"id":"1",`+rigid+`,`+traits[1]+`}`)
			text = `{"finished":[` + strings.Join(finished, ",") + `],` + text[1:]
			d := builtin()
			d.Policy = policy.Func(heuristic.SRTF)
			d.Config.Prior = &cluster.Prior{}
			if jobs := byID(d, text); jobs[fmt.Sprint(short)].Workers != 8 {
				t.Errorf("jobs with %s are the short ones, but the answer is %+v", traits[short], jobs)
			}
		}
	}
}

func TestTwoJobsCannotPatchOneObject(t *testing.T) {
	d := builtin()
	d.Emit = "pytorchjob"
	with := func(id, manifest string) string {
		return `{"id":"` + id + `","submit_s":0,"request":{"workers":1},"manifest":{` + manifest + `}}`
	}
	answer := fixture.Must(answers(d, snapshot(
		with("bert", `"suspended":true`),
		with("copy", `"suspended":true,"name":"bert"`),
		with("other", `"suspended":true,"name":"bert","namespace":"lab"`))))[0]
	if len(answer.Patches) != 1 || answer.Patches[0].ID != "other" {
		t.Errorf("the patches are %+v", answer.Patches)
	}
	for _, a := range answer.Jobs {
		if strings.Contains(a.Error, "same object") == (a.ID == "other") {
			t.Errorf("a job got %+v", a)
		}
	}
}

func TestAnOverdueJobKeepsTheTurnThatItsAnswerGives(t *testing.T) {
	d := builtin()
	d.Config.MaxWait = 3600
	d.Policy = policy.Func(func(*env.Observation, *env.Plan) {})
	const waiting = `"id":"late","submit_s":0,"request":{"workers":1}`
	first := fixture.Must(answers(d, snapshot("{"+waiting+"}")))[0].Jobs[0]
	if first.Workers != 1 || first.TurnEnds <= 10000 {
		t.Fatalf("the overdue job got %+v", first)
	}
	running := fmt.Sprintf(`{%s,"worker_nodes":[%q],"turn_ends_s":%g}`, waiting, first.WorkerNodes[0], first.TurnEnds)
	if next := fixture.Must(answers(d, snapshot(running)))[0].Jobs[0]; next.Changed || next.TurnEnds != first.TurnEnds {
		t.Errorf("during its turn, the job got %+v", next)
	}
}
