package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/internal/output"
)

// outputFlags say where a command writes.
type outputFlags struct {
	path  string
	force bool
}

func (f *outputFlags) bind(c *cobra.Command, help string) {
	c.Flags().SortFlags = false
	c.Flags().StringVar(&f.path, "out", "", help)
	c.Flags().BoolVar(&f.force, "force", false, "replace what an earlier command wrote there")
}

// folder returns --out, or else a new folder named after stem.
func (f *outputFlags) folder(stem string) string {
	return cmp.Or(f.path, output.Fresh(filepath.FromSlash(stem)))
}

// claim locks the folder, in which none of the named files may be left.
func (f *outputFlags) claim(stem string, files ...string) (dir string, lock io.Closer, err error) {
	dir = f.folder(stem)
	if lock, err = output.Lock(dir); err != nil {
		return "", nil, err
	}
	if err := output.Claim(dir, f.force, files...); err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return dir, lock, nil
}

// writeFile writes to --out, or else to standard output.
func (f *outputFlags) writeFile(fill func(io.Writer) error) error {
	if f.path == "" {
		return fill(os.Stdout)
	}
	if !f.force {
		if err := output.Claim(filepath.Dir(f.path), false, filepath.Base(f.path)); err != nil {
			return err
		}
	}
	return output.Write(f.path, fill)
}
