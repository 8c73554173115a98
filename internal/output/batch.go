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

// A Batch is the set of files that one command writes into a folder. [Batch.Write] stages
// each file under a hidden name, and [Batch.Commit] then gives all of the files their real names.
type Batch struct {
	Dir string

	// Names lists every file that output of this kind may have. A commit removes the
	// listed files that it does not replace, so that old and new output are never mixed.
	Names []string

	// Inputs lists the files that the command reads. A folder stands for all of its files.
	Inputs []string

	// Force allows files that Allot wrote earlier to be replaced.
	Force bool

	// Recognise, if not nil, reports whether a file shows by its contents that Allot
	// wrote it. It is for files that change too often to be kept in the checksum list.
	Recognise func(name string) bool

	staged []string // The files with these names are waiting for a commit.
}

func (b *Batch) path(name string) string {
	return filepath.Join(b.Dir, name)
}

// Check returns an error if a commit would replace or remove a file that it must not.
// The error wraps [fault.ErrExists] only if setting Force would make the check succeed.
func (b *Batch) Check() error {
	var needsForce error
	for _, name := range b.Names {
		err := b.checkFile(name)
		switch {
		case errors.Is(err, fault.ErrExists):
			needsForce = err
		case err != nil:
			return err
		}
	}
	return needsForce
}

// checkFile returns an error if the named file exists and must not be replaced.
func (b *Batch) checkFile(name string) error {
	path := b.path(name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case b.isInput(path):
		return fmt.Errorf("%s %w, and is never replaced; choose another `out`", path, fault.ErrInput)
	case !info.Mode().IsRegular() || !b.isAllotOutput(name):
		return fmt.Errorf("%s already exists and %w, so it is never replaced; move it, or choose another `out`",
			path, fault.ErrForeign)
	case !b.Force:
		return fmt.Errorf("%s %w; choose another `out`, or set `force` to replace it", path, fault.ErrExists)
	default:
		return nil
	}
}

// isInput reports whether the command reads the file at path, or reads the batch's whole folder.
func (b *Batch) isInput(path string) bool {
	for _, input := range b.Inputs {
		if SameFile(input, path) || SameFile(input, b.Dir) {
			return true
		}
	}
	return false
}

// isAllotOutput reports whether Allot wrote the named file.
func (b *Batch) isAllotOutput(name string) bool {
	if b.Recognise != nil && b.Recognise(name) {
		return true
	}
	return matchesChecksum(b.Dir, name)
}

// Write stages a file, whose name must be in b.Names.
func (b *Batch) Write(name string, content Content) error {
	if err := stage(b.path(name), content); err != nil {
		return err
	}
	b.staged = append(b.staged, name)
	return nil
}

// WriteAll stages the files in a map from names to contents, in the order of b.Names.
func (b *Batch) WriteAll(files map[string]Content) error {
	for _, name := range b.Names {
		content := files[name]
		if content == nil {
			continue
		}
		if err := b.Write(name, content); err != nil {
			return err
		}
	}
	return nil
}

// Commit gives the staged files their real names, and removes the other files in b.Names.
// It takes the files in the order of b.Names.
func (b *Batch) Commit() error {
	defer b.Discard()

	// Files may have appeared since the command first checked the folder.
	if err := b.Check(); err != nil {
		return err
	}
	// The checksums come first, so that a crash cannot leave a new file that seems to be the user's.
	if err := b.recordChecksums(); err != nil {
		return err
	}
	for _, name := range b.Names {
		if err := b.commitFile(name); err != nil {
			return err
		}
	}
	return nil
}

// recordChecksums adds the staged files to the folder's checksum list.
func (b *Batch) recordChecksums() error {
	var lines []byte
	for _, name := range b.staged {
		line, err := checksumLine(name, stagedPath(b.path(name)))
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	return appendChecksums(b.Dir, lines)
}

// commitFile replaces the named file by its staged version, or removes the file if none is staged.
func (b *Batch) commitFile(name string) error {
	path := b.path(name)
	if slices.Contains(b.staged, name) {
		return os.Rename(stagedPath(path), path)
	}
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Discard removes the staged files that have not been committed.
func (b *Batch) Discard() {
	for _, name := range b.staged {
		_ = os.Remove(stagedPath(b.path(name))) // The file is gone already if it was committed.
	}
	b.staged = nil
}

// Save stages the files in a map from names to contents, and commits them together with
// any files that were staged before.
func (b *Batch) Save(files map[string]Content) error {
	defer b.Discard()
	if err := b.WriteAll(files); err != nil {
		return err
	}
	return b.Commit()
}

// Remove deletes those files in b.Names that Allot wrote, the lock file and the checksum
// list. It then deletes the folder too, if the folder holds nothing else.
func (b *Batch) Remove() error {
	entries, err := os.ReadDir(b.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	// All files are examined before any is deleted, since examining one needs the checksum list.
	var removable []string
	for _, entry := range entries {
		if b.isRemovable(entry.Name()) {
			removable = append(removable, entry.Name())
		}
	}
	var errs []error
	for _, name := range removable {
		errs = append(errs, os.Remove(b.path(name)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}

	if len(removable) < len(entries) {
		return nil
	}
	return os.Remove(b.Dir)
}

func (b *Batch) isRemovable(name string) bool {
	if name == lockName || name == checksumsName {
		return true
	}
	return slices.Contains(b.Names, name) && b.isAllotOutput(name)
}
