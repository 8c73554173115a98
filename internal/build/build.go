// Package build identifies the running program, so that results which another
// build computed are not taken for this one's.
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

// ID returns a hash of the executable. If the executable cannot be read, it
// returns a random value, so that nothing stored is reused.
var ID = sync.OnceValue(func() string {
	path, err := os.Executable()
	if runtime.GOOS == "linux" {
		path = "/proc/self/exe" // This is the running program even after its file has been replaced.
	}
	if err == nil {
		if sum, err := hashFile(path); err == nil {
			return hex.EncodeToString(sum[:6])
		}
	}
	return rand.Text()[:12]
})

func hashFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hash.Sum(nil), err
}
