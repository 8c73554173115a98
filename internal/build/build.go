// Package build identifies the running program, so that stored results from a different
// build of the program are not mistaken for results of this build.
package build

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"runtime"
	"sync"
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
	return hex.EncodeToString(sum)[:idLength]
}

func hashExecutable() ([]byte, error) {
	path, err := executablePath()
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return nil, err
	}
	return hash.Sum(nil), nil
}

func executablePath() (string, error) {
	if runtime.GOOS == "linux" {
		// This path leads to the running program even after the program's file has been replaced.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
