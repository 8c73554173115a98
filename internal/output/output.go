// Package output guards the files that commands write. A file is replaced whole
// or not at all, old output goes only once all of the new is on disk, a file that
// Allot did not write is never replaced, and a folder has one writer.
package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/allot-sched/allot/internal/table"
)

// A Content writes what a file is to hold.
type Content = func(io.Writer) error

// Bytes returns the content that is data.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// CSV returns the content that is a slice of structs as a table.
func CSV(rows any) Content {
	return func(w io.Writer) error { return table.Write(w, rows) }
}

// Write replaces a file once all of its content is on disk. It asks no questions,
// so it is for files that [Batch.Check] has cleared.
func Write(path string, content Content) error {
	if err := writePartial(path, content); err != nil {
		return err
	}
	if err := os.Rename(partial(path), path); err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), os.Remove(partial(path)))
	}
	return nil
}

// partial returns where a file is kept until it is complete. The name is fixed,
// so that what a killed process leaves behind is reused by the next.
func partial(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
}

func writePartial(path string, content Content) error {
	f, err := os.Create(partial(path))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	buffered := bufio.NewWriterSize(f, 1<<16)
	err = content(buffered)
	if err == nil {
		err = errors.Join(buffered.Flush(), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), os.Remove(f.Name()))
	}
	return nil
}
