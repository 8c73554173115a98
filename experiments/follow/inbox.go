package follow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An inbox finds the files that are whole and new.
type inbox struct {
	Options
	say  func(string)
	seen map[string]sighting
}

// A sighting is a file as it last was.
type sighting struct {
	size     int64
	modified time.Time
	since    time.Time // when it was first seen so
	checksum string    // once it has settled
	ended    bool      // with a whole line
}

const (
	pollEvery  = 200 * time.Millisecond
	doneSuffix = ".done" // of an empty file that vouches for the one so named
)

// next waits for the first file, by name, whose checksum is not among those taken.
func (in *inbox) next(ctx context.Context, taken map[string]bool) (name, checksum string, err error) {
	for {
		entries, err := os.ReadDir(in.Inbox)
		if err != nil {
			return "", "", fmt.Errorf("`follow`: %w", err)
		}
		found := ""
		for _, e := range entries { // all of them, so that they settle side by side
			sum := in.settled(e.Name())
			if found == "" && sum != "" && !taken[sum] {
				found, checksum = e.Name(), sum
			}
		}
		if found != "" {
			return found, checksum, nil
		}
		select {
		case <-ctx.Done():
			return "", "", ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

func unfinishedName(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{doneSuffix, ".tmp", ".part", ".partial", ".crdownload"}, filepath.Ext(name))
}

// settled returns a file's checksum if it is whole: it has a marker beside it, or
// it has stopped changing, ends a line and is not open for writing.
func (in *inbox) settled(name string) string {
	path := filepath.Join(in.Inbox, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || unfinishedName(name) {
		return ""
	}
	s := in.seen[name]
	defer func() { in.seen[name] = s }()
	if s.size != info.Size() || !s.modified.Equal(info.ModTime()) {
		s = sighting{size: info.Size(), modified: info.ModTime(), since: time.Now()}
	}
	_, err = os.Stat(path + doneSuffix)
	vouched := err == nil
	if s.checksum == "" && (vouched || time.Since(s.since) >= in.Settle && !openForWriting(path)) {
		if err := s.read(path, info); err != nil {
			return ""
		}
		if !s.ended && !vouched {
			in.say(fmt.Sprintf("Waiting for %s, whose last line has no end. If it is whole, create %s.", name, name+doneSuffix))
		}
	}
	if !s.ended && !vouched {
		return ""
	}
	return s.checksum
}

func (s *sighting) read(path string, info fs.FileInfo) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum, tail := sha256.New(), make([]byte, min(info.Size(), 2))
	if _, err := io.Copy(sum, f); err != nil {
		return err
	}
	if _, err := f.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return err
	}
	// Gzip and JSON show by themselves whether they are cut short.
	s.checksum, s.ended = fmt.Sprintf("%x", sum.Sum(nil)), strings.HasSuffix(strings.TrimSuffix(string(tail), "\x00"), "\n") || slices.Contains([]string{".gz", ".json"}, filepath.Ext(path))
	return nil
}
