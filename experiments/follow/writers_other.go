//go:build !linux

package follow

// openForWriting reports whether a process is known to have a file open for writing, which this system cannot tell.
func openForWriting(string) bool { return false }
