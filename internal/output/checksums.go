package output

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// checksumsName is the name of a folder's checksum list, which has a line with the
// checksum and the name of each file that Allot has written in the folder. A file that
// has been edited since then no longer matches its line, and so counts as the user's.
// Lines are only ever appended to the list.
const checksumsName = ".allot-files"

// Checksum returns the SHA-256 of a file, in hexadecimal.
func Checksum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// checksumLine returns the line that lists the contents of the file at path under a name.
func checksumLine(name, path string) ([]byte, error) {
	sum, err := Checksum(path)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s %q\n", sum, name), nil
}

// appendChecksums adds lines to a folder's checksum list, and waits until they are on disk.
func appendChecksums(dir string, lines []byte) error {
	f, err := os.OpenFile(filepath.Join(dir, checksumsName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Sync(), f.Close())
}

// matchesChecksum reports whether the named file in a folder is just as Allot wrote it.
func matchesChecksum(dir, name string) bool {
	list, err := os.ReadFile(filepath.Join(dir, checksumsName))
	if err != nil {
		return false
	}
	line, err := checksumLine(name, filepath.Join(dir, name))
	return err == nil && bytes.Contains(list, line)
}
