package mpi

import "github.com/allot-sched/allot/internal/dynlib"

// functions holds the addresses of the MPI functions that the package calls.
type functions struct {
	initThread uintptr
	commRank   uintptr
	commSize   uintptr
	allreduce  uintptr
	bcast      uintptr
	finalize   uintptr
	abort      uintptr
}

func findFunctions(lib dynlib.Library) (functions, error) {
	var f functions
	err := lib.Symbols(map[string]*uintptr{
		"MPI_Init_thread": &f.initThread,
		"MPI_Comm_rank":   &f.commRank,
		"MPI_Comm_size":   &f.commSize,
		"MPI_Allreduce":   &f.allreduce,
		"MPI_Bcast":       &f.bcast,
		"MPI_Finalize":    &f.finalize,
		"MPI_Abort":       &f.abort,
	})
	return f, err
}

// constants holds the values of constants from mpi.h, which differ between implementations.
type constants struct {
	commWorld  uintptr // This value is MPI_COMM_WORLD.
	sum        uintptr // This value is MPI_SUM.
	doubleType uintptr // This value is MPI_DOUBLE.
	floatType  uintptr // This value is MPI_FLOAT.
	byteType   uintptr // This value is MPI_BYTE.
	inPlace    uintptr // This value is MPI_IN_PLACE.
}

// MPICH defines its constants as fixed integers.
var mpichConstants = constants{
	commWorld:  0x44000000,
	sum:        0x58000003,
	doubleType: 0x4c00080b,
	floatType:  0x4c00040a,
	byteType:   0x4c00010d,
	inPlace:    ^uintptr(0),
}

// findConstants returns the constants of the implementation that a library belongs to.
// Open MPI defines most of its constants as the addresses of symbols.
func findConstants(lib dynlib.Library) (constants, error) {
	const openMPIWorld = "ompi_mpi_comm_world"
	if lib.Symbol(openMPIWorld) == 0 {
		return mpichConstants, nil
	}
	c := constants{inPlace: 1}
	err := lib.Symbols(map[string]*uintptr{
		openMPIWorld:      &c.commWorld,
		"ompi_mpi_op_sum": &c.sum,
		"ompi_mpi_double": &c.doubleType,
		"ompi_mpi_float":  &c.floatType,
		"ompi_mpi_byte":   &c.byteType,
	})
	return c, err
}
