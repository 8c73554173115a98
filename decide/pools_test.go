package decide_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

func TestGPUTypesInAnswersAndPatches(t *testing.T) {
	const (
		nodes = `{"name":"slow","gpus":4,"cpus":8,"gpu_type":"Tesla-T4"},` +
			`{"name":"fast","gpus":4,"cpus":8,"gpu_type":"A100"}`
		onFast = `"nodeSelector":{"nvidia.com/gpu.product":"A100"}`
	)
	for fields, want := range map[string]string{
		`"remaining_s":9000`:                                onFast,
		`"remaining_s":9000,"allowed_gpu_types":["t4"]`:     `"gpu_type":"Tesla-T4"`,
		`"remaining_s":9000,"worker_nodes":["slow","slow"]`: "moves to another type of GPU",
		`"remaining_s":20,"worker_nodes":["slow","slow"]`:   `"patches":[]`,
		`"remaining_s":9000,"worker_nodes":["slow","fast"]`: "more than one GPU type",
		`"remaining_s":9000,"manifest":{"kind":"volcano"}`:  "cannot be patched",
		`"remaining_s":9000,"manifest":{"leaders":1}`:       `"Master":{"template":{"spec":{` + onFast,
	} {
		sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin()}
		sizer.GPUSpeeds = []job.GPUSpeed{{GPUType: "t4", Factor: 1}, {GPUType: "a100", Factor: 3}}
		d := decide.Decider{
			Policy: policy.Func(heuristic.SRTF),
			Config: env.Config{Slot: 60, Restart: 30, Hold: 1},
			Sizer:  sizer,
			Emit:   kube.PyTorchJob,
		}
		text := `{"now_s":0,"nodes":[` + nodes + `],` +
			`"jobs":[{"id":"a","submit_s":0,"request":{"workers":2},` + fields + `}]}`
		var snapshot cluster.Snapshot
		fixture.Check(t, json.Unmarshal([]byte(text), &snapshot))
		got := string(fixture.Must(json.Marshal(fixture.Must(d.Answer(&snapshot)))))
		if !strings.Contains(got, want) {
			t.Errorf("for %s, the answer %s lacks %s", fields, got, want)
		}
	}
}
