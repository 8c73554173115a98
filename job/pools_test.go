package job_test

import (
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

const typedSpeeds = "model,gpu,batch_size,workers,speed\n" +
	"net,V100,64,1,10\nnet,V100,64,2,20\nnet,NVIDIA A100,64,1,30\nnet,a100,64,2,60\n"

// mixedSizer returns a sizer for some pools, with the speeds of typedSpeeds.
func mixedSizer(t *testing.T, pools ...string) *job.Sizer {
	t.Helper()
	measured, _, err := job.ReadSpeeds(fixture.File(t, "speeds.csv", typedSpeeds), job.SpeedOptions{})
	fixture.Check(t, err)

	// The speeds pass through their stored form, as a policy's do.
	stored, err := job.EncodeSpeeds(measured)
	fixture.Check(t, err)
	measured, err = job.DecodeSpeeds(stored)
	fixture.Check(t, err)

	z := &job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin().With(measured)}
	for _, text := range pools {
		var pool job.Pool
		fixture.Check(t, pool.UnmarshalText([]byte(text)))
		z.Pools = append(z.Pools, pool)
	}
	return z
}

func TestSizingOnPools(t *testing.T) {
	for _, c := range []struct {
		name, ranOn, allowed string
		workers              int
		pool, alternatives   int
		duration             float64
	}{
		{name: "the fastest pool is first", ranOn: "v100", workers: 1, pool: 1, alternatives: 2, duration: 100},
		{name: "the duration holds on its type", ranOn: "A100", workers: 1, pool: 1, alternatives: 2, duration: 300},
		{name: "an unmeasured type is scaled", ranOn: "aws", allowed: "v100", workers: 1, duration: 150},
		{name: "a limit leaves pools out", ranOn: "v100", allowed: "T4|h100", workers: 2, pool: 2, duration: 600},
	} {
		z := mixedSizer(t, "Tesla-V100:2x4x8", "NVIDIA-A100-SXM4-40GB:1x8x8", "t4:1x4x8")
		z.GPUSpeeds = []job.GPUSpeed{{GPUType: "v100", Factor: 2}, {GPUType: "t4", Factor: 1}}
		j, err := z.Size(&job.Record{
			Model: "net/64", Request: job.Shape{Workers: c.workers}, Duration: 300,
			GPUType: c.ranOn, AllowedGPUTypes: c.allowed,
		})
		fixture.Check(t, err)
		if j.Class.Pool != c.pool || len(j.Alternatives) != c.alternatives {
			t.Errorf("%s: got pool %d and %d alternatives", c.name, j.Class.Pool, len(j.Alternatives))
		}
		fixture.Near(t, c.name+": the duration", j.Duration, c.duration, 1e-12)
	}
}

func TestMeanDurationWeighsPoolsByTheirGPUs(t *testing.T) {
	z := mixedSizer(t, "v100:3x4x8", "a100:1x4x8")
	j, err := z.Size(&job.Record{Model: "net/64", Request: job.Shape{Workers: 1}, Work: 300})
	fixture.Check(t, err)
	const meanSpeed = (3*10 + 1*30) / 4
	fixture.Near(t, "the mean duration", j.MeanDuration(), 300/meanSpeed, 1e-12)
}

func TestSpeedsOnATypeAreNeverGuessed(t *testing.T) {
	one := job.Shape{Workers: 1}
	for says, r := range map[string]job.Record{
		"no speeds on v100":        {Model: "resnet50/256", Request: one, Duration: 1},
		"the GPU type that it ran": {Model: "net/64", Request: one, Duration: 1, GPUType: "a10"},
		"no pool has such GPUs":    {Model: "net/64", Request: one, Duration: 1, AllowedGPUTypes: "a10"},
	} {
		_, err := mixedSizer(t, "v100:1x4x8", "a100:1x4x8").Size(&r)
		fixture.Refused(t, err, says)
	}

	z := mixedSizer(t, "v100:1x4x8", "a100:1x4x8")
	z.Models = job.Builtin()
	_, err := z.Size(&job.Record{Request: one, Duration: 1})
	fixture.Refused(t, err, "it names no model, so it is assumed to be like", "no speeds on v100")
}

func TestAJobRunsOnlyOnTheTypesThatItAllows(t *testing.T) {
	pools := []string{
		"A100-40GB:1x4x8", "A100-40GB-PCIe:1x4x8", "A100-40GB-MIG-1g.5gb:1x4x8",
		"a100_3g.20gb:1x4x8", "A100-SHARED:1x4x8",
	}
	for allowed, want := range map[string][]int{
		"a100":                {0, 1},
		"NVIDIA-A100-40GB":    {0},
		"a100-40gb-mig":       {2},
		"a100_3g|a100-shared": {3, 4},
	} {
		z := mixedSizer(t, pools...)
		for _, pool := range z.Pools {
			z.GPUSpeeds = append(z.GPUSpeeds, job.GPUSpeed{GPUType: pool.GPUType, Factor: 1})
		}
		r := job.Record{Model: "resnet50/256", Request: job.Shape{Workers: 1}, Work: 1, AllowedGPUTypes: allowed}
		j := fixture.Must(z.Size(&r))
		var got []int
		for _, in := range j.InEachPool() {
			got = append(got, in.Class.Pool)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s allows the pools %v, want %v", allowed, got, want)
		}
	}
}
