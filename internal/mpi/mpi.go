// Package mpi joins the processes that mpirun or srun started, through Open MPI
// or MPICH, whichever the launcher belongs to.
package mpi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/allot-sched/allot/internal/dynlib"
)

// A World is all the processes of a job. Any goroutine may call it, one at a time.
type World struct {
	rank, size int
	thread     dynlib.Thread

	allreduce, bcast, finalize, abort        uintptr // functions
	comm, sum, double, float, octet, inPlace uintptr // handles
}

// joinTimeout is how long to wait for the other ranks to start.
const joinTimeout = 2 * time.Minute

// launchedSize returns the number of processes that an MPI launcher says it started.
// The tasks of a Slurm step count only if srun has set up PMIx for them (with PMI-2
// it sets PMI_SIZE), and never in an interactive step, whose other tasks run no Allot.
func launchedSize() int {
	text := os.Getenv("OMPI_COMM_WORLD_SIZE")
	byHydra := os.Getenv("MPI_LOCALRANKID") != ""
	if text == "" && (byHydra || os.Getenv("SLURM_PTY_PORT") == "") {
		text = os.Getenv("PMI_SIZE")
		if text == "" && os.Getenv("PMIX_RANK") != "" {
			text = os.Getenv("SLURM_STEP_NUM_TASKS")
		}
	}
	size, _ := strconv.Atoi(text) // The size is 0 if there is no launcher.
	return size
}

// candidateLibraries returns the libraries that may go with the launcher, the likeliest first.
func candidateLibraries() (libraries []string) {
	openMPI, mpich := []string{"libmpi.so.40", "libmpi.40.dylib"}, []string{"libmpich.so.12", "libmpi.so.12", "libmpi.12.dylib"}
	libraries = slices.Concat(openMPI, mpich)
	if os.Getenv("OMPI_COMM_WORLD_SIZE") == "" && os.Getenv("PMI_SIZE") != "" {
		libraries = slices.Concat(mpich, openMPI)
	}
	if chosen := os.Getenv("ALLOT_MPI_LIBRARY"); chosen != "" {
		libraries = []string{chosen}
	}
	return libraries
}

// Join returns the world, or nil if this process was started alone. If the other
// ranks keep it waiting it says so, and in the end it gives up.
func Join(ctx context.Context, say func(string)) (*World, error) {
	size := launchedSize()
	if size < 2 {
		return nil, nil
	}
	var w *World
	done := make(chan error, 1)
	go func() {
		var err error
		w, err = join(size)
		done <- err
	}()
	const advice = "set `mpi: off` to train in this process alone"
	notice, timeout := time.After(3*time.Second), time.After(joinTimeout)
	for {
		select {
		case err := <-done:
			return w, err
		case <-notice:
			say(fmt.Sprintf("Waiting for all %d MPI ranks to start; %s.", size, advice))
		case <-timeout:
			return nil, fmt.Errorf("not all of %d MPI ranks started within %v; %s", size, joinTimeout, advice)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func join(size int) (*World, error) {
	lib, err := dynlib.Open(candidateLibraries()...)
	if err != nil {
		return nil, fmt.Errorf("started as one of %d MPI ranks, but %w; install Open MPI or MPICH, or name the library in ALLOT_MPI_LIBRARY", size, err)
	}
	// MPICH's handles are these integers; Open MPI's are addresses.
	w := &World{thread: dynlib.NewThread(), comm: 0x44000000, sum: 0x58000003, double: 0x4c00080b, float: 0x4c00040a, octet: 0x4c00010d, inPlace: ^uintptr(0)}
	var initialise, commRank, commSize uintptr
	symbols := map[string]*uintptr{
		"MPI_Init_thread": &initialise, "MPI_Comm_rank": &commRank, "MPI_Comm_size": &commSize,
		"MPI_Allreduce": &w.allreduce, "MPI_Bcast": &w.bcast, "MPI_Finalize": &w.finalize, "MPI_Abort": &w.abort,
	}
	if lib.Symbol("ompi_mpi_comm_world") != 0 {
		symbols["ompi_mpi_comm_world"], symbols["ompi_mpi_op_sum"], w.inPlace = &w.comm, &w.sum, 1
		symbols["ompi_mpi_double"], symbols["ompi_mpi_float"], symbols["ompi_mpi_byte"] = &w.double, &w.float, &w.octet
	}
	if err := lib.Symbols(symbols); err != nil {
		return nil, fmt.Errorf("MPI: %w", err)
	}
	const funnelled = 1 // only the thread that initialises makes calls
	var provided, rank, joined int32
	err = cmp.Or(
		w.call(initialise, 0, 0, funnelled, uintptr(unsafe.Pointer(&provided))),
		w.call(commRank, w.comm, uintptr(unsafe.Pointer(&rank))),
		w.call(commSize, w.comm, uintptr(unsafe.Pointer(&joined))),
	)
	if w.rank, w.size = int(rank), int(joined); err == nil && w.size != size {
		err = fmt.Errorf("the launcher started %d ranks, but MPI joined %d; with srun pass --mpi=pmix or --mpi=pmi2, or name the launcher's library in ALLOT_MPI_LIBRARY", size, w.size)
	}
	return w, err
}

//go:uintptrescapes
func (w *World) call(function uintptr, args ...uintptr) error {
	return w.thread.Do(func() error {
		if status, _, _ := purego.SyscallN(function, args...); int32(status) != 0 {
			return fmt.Errorf("MPI failed with error %d", int32(status))
		}
		return nil
	})
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return w.rank }

// LocalRank returns this process's number among those on its machine, as the launcher tells it.
func (w *World) LocalRank() int {
	for _, name := range []string{"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"} {
		if rank, err := strconv.Atoi(os.Getenv(name)); err == nil && rank >= 0 {
			return rank
		}
	}
	return w.rank
}

// Size returns the number of processes.
func (w *World) Size() int { return w.size }

// Sum replaces each value by its sum over all ranks.
func (w *World) Sum(values []float64) error {
	return w.call(w.allreduce, w.inPlace, uintptr(unsafe.Pointer(&values[0])), uintptr(len(values)), w.double, w.sum, w.comm)
}

// Sum32 is like [World.Sum].
func (w *World) Sum32(values []float32) error {
	return w.call(w.allreduce, w.inPlace, uintptr(unsafe.Pointer(&values[0])), uintptr(len(values)), w.float, w.sum, w.comm)
}

// Broadcast returns rank 0's data. The other ranks pass none.
func (w *World) Broadcast(data []byte) ([]byte, error) {
	length := []float64{float64(len(data))}
	if err := w.Sum(length); err != nil || length[0] == 0 {
		return nil, err
	}
	if w.rank != 0 {
		data = make([]byte, int(length[0]))
	}
	return data, w.call(w.bcast, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), w.octet, 0, w.comm)
}

// Leave ends this rank's part. After a failure it ends every rank, so that none
// is left waiting.
func (w *World) Leave(failed bool) error {
	if failed {
		return w.call(w.abort, w.comm, 1)
	}
	return w.call(w.finalize)
}
