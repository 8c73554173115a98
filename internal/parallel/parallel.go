// Package parallel runs numbered tasks on a fixed set of threads, each of which
// may own scratch memory.
package parallel

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// For calls do for each task from 0 to tasks-1, on threads that are numbered
// from 0. After an error it starts no more tasks.
func For(threads, tasks int, do func(thread, task int) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for thread := range min(threads, tasks) {
		group.Go(func() error {
			for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
				if err := do(thread, task); err != nil {
					next.Store(int64(tasks))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Threads returns the number to use when so many were asked for. None means one for each core.
func Threads(asked int) int {
	if asked < 1 {
		return runtime.GOMAXPROCS(0)
	}
	return min(asked, 1024)
}
