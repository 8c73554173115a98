// Package dynlib loads shared libraries at run time, so that one binary serves
// machines with and without them.
package dynlib

import (
	"errors"
	"fmt"
	"runtime"
)

// A Library is an open shared library.
type Library uintptr

// Open opens the first of the named libraries that it can.
func Open(names ...string) (Library, error) {
	var first error
	for _, name := range names {
		lib, err := open(name)
		if err == nil {
			return lib, nil
		}
		if first == nil {
			first = err
		}
	}
	return 0, first
}

// Symbols finds the address of each named symbol.
func (l Library) Symbols(addresses map[string]*uintptr) (err error) {
	for name, address := range addresses {
		if *address = l.Symbol(name); *address == 0 {
			err = errors.Join(err, fmt.Errorf("the library has no %s", name))
		}
	}
	return err
}

// A Thread runs functions one at a time on one thread of the system, as
// libraries that keep state by thread demand.
type Thread chan func()

// NewThread starts a thread. Closing the channel ends it.
func NewThread() Thread {
	t := make(Thread)
	go func() {
		runtime.LockOSThread()
		for f := range t {
			f()
		}
	}()
	return t
}

// Do runs f on the thread and waits for it.
func (t Thread) Do(f func() error) error {
	done := make(chan error)
	t <- func() { done <- f() }
	return <-done
}
