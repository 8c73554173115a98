package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lockName is the name of the file that the writer of a folder locks.
const lockName = ".lock"

// Lock creates a folder if it does not exist, and keeps other Allot processes from writing
// to the folder until the lock is closed or this process ends. If Lock created the folder
// and nothing was written there, closing the lock removes the folder again.
func Lock(dir string) (io.Closer, error) {
	_, err := os.Stat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return nil, err
	}

	file := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("another process is writing to %s; wait for it, or choose another `out`", dir)
	}
	return &folderLock{dir: dir, createdFolder: isNew, file: file}, nil
}

type folderLock struct {
	dir           string
	createdFolder bool
	file          *flock.Flock
}

func (l *folderLock) Close() error {
	if l.createdFolder && l.holdsOnlyLockFile() {
		// An empty folder that cannot be removed does no harm.
		_ = os.Remove(l.file.Path())
		_ = os.Remove(l.dir)
	}
	return l.file.Close()
}

func (l *folderLock) holdsOnlyLockFile() bool {
	entries, err := os.ReadDir(l.dir)
	return err == nil && len(entries) == 1
}

// Fresh returns the first of the paths stem-1, stem-2 and so on that does not exist.
// Two processes may be given the same path, but [Lock] or [Batch.Check] then refuses the second.
func Fresh(stem string) string {
	for n := 1; ; n++ {
		dir := fmt.Sprintf("%s-%d", stem, n)
		if _, err := os.Lstat(dir); err != nil {
			return dir
		}
	}
}

// SameFile reports whether two paths lead to the same existing file or folder.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
