//go:build linux || darwin

package dynlib

import "github.com/ebitengine/purego"

func open(name string) (Library, error) {
	// The symbols must be global, because Open MPI loads plug-ins that refer to them.
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	return Library(handle), err
}

// Symbol returns the address of a symbol, or 0 if the library has no such symbol.
func (l Library) Symbol(name string) uintptr {
	address, _ := purego.Dlsym(uintptr(l), name)
	return address
}
