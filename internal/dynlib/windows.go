//go:build windows

package dynlib

import "golang.org/x/sys/windows"

func open(name string) (Library, error) {
	handle, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	return Library(handle), err
}

// Symbol returns the address of a symbol, or 0.
func (l Library) Symbol(name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(l), name)
	return address
}
