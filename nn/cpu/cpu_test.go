package cpu

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

func TestAgreesWithReference(t *testing.T) {
	for _, kernel := range gemm.Kernels() {
		nntest.Test(t, Device{kernel})
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	c := nntest.Case{Spec: nntest.Cases[0].Spec, Groups: slices.Repeat([]int{37}, 100)}
	_, one, _ := nntest.Run(t, Fastest(), c, 1)
	if _, five, _ := nntest.Run(t, Fastest(), c, 5); !slices.Equal(one, five) {
		t.Error("gradients differ between one thread and five")
	}
}

func BenchmarkForward(b *testing.B) {
	for _, size := range [][2]int{{32, 16}, {32, 4096}, {64, 4096}, {256, 4096}, {512, 4096}} {
		s, rows := nn.Spec{Inputs: 32, Width: size[0], Depth: 2, Outputs: 8, Pooled: true}, size[1]
		groups := slices.Repeat([]int{min(rows, 64)}, max(rows/64, 1))
		weights, in := nn.Sample(s, groups, seed.Rand(1))
		net, out := Fastest().Network(s), make([]float32, rows*s.Outputs)
		b.Run(fmt.Sprintf("width=%d/rows=%d", s.Width, rows), func(b *testing.B) {
			err := net.SetWeights(weights)
			for err == nil && b.Loop() {
				err = net.Forward(out, in, groups)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(s.FLOPs(rows, len(groups))*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}
