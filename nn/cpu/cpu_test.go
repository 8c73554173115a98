package cpu

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

func TestAgreesWithReference(t *testing.T) {
	for _, device := range All() {
		nntest.Test(t, device)
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	c := nntest.Case{Spec: nntest.Cases[0].Spec, Groups: slices.Repeat([]int{37}, 100)}
	_, onOneThread, _ := nntest.Run(t, Fastest(), c, 1)
	_, onFiveThreads, _ := nntest.Run(t, Fastest(), c, 5)
	if !slices.Equal(onOneThread, onFiveThreads) {
		t.Error("gradients differ between one thread and five")
	}
}

func BenchmarkForward(b *testing.B) {
	sizes := []struct{ width, rows int }{{32, 16}, {32, 4096}, {64, 4096}, {256, 4096}, {512, 4096}}
	for _, size := range sizes {
		b.Run(fmt.Sprintf("width=%d/rows=%d", size.width, size.rows), func(b *testing.B) {
			benchmarkForward(b, size.width, size.rows)
		})
	}
}

func benchmarkForward(b *testing.B, width, rows int) {
	s := nn.Spec{Inputs: 32, Width: width, Depth: 2, Outputs: 8, Pooled: true}
	groupRows := min(rows, 64)
	groups := slices.Repeat([]int{groupRows}, rows/groupRows)
	weights, in := nn.Sample(s, groups, seed.Rand(1))
	out := make([]float32, rows*s.Outputs)
	net := Fastest().Network(s)
	fixture.Check(b, net.SetWeights(weights))

	for b.Loop() {
		if err := net.Forward(out, in, groups); err != nil {
			b.Fatal(err)
		}
	}
	// Operations per nanosecond are GFLOP/s.
	flops := s.FLOPs(rows, len(groups)) * float64(b.N)
	b.ReportMetric(flops/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
