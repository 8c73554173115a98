package experiments_test

import (
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
)

func TestPoolsSurviveTheirFileAndYieldToNodes(t *testing.T) {
	s := fixture.Must(experiments.Open("pollux"))
	fixture.Check(t, s.Set("pool", "a100:2x8x96", "t4:3x4"))
	fixture.Check(t, s.Set("gpu-speed", "a100=2.5", "t4=1"))
	text := fixture.Must(s.YAML())
	s = fixture.Must(experiments.Open(fixture.File(t, "scenario.yaml", text)))
	if s.Capacity().GPUs != 28 || s.Pools[0].Node.CPUs != 96 || s.GPUSpeed("A100") != 2.5 {
		t.Errorf("the pools or their speeds were lost from\n%s", text)
	}

	fixture.Refused(t, s.Set("gpus-per-node", "2"), "`pool`")
	fixture.Check(t, s.Set("nodes", "5"))
	if len(s.Pools) > 0 {
		t.Error("the pools outlived a number of nodes")
	}
	fixture.Refused(t, s.Set("pool", "a100:8"), "TYPE:NODESxGPUS")
}
