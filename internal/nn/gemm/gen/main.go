// Command gen writes the AVX2 and AVX-512 tiles of package gemm. Both come from
// the same instructions, and differ only in the width of their registers.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The fields of gemm.tileArgs.
const (
	argA = 8 * iota
	argB
	argC
	argInit
	argGate
	argK
	argCount
	argARow
	argAStep
	argBStride
	argCStride
	argInitStep
	argFloor
)

type isa struct {
	name   string
	lanes  int
	vector func() reg.VecVirtual
}

func main() {
	avx2, avx512 := isa{"avx2", 8, build.YMM}, isa{"avx512", 16, build.ZMM}
	build.Package("github.com/allot-sched/allot/internal/nn/gemm")
	for _, p := range []struct {
		isa
		rows, vectors int
	}{{avx2, 8, 1}, {avx2, 6, 2}, {avx2, 2, 4}, {avx512, 8, 2}, {avx512, 2, 4}} {
		for rows := 1; rows <= p.rows; rows++ {
			tile{isa: p.isa, rows: rows, vectors: p.vectors}.emit()
		}
	}
	build.Generate()
}

// A tile keeps rows by vectors sums in registers while it walks along k.
type tile struct {
	isa
	rows, vectors int
	args          operand.Mem
	sums          [][]reg.VecVirtual
}

func (t tile) load(arg int) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(t.args.Offset(arg), r)
	return r
}

// eachSum visits the sums with their places in a matrix, and moves its pointer past them.
func (t tile) eachSum(pointer reg.GPVirtual, stride int, do func(sum reg.VecVirtual, at operand.Mem)) {
	for _, row := range t.sums {
		for v, sum := range row {
			do(sum, operand.Mem{Base: pointer, Disp: 4 * t.lanes * v})
		}
		build.ADDQ(t.args.Offset(stride), pointer)
	}
}

func (t tile) emit() {
	build.TEXT(fmt.Sprintf("%sr%dc%d", t.name, t.rows, t.vectors*t.lanes), build.NOSPLIT, "func(t *tileArgs)")
	build.Pragma("noescape")
	t.args = operand.Mem{Base: build.Load(build.Param("t"), build.GP64())}
	t.sums = make([][]reg.VecVirtual, t.rows)
	for r := range t.sums {
		for range t.vectors {
			t.sums[r] = append(t.sums[r], t.vector())
		}
	}
	top, c, initial, gate, count := t.load(argA), t.load(argC), t.load(argInit), t.load(argGate), t.load(argCount)

	build.Label("tile")
	t.eachSum(initial, argInitStep, func(sum reg.VecVirtual, at operand.Mem) { build.VMOVUPS(at, sum) })
	t.accumulate(top)

	build.Comment("A gate is never negative, so 0 - gate, as integers, is negative unless it is 0.")
	build.TESTQ(gate, gate)
	build.JZ(operand.LabelRef("store"))
	zero, mask := t.vector(), t.vector()
	build.VXORPS(zero, zero, zero)
	t.eachSum(gate, argCStride, func(sum reg.VecVirtual, at operand.Mem) {
		build.VPSUBD(at, zero, mask)
		build.VPSRAD(operand.U8(31), mask, mask)
		build.VANDPS(mask, sum, sum)
	})

	build.Label("store")
	floor := t.vector()
	build.VBROADCASTSS(t.args.Offset(argFloor), floor)
	t.eachSum(c, argCStride, func(sum reg.VecVirtual, at operand.Mem) {
		build.VMAXPS(sum, floor, sum) // in this order, NaN stays NaN
		build.VMOVUPS(sum, at)
	})
	build.DECQ(count)
	build.JNZ(operand.LabelRef("tile"))
	build.VZEROUPPER()
	build.RET()
}

// accumulate adds A*B to the sums, and moves top to the next tile's rows of A.
func (t tile) accumulate(top reg.GPVirtual) {
	aRow, aStep, b, k := t.load(argARow), t.load(argAStep), t.load(argB), t.load(argK)
	var bases []reg.GPVirtual // each reaches three rows
	for r := range t.rows {
		if r%3 == 0 {
			bases = append(bases, build.GP64())
			build.MOVQ(top, bases[r/3])
		}
		build.ADDQ(aRow, top)
	}
	build.Label("step")
	var row []reg.VecVirtual
	for v := range t.vectors {
		row = append(row, t.vector())
		build.VMOVUPS(operand.Mem{Base: b, Disp: 4 * t.lanes * v}, row[v])
	}
	for r, sums := range t.sums {
		at, a := operand.Mem{Base: bases[r/3]}, t.vector()
		if r%3 > 0 {
			at.Index, at.Scale = aRow, uint8(r%3)
		}
		build.VBROADCASTSS(at, a)
		for v, sum := range sums {
			build.VFMADD231PS(row[v], a, sum)
		}
	}
	for _, base := range bases {
		build.ADDQ(aStep, base)
	}
	build.ADDQ(t.args.Offset(argBStride), b)
	build.DECQ(k)
	build.JNZ(operand.LabelRef("step"))
}
