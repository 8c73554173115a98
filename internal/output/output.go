// Package output guards the files that commands write: nothing is overwritten
// unasked, a file is replaced whole or not at all, and a folder has one writer.
package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/allot-sched/allot/internal/table"
)

const lockName = ".lock"

// Lock makes a folder if need be, and keeps other processes from writing to it
// until the lock is closed or this process ends.
func Lock(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o666))
	switch got, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	case !got:
		return nil, fmt.Errorf("another process is writing to %s, and holds its lock; wait for it, or choose another --out", dir)
	}
	return lock, nil
}

// ErrExists is wrapped by the error for output that would overwrite something.
var ErrExists = errors.New("already exists")

// Claim fails if any of the named files is in a folder or, with force, removes them.
func Claim(dir string, force bool, names ...string) error {
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch info, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !force || info.IsDir():
			return fmt.Errorf("%s %w; choose another --out, or pass --force to replace it", path, ErrExists)
		default:
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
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

// Write replaces a file with what fill writes, once that is all on disk.
func Write(path string, fill func(io.Writer) error) error {
	// A fixed name, since one writer holds the folder: a killed run leaves no litter behind.
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
	f, err := os.Create(partial)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	buffered := bufio.NewWriterSize(f, 1<<16)
	if err = fill(buffered); err == nil {
		err = errors.Join(buffered.Flush(), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), os.Remove(partial))
	}
	return nil
}

// WriteBytes is like [Write] for data at hand.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteCSV is like [Write] for a slice of structs.
func WriteCSV(path string, rows any) error {
	return Write(path, func(w io.Writer) error { return table.Write(w, rows) })
}
