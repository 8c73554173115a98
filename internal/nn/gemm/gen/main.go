// Command gen writes the assembly functions of package gemm. The functions for AVX2 and
// AVX-512 have the same instructions, and differ only in the width of their registers.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	floatBytes = 4
	wordBytes  = 8
	signBit    = 31
)

// These are the offsets of the fields of gemm.tileArgs.
const (
	argA = wordBytes * iota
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
	argInitStride
	argFloor
)

// An instructionSet describes the vector registers of AVX2 or AVX-512.
type instructionSet struct {
	name      string
	lanes     int // A register holds this many float32 values.
	newVector func() reg.VecVirtual
}

var (
	avx2   = instructionSet{name: "avx2", lanes: 8, newVector: build.YMM}
	avx512 = instructionSet{name: "avx512", lanes: 16, newVector: build.ZMM}
)

// Each panel gets a function for every height of tile from 1 to maxRows. The sums of
// its tallest tile, a row of B and an element of A must all fit in registers.
var panels = []struct {
	set     instructionSet
	vectors int // A row of the panel fills this many registers.
	maxRows int
}{
	{set: avx2, vectors: 1, maxRows: 8},
	{set: avx2, vectors: 2, maxRows: 6},
	{set: avx2, vectors: 4, maxRows: 2},
	{set: avx512, vectors: 2, maxRows: 8},
	{set: avx512, vectors: 4, maxRows: 2},
}

func main() {
	build.Package("github.com/allot-sched/allot/internal/nn/gemm")
	for _, panel := range panels {
		for rows := 1; rows <= panel.maxRows; rows++ {
			t := &tile{instructionSet: panel.set, rows: rows, vectors: panel.vectors}
			t.emitFunction()
		}
	}
	build.Generate()
}

// A tile emits the function for one size of tile. The function keeps all of the
// tile's sums in registers while it loops over k.
type tile struct {
	instructionSet
	rows    int
	vectors int

	args operand.Mem        // This operand is the function's gemm.tileArgs.
	sums [][]reg.VecVirtual // The registers are indexed by row and then by vector.
}

// emitFunction emits the whole function, which computes count tiles, one below the other.
func (t *tile) emitFunction() {
	name := fmt.Sprintf("%sr%dc%d", t.name, t.rows, t.vectors*t.lanes)
	build.TEXT(name, build.NOSPLIT, "func(t *tileArgs)")
	build.Pragma("noescape")

	t.args = operand.Mem{Base: build.Load(build.Param("t"), build.GP64())}
	t.sums = make([][]reg.VecVirtual, t.rows)
	for row := range t.sums {
		for range t.vectors {
			t.sums[row] = append(t.sums[row], t.newVector())
		}
	}

	// Each of these pointers moves down to the next tile as its matrix is read or written.
	a := t.loadArg(argA)
	c := t.loadArg(argC)
	init := t.loadArg(argInit)
	gate := t.loadArg(argGate)
	count := t.loadArg(argCount)

	build.Label("tile")
	t.emitInit(init)
	t.emitProduct(a)
	t.emitGate(gate, "store")
	build.Label("store")
	t.emitStore(c)
	build.DECQ(count)
	build.JNZ(operand.LabelRef("tile"))

	build.VZEROUPPER()
	build.RET()
}

// loadArg emits a load of a field of gemm.tileArgs, and returns the register that holds it.
func (t *tile) loadArg(offset int) reg.GPVirtual {
	register := build.GP64()
	build.MOVQ(t.args.Offset(offset), register)
	return register
}

// vectorAt returns the operand for vector v of the row at a pointer.
func (t *tile) vectorAt(pointer reg.GPVirtual, v int) operand.Mem {
	return operand.Mem{Base: pointer, Disp: floatBytes * t.lanes * v}
}

// forEachSum calls emit with each sum and its place in the matrix at a pointer. After each
// row it emits an instruction that moves the pointer by the stride in the field strideArg.
func (t *tile) forEachSum(pointer reg.GPVirtual, strideArg int, emit func(sum reg.VecVirtual, at operand.Mem)) {
	for _, row := range t.sums {
		for v, sum := range row {
			emit(sum, t.vectorAt(pointer, v))
		}
		build.ADDQ(t.args.Offset(strideArg), pointer)
	}
}

// emitInit emits the instructions that load the sums from Init.
func (t *tile) emitInit(init reg.GPVirtual) {
	t.forEachSum(init, argInitStride, func(sum reg.VecVirtual, at operand.Mem) {
		build.VMOVUPS(at, sum)
	})
}

// rowsPerBase is the number of rows of A that one register can address, as base,
// base + aRow and base + 2*aRow. There are too few registers to give each row its own.
const rowsPerBase = 3

// emitProduct emits the loop that adds A*B to the sums. It moves the pointer a to the next tile's rows.
func (t *tile) emitProduct(a reg.GPVirtual) {
	aRow := t.loadArg(argARow)
	aStep := t.loadArg(argAStep)
	b := t.loadArg(argB)
	k := t.loadArg(argK)

	var bases []reg.GPVirtual
	for row := range t.rows {
		if row%rowsPerBase == 0 {
			base := build.GP64()
			build.MOVQ(a, base)
			bases = append(bases, base)
		}
		build.ADDQ(aRow, a)
	}

	// One step loads row k of B, and adds A[row][k] times that row to the sums of each row.
	build.Label("step")
	rowOfB := make([]reg.VecVirtual, t.vectors)
	for v := range rowOfB {
		rowOfB[v] = t.newVector()
		build.VMOVUPS(t.vectorAt(b, v), rowOfB[v])
	}
	for row, sums := range t.sums {
		at := operand.Mem{Base: bases[row/rowsPerBase]}
		if rowsFromBase := row % rowsPerBase; rowsFromBase > 0 {
			at.Index = aRow
			at.Scale = uint8(rowsFromBase)
		}
		elementOfA := t.newVector()
		build.VBROADCASTSS(at, elementOfA)
		for v, sum := range sums {
			build.VFMADD231PS(rowOfB[v], elementOfA, sum)
		}
	}
	for _, base := range bases {
		build.ADDQ(aStep, base)
	}
	build.ADDQ(t.args.Offset(argBStride), b)
	build.DECQ(k)
	build.JNZ(operand.LabelRef("step"))
}

// emitGate emits the instructions that clear each sum whose gate is 0. If the pointer
// to the gate is nil, they jump to the label skip.
func (t *tile) emitGate(gate reg.GPVirtual, skip operand.LabelRef) {
	build.Comment("A gate is never negative, so 0 - gate, as integers, is negative unless it is 0.")
	build.TESTQ(gate, gate)
	build.JZ(skip)

	zero := t.newVector()
	mask := t.newVector()
	build.VXORPS(zero, zero, zero)
	t.forEachSum(gate, argCStride, func(sum reg.VecVirtual, at operand.Mem) {
		build.VPSUBD(at, zero, mask)
		build.VPSRAD(operand.U8(signBit), mask, mask) // The shift copies the sign to every bit.
		build.VANDPS(mask, sum, sum)
	})
}

// emitStore emits the instructions that raise the sums to the floor and store them in C.
func (t *tile) emitStore(c reg.GPVirtual) {
	floor := t.newVector()
	build.VBROADCASTSS(t.args.Offset(argFloor), floor)
	t.forEachSum(c, argCStride, func(sum reg.VecVirtual, at operand.Mem) {
		build.VMAXPS(sum, floor, sum) // With the operands in this order, a NaN stays a NaN.
		build.VMOVUPS(sum, at)
	})
}
