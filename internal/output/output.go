// Package output writes the files of commands without losing data. It keeps four rules:
//
//   - A file is replaced whole or not at all.
//   - Old output is removed only when all of the new output is on disk.
//   - A file that Allot did not write is never replaced.
//   - Only one process writes to a folder at a time.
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

// New files and folders have these permissions, less the user's umask.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

const bufferBytes = 64 << 10

// A Content is a function that writes the contents of a file.
type Content = func(io.Writer) error

// Bytes returns a Content that writes data.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// CSV returns a Content that writes a slice of structs as a table.
func CSV(rows any) Content {
	return func(w io.Writer) error {
		return table.Write(w, rows)
	}
}

// Write creates or replaces a file, once all of the new content is on disk. Write does not
// check what it replaces, so it is for files that [Batch.Check] has already allowed.
func Write(path string, content Content) error {
	if err := stage(path, content); err != nil {
		return err
	}
	if err := os.Rename(stagedPath(path), path); err != nil {
		return errors.Join(writeError(path, err), os.Remove(stagedPath(path)))
	}
	return nil
}

// stagedPath returns the hidden path at which a file is kept until it is complete. The
// name is fixed, so that a file left by a killed process is overwritten by the next process.
func stagedPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
}

// stage writes content to stagedPath(path). After an error it leaves no file there.
func stage(path string, content Content) error {
	f, err := os.Create(stagedPath(path))
	if err != nil {
		return writeError(path, err)
	}
	writeErr := writeAndSync(f, content)
	closeErr := f.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return errors.Join(writeError(path, err), os.Remove(f.Name()))
	}
	return nil
}

// writeAndSync writes content to a file, and waits until the content is on disk.
func writeAndSync(f *os.File, content Content) error {
	buffered := bufio.NewWriterSize(f, bufferBytes)
	if err := content(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return f.Sync()
}

func writeError(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, err)
}
