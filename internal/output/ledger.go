package output

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A folder's ledger has a line for each file that Allot has written there, with
// the file's checksum. A file that has been edited since no longer matches its
// line, and so counts as the user's. Lines are only ever appended.
const ledgerName = ".allot-files"

// ledgerLine returns the line that a file has under a name.
func ledgerLine(name, path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%x %q\n", hash.Sum(nil), name), nil
}

func appendToLedger(dir string, lines []byte) error {
	f, err := os.OpenFile(filepath.Join(dir, ledgerName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Sync(), f.Close())
}

// inLedger reports whether a file is just as Allot wrote it.
func inLedger(dir, name string) bool {
	ledger, err := os.ReadFile(filepath.Join(dir, ledgerName))
	if err != nil {
		return false
	}
	line, err := ledgerLine(name, filepath.Join(dir, name))
	return err == nil && bytes.Contains(ledger, line)
}
