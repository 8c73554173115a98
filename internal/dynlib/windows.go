//go:build windows

package dynlib

import "golang.org/x/sys/windows"

func open(name string) (Library, error) {
	// Only the system folder is searched, so that a file in the working folder cannot pose as a driver.
	handle, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	return Library(handle), err
}

// Symbol returns the address of a symbol, or 0 if the library has no such symbol.
func (l Library) Symbol(name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(l), name)
	return address
}
