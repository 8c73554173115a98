// Package mpi connects the processes that mpirun or srun started. It loads Open MPI or
// MPICH at run time, whichever the launcher belongs to. A process of the job is called
// a rank, as is the process's index.
package mpi

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/allot-sched/allot/internal/dynlib"
)

// A World connects all the ranks of a job. Any goroutine may call its methods, but only one at a time.
type World struct {
	functions
	constants
	thread dynlib.Thread // All calls of MPI are made on this thread.
	rank   int
	size   int
}

const (
	// While Join waits for the other ranks, it tells the user after joinNotice and gives up after joinTimeout.
	joinNotice  = 3 * time.Second
	joinTimeout = 2 * time.Minute

	// threadFunneled is MPI_THREAD_FUNNELED, a promise that only the thread that initialises MPI will call MPI.
	threadFunneled = 1
)

// Join connects to the other ranks. It returns nil if this process was started alone. If the
// other ranks are slow to start, Join passes a message to say, and in the end returns an error.
func Join(ctx context.Context, say func(string)) (*World, error) {
	size := launchedSize()
	if size < 2 {
		return nil, nil
	}

	// Initialising MPI blocks until every rank has started, and cannot be interrupted.
	type result struct {
		world *World
		err   error
	}
	done := make(chan result, 1)
	go func() {
		w, err := join(size)
		done <- result{w, err}
	}()

	const advice = "set `mpi: off` to train in this process alone"
	notice := time.After(joinNotice)
	timeout := time.After(joinTimeout)
	for {
		select {
		case r := <-done:
			return r.world, r.err
		case <-notice:
			say(fmt.Sprintf("Waiting for all %d MPI ranks to start; %s.", size, advice))
		case <-timeout:
			return nil, fmt.Errorf("not all of %d MPI ranks started within %v; %s", size, joinTimeout, advice)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// join loads and initialises MPI, and checks that it connects as many ranks as the launcher started.
func join(launched int) (*World, error) {
	lib, err := dynlib.Open(candidateLibraries()...)
	if err != nil {
		return nil, fmt.Errorf("started as one of %d MPI ranks, but %w; "+
			"install Open MPI or MPICH, or name the library in %s", launched, err, libraryVariable)
	}
	functions, functionsErr := findFunctions(lib)
	constants, constantsErr := findConstants(lib)
	if err := errors.Join(functionsErr, constantsErr); err != nil {
		return nil, fmt.Errorf("MPI: %w", err)
	}

	w := &World{functions: functions, constants: constants, thread: dynlib.NewThread()}
	if err := w.initialise(); err != nil {
		return nil, err
	}
	if w.size != launched {
		return nil, fmt.Errorf("the launcher started %d ranks, but MPI joined %d; "+
			"with srun pass --mpi=pmix or --mpi=pmi2, or name the launcher's library in %s",
			launched, w.size, libraryVariable)
	}
	return w, nil
}

// initialise initialises MPI, and sets w.rank and w.size.
func (w *World) initialise() error {
	const noArgc, noArgv = 0, 0
	var provided, rank, size int32
	if err := w.call(w.initThread, noArgc, noArgv, threadFunneled, uintptr(unsafe.Pointer(&provided))); err != nil {
		return err
	}
	if err := w.call(w.commRank, w.commWorld, uintptr(unsafe.Pointer(&rank))); err != nil {
		return err
	}
	if err := w.call(w.commSize, w.commWorld, uintptr(unsafe.Pointer(&size))); err != nil {
		return err
	}
	w.rank = int(rank)
	w.size = int(size)
	return nil
}

// call calls a function of MPI on the world's thread. A Go pointer must be converted to
// a uintptr within the argument list, which keeps its target alive and in place during the call.
//
//go:uintptrescapes
func (w *World) call(function uintptr, args ...uintptr) error {
	return w.thread.Do(func() error {
		result, _, _ := purego.SyscallN(function, args...)
		if status := int32(result); status != 0 {
			return fmt.Errorf("MPI failed with error %d", status)
		}
		return nil
	})
}

// Rank returns the index of this process, counted from 0.
func (w *World) Rank() int { return w.rank }

// Size returns the number of ranks.
func (w *World) Size() int { return w.size }

// Sum replaces each value by its sum over all ranks. There must be at least one value.
func (w *World) Sum(values []float64) error {
	return w.sumInPlace(unsafe.Pointer(&values[0]), len(values), w.doubleType)
}

// Sum32 is like [World.Sum], but for float32 values.
func (w *World) Sum32(values []float32) error {
	return w.sumInPlace(unsafe.Pointer(&values[0]), len(values), w.floatType)
}

func (w *World) sumInPlace(values unsafe.Pointer, count int, datatype uintptr) error {
	return w.call(w.allreduce, w.inPlace, uintptr(values), uintptr(count), datatype, w.sum, w.commWorld)
}

// Broadcast returns, on every rank, the data that rank 0 passed. The other ranks must pass no data.
func (w *World) Broadcast(data []byte) ([]byte, error) {
	const root = 0

	// Only the root has data, so the sum of the lengths is the length of the root's data.
	lengths := []float64{float64(len(data))}
	if err := w.Sum(lengths); err != nil {
		return nil, err
	}
	length := int(lengths[0])
	if length == 0 {
		return nil, nil
	}

	if w.rank != root {
		data = make([]byte, length)
	}
	err := w.call(w.bcast, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), w.byteType, root, w.commWorld)
	return data, err
}

// Leave disconnects this rank. If the rank has failed, Leave ends every rank, so that none is left waiting.
func (w *World) Leave(failed bool) error {
	if failed {
		const exitStatus = 1
		return w.call(w.abort, w.commWorld, exitStatus)
	}
	return w.call(w.finalize)
}
