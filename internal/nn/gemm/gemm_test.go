package gemm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
)

// randomMatrix returns a matrix of small integers, so that all sums are exact. The matrix
// has spare elements after its rows, which show whether a kernel writes out of bounds.
func randomMatrix(rng *rand.Rand, rows, cols int) Matrix {
	m := Matrix{Stride: cols + rng.IntN(3)}
	for range rows*m.Stride + Lanes {
		m.Data = append(m.Data, float32(rng.IntN(9)-4))
	}
	return m
}

// randomProduct returns a product of ragged size, with a random choice of the options.
func randomProduct(rng *rand.Rand) Product {
	p := Product{
		M:          1 + rng.IntN(19),
		N:          Lanes * (1 + rng.IntN(17)),
		K:          1 + rng.IntN(9),
		TransposeA: rng.IntN(2) == 0,
		ReLU:       rng.IntN(2) == 0,
	}
	side := max(p.M, p.K) // A square A is large enough whether or not it is transposed.
	p.A = randomMatrix(rng, side, side)
	p.B = randomMatrix(rng, p.K, p.N)
	p.C = randomMatrix(rng, p.M, p.N)

	inits := []Matrix{p.C, randomMatrix(rng, 1, p.N).Row(0), randomMatrix(rng, p.M, p.N)}
	p.Init = inits[rng.IntN(len(inits))]
	if rng.IntN(2) == 0 {
		for range p.C.Data {
			p.Gate = append(p.Gate, float32(rng.IntN(3))/2)
		}
	}
	return p
}

// plainLoop returns what C.Data should hold afterwards, by the loop in the documentation of [Product].
func plainLoop(p Product) []float32 {
	c := slices.Clone(p.C.Data)
	for i := range p.M {
		for j := range p.N {
			x := p.Init.Data[i*p.Init.Stride+j]
			for k := range p.K {
				row, col := i, k
				if p.TransposeA {
					row, col = k, i
				}
				x += p.A.Data[row*p.A.Stride+col] * p.B.Data[k*p.B.Stride+j]
			}
			if (p.ReLU && x < 0) || (p.Gate != nil && p.Gate[i*p.C.Stride+j] == 0) {
				x = 0
			}
			c[i*p.C.Stride+j] = x
		}
	}
	return c
}

func TestKernelsEqualThePlainLoop(t *testing.T) {
	for _, kernel := range Kernels() {
		rng := seed.Rand(7)
		for range 1500 {
			p := randomProduct(rng)
			want := plainLoop(p)
			kernel.Run(&p)
			if !slices.Equal(p.C.Data, want) {
				t.Fatalf("%s is wrong at %dx%dx%d", kernel.Name, p.M, p.N, p.K)
			}
		}
	}
}

func TestReLUKeepsNaN(t *testing.T) {
	nan := Matrix{Data: []float32{float32(math.NaN())}}
	for _, kernel := range Kernels() {
		row := Matrix{Data: make([]float32, Lanes)}
		kernel.Run(&Product{C: row, Init: row, A: nan, B: row, M: 1, N: Lanes, K: 1, ReLU: true})
		if !math.IsNaN(float64(row.Data[0])) {
			t.Errorf("%s hid a NaN as %g", kernel.Name, row.Data[0])
		}
	}
}
