package follow

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
)

const (
	pollInterval = 200 * time.Millisecond

	// An empty file named NAME.done is a marker, which tells that the file NAME is whole.
	markerSuffix = ".done"
)

var (
	// ignoredExtensions are those of markers, and of files that are still being copied or downloaded.
	ignoredExtensions = []string{markerSuffix, ".tmp", ".part", ".partial", ".crdownload"}

	// selfDelimitingExtensions are those of formats whose readers can tell if a file is cut short.
	selfDelimitingExtensions = []string{".gz", ".json"}
)

// An inbox finds the files in a folder that are whole and new.
type inbox struct {
	dir    string
	settle time.Duration
	say    func(string)
	files  map[string]*fileState
}

// A fileState is what the inbox knows of a file since the file last changed.
type fileState struct {
	size      int64
	modified  time.Time
	firstSeen time.Time

	// The file is read once it has settled. Until then the checksum is empty.
	checksum string
	endsWell bool // The file ends with a whole line, or has a format that needs none.
}

func newInbox(o Options, say func(string)) *inbox {
	return &inbox{dir: o.Inbox, settle: o.Settle, say: say, files: map[string]*fileState{}}
}

func (in *inbox) path(name string) string {
	return filepath.Join(in.dir, name)
}

// next waits for a whole file whose checksum is not among those taken, and returns the first such file by name.
func (in *inbox) next(ctx context.Context, taken map[string]bool) (name, checksum string, err error) {
	for {
		entries, err := os.ReadDir(in.dir)
		if err != nil {
			return "", "", fault.InSetting("follow", "%w", err)
		}
		// The loop looks at every file, even after it has found one, so that the files settle side by side.
		for _, e := range entries {
			sum, whole := in.checksumIfWhole(e.Name())
			if name == "" && whole && !taken[sum] {
				name = e.Name()
				checksum = sum
			}
		}
		if name != "" {
			return name, checksum, nil
		}
		select {
		case <-ctx.Done():
			return "", "", ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// checksumIfWhole returns a file's checksum if the file is whole. A file is whole if it has a
// marker beside it, or if it has stopped changing, is not open for writing, and ends a line.
func (in *inbox) checksumIfWhole(name string) (checksum string, whole bool) {
	path := in.path(name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || isIgnored(name) {
		return "", false
	}
	state := in.files[name]
	if state == nil || state.size != info.Size() || !state.modified.Equal(info.ModTime()) {
		state = &fileState{size: info.Size(), modified: info.ModTime(), firstSeen: time.Now()}
		in.files[name] = state
	}
	_, err = os.Stat(path + markerSuffix)
	marked := err == nil

	if state.checksum == "" {
		if !marked && (time.Since(state.firstSeen) < in.settle || openForWriting(path)) {
			return "", false
		}
		if err := state.read(path); err != nil {
			return "", false
		}
		if !marked && !state.endsWell {
			in.say(fmt.Sprintf("Waiting for %s, whose last line has no end. If it is whole, create %s.",
				name, name+markerSuffix))
		}
	}
	return state.checksum, marked || state.endsWell
}

func isIgnored(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains(ignoredExtensions, filepath.Ext(name))
}

// read fills in the file's checksum and whether the file ends well.
func (s *fileState) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()

	// In little-endian UTF-16, a zero byte follows the newline.
	tail := make([]byte, min(s.size, 2))
	if _, err := f.ReadAt(tail, s.size-int64(len(tail))); err != nil {
		return err
	}
	endsLine := bytes.HasSuffix(tail, []byte("\n")) || bytes.Equal(tail, []byte("\n\x00"))
	s.endsWell = endsLine || slices.Contains(selfDelimitingExtensions, filepath.Ext(path))
	s.checksum, err = output.Checksum(path)
	return err
}
