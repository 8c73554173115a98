//go:build linux || darwin

package dynlib

import "github.com/ebitengine/purego"

func open(name string) (Library, error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL) // Open MPI's plug-ins need its symbols
	return Library(handle), err
}

// Symbol returns the address of a symbol, or 0.
func (l Library) Symbol(name string) uintptr {
	address, _ := purego.Dlsym(uintptr(l), name)
	return address
}
