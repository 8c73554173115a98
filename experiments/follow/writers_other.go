//go:build !linux

package follow

// openForWriting cannot tell on this system.
func openForWriting(string) bool { return false }
