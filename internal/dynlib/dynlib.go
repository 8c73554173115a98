// Package dynlib loads shared libraries at run time, so that one binary works on
// machines that have the libraries and on machines that do not.
package dynlib

import (
	"errors"
	"fmt"
	"runtime"
)

// A Library is an open shared library.
type Library uintptr

// Open tries the named libraries in order, and returns the first that opens.
// If none opens, it returns the error for the first name.
func Open(names ...string) (Library, error) {
	var firstErr error
	for _, name := range names {
		lib, err := open(name)
		if err == nil {
			return lib, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return 0, firstErr
}

// Symbols looks up each name in a map, and stores the symbol's address in the variable
// that the map gives for that name. The error lists every symbol that is missing.
func (l Library) Symbols(variables map[string]*uintptr) error {
	var errs []error
	for name, variable := range variables {
		*variable = l.Symbol(name)
		if *variable == 0 {
			errs = append(errs, fmt.Errorf("the library has no %s", name))
		}
	}
	return errors.Join(errs...)
}

// A Thread runs the functions that are sent to it, one at a time, on one thread of the
// operating system. A library that keeps state for each thread must be called this way.
type Thread chan func()

// NewThread starts a thread. Closing the channel ends the thread.
func NewThread() Thread {
	t := make(Thread)
	go t.serve()
	return t
}

func (t Thread) serve() {
	runtime.LockOSThread()
	for f := range t {
		f()
	}
}

// Do runs f on the thread, waits for f to finish, and returns its error.
func (t Thread) Do(f func() error) error {
	done := make(chan error)
	t <- func() {
		done <- f()
	}
	return <-done
}
