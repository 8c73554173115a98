// Package parallel runs numbered tasks on a fixed set of numbered goroutines, here called
// threads. A task is told its thread's number, so that each thread can have scratch memory of its own.
package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// maxThreads limits the number of threads that a user can ask for, since each costs memory.
const maxThreads = 1024

// For calls do once for each task from 0 to tasks-1, on threads numbered from 0 to threads-1.
// A thread runs one task at a time, and then takes the lowest task that has not been taken.
// After an error, For starts no more tasks, waits for those that are running, and returns the first error.
func For(threads, tasks int, do func(thread, task int) error) error {
	var group errgroup.Group
	var taken atomic.Int64
	for thread := range min(threads, tasks) {
		group.Go(func() error {
			for {
				task := int(taken.Add(1)) - 1
				if task >= tasks {
					return nil
				}
				if err := do(thread, task); err != nil {
					taken.Store(int64(tasks)) // The other threads now find no task left.
					return err
				}
			}
		})
	}
	return group.Wait()
}

// Threads returns the number of threads to use when the user has asked for a number.
// A number below 1 asks for one thread for each core.
func Threads(asked int) int {
	if asked < 1 {
		return runtime.GOMAXPROCS(0)
	}
	return min(asked, maxThreads)
}

// A Chunk is the range of indices from Start up to End. The chunks of a range are numbered from 0.
type Chunk struct {
	Number     int
	Start, End int
}

// Chunks is like [For] with a task for each chunk of the given size, of the indices from 0 to n-1.
// It returns the error of the lowest chunk that has one.
func Chunks(threads, n, size int, do func(thread int, c Chunk) error) error {
	errs := make([]error, (n+size-1)/size)
	_ = For(threads, len(errs), func(thread, task int) error {
		errs[task] = do(thread, Chunk{Number: task, Start: task * size, End: min((task+1)*size, n)})
		return errs[task]
	})
	return cmp.Or(errs...)
}
