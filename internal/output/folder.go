package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

const lockName = ".lock"

// Lock makes a folder if need be, and keeps other processes from writing to it
// until the lock is closed or this process ends. Closing the lock removes a folder
// that Lock made and in which nothing was written.
func Lock(dir string) (io.Closer, error) {
	_, err := os.Stat(dir)
	l := &lock{dir: dir, madeFolder: errors.Is(err, fs.ErrNotExist)}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	l.file = flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o666))
	locked, err := l.file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("another process is writing to %s; wait for it, or choose another `out`", dir)
	}
	return l, nil
}

type lock struct {
	dir        string
	madeFolder bool
	file       *flock.Flock
}

func (l *lock) Close() error {
	if entries, _ := os.ReadDir(l.dir); l.madeFolder && len(entries) == 1 {
		// An empty folder that cannot be removed does no harm.
		_ = os.Remove(l.file.Path())
		_ = os.Remove(l.dir)
	}
	return l.file.Close()
}

// Fresh returns the first of the names stem-1, stem-2 and so on that is free. If
// another process takes the same one, its lock and its files turn one of the two away.
func Fresh(stem string) string {
	for n := 1; ; n++ {
		dir := fmt.Sprintf("%s-%d", stem, n)
		if _, err := os.Lstat(dir); err != nil {
			return dir
		}
	}
}

// SameFile reports whether two paths lead to one file or folder that exists.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Remove deletes the batch's files that Allot wrote, and then the folder if nothing else is in it.
func (b *Batch) Remove() error {
	entries, err := os.ReadDir(b.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var own []string
	for _, e := range entries {
		if name := e.Name(); name == lockName || name == ledgerName || slices.Contains(b.Names, name) && b.wrote(name) {
			own = append(own, name)
		}
	}
	for _, name := range own {
		err = errors.Join(err, os.Remove(b.path(name)))
	}
	if err == nil && len(own) == len(entries) {
		return os.Remove(b.Dir)
	}
	return err
}
