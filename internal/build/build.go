// Package build identifies the running program, so that stored results from a different
// build of the program are not mistaken for results of this build.
package build

import (
	"crypto/rand"
	"os"
	"runtime"
	"sync"

	"github.com/allot-sched/allot/internal/output"
)

// idLength is the number of characters in an ID.
const idLength = 12

// ID returns a hash of the executable. If the executable cannot be read, ID returns a
// random value, so that no stored result is reused. All calls in a process agree.
func ID() string { return cachedID() }

var cachedID = sync.OnceValue(computeID)

func computeID() string {
	sum, err := hashExecutable()
	if err != nil {
		return rand.Text()[:idLength]
	}
	return sum[:idLength]
}

func hashExecutable() (string, error) {
	if runtime.GOOS == "linux" {
		// This path leads to the running program even after the program's file has been replaced.
		return output.Checksum("/proc/self/exe")
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return output.Checksum(path)
}
