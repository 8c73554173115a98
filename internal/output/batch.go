package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/fault"
)

// A Batch is the files that one command writes into a folder. They are staged one
// by one under hidden names, and take their places together on [Batch.Commit].
type Batch struct {
	Dir string

	// Names lists every file that output of this kind may have. A commit removes
	// those that it does not replace, so that old and new output are never mixed.
	Names []string

	// Inputs are the files that the command reads. A folder stands for all of its files.
	Inputs []string

	// Force allows files that Allot wrote earlier to be replaced.
	Force bool

	// Recognise, if set, reports whether a file shows by its contents that Allot
	// wrote it. It is for files that change too often to be kept in the ledger.
	Recognise func(name string) bool

	staged []string
}

func (b *Batch) path(name string) string { return filepath.Join(b.Dir, name) }

// Check reports a file that the batch would replace and must not.
func (b *Batch) Check() (err error) {
	for _, name := range b.Names {
		refusal := b.check(name)
		if errors.Is(refusal, fault.ErrExists) { // Do not advise force where another file would still be refused.
			err = refusal
		} else if refusal != nil {
			return refusal
		}
	}
	return err
}

func (b *Batch) check(name string) error {
	path := b.path(name)
	info, err := os.Lstat(path)
	isInput := func(input string) bool { return SameFile(input, path) || SameFile(input, b.Dir) }
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case slices.ContainsFunc(b.Inputs, isInput):
		return fmt.Errorf("%s %w, and is never replaced; choose another `out`", path, fault.ErrInput)
	case !info.Mode().IsRegular() || !b.wrote(name):
		return fmt.Errorf("%s already exists and %w, so it is never replaced; move it, or choose another `out`", path, fault.ErrForeign)
	case !b.Force:
		return fmt.Errorf("%s %w; choose another `out`, or set `force` to replace it", path, fault.ErrExists)
	}
	return nil
}

func (b *Batch) wrote(name string) bool {
	return b.Recognise != nil && b.Recognise(name) || inLedger(b.Dir, name)
}

// Write stages a file.
func (b *Batch) Write(name string, content Content) error {
	if err := writePartial(b.path(name), content); err != nil {
		return err
	}
	b.staged = append(b.staged, name)
	return nil
}

// Commit puts the staged files in their places, in the order of Names.
func (b *Batch) Commit() error {
	defer b.Discard()
	if err := b.Check(); err != nil { // Files may have appeared while the command ran.
		return err
	}
	var lines []byte
	for _, name := range b.staged {
		line, err := ledgerLine(name, partial(b.path(name)))
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	if err := appendToLedger(b.Dir, lines); err != nil {
		return err
	}
	for _, name := range b.Names {
		if err := b.replace(name); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) replace(name string) error {
	path := b.path(name)
	if slices.Contains(b.staged, name) {
		return os.Rename(partial(path), path)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Discard removes whatever is staged.
func (b *Batch) Discard() {
	for _, name := range b.staged {
		_ = os.Remove(partial(b.path(name))) // The file is gone already if it was committed.
	}
	b.staged = nil
}

// Save stages files, by name, and commits them with any that were staged before.
func (b *Batch) Save(files map[string]Content) error {
	defer b.Discard()
	for _, name := range b.Names {
		if content := files[name]; content != nil {
			if err := b.Write(name, content); err != nil {
				return err
			}
		}
	}
	return b.Commit()
}
