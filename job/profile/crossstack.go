package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// readCrossStack measures a folder with profile/, and optionally time/ and dcgm/.
// Its speed is the slowest rank's steps a second.
func (r *Run) readCrossStack(microBatches int) error {
	profiles, err := numberedFiles(filepath.Join(r.Path, "profile"))
	if err == nil && len(profiles) == 0 {
		err = fmt.Errorf("%s has no profile/NAME.RANK files, which give the step times", r.Path)
	}
	if err != nil {
		return err
	}
	origin, err := earliestStart(filepath.Join(r.Path, "time"))
	if err != nil {
		return err
	}
	ranks := slices.Sorted(maps.Keys(profiles))
	passes := make([][]forwardPass, len(ranks))
	for i, rank := range ranks {
		if passes[i], err = readForwardPasses(profiles[rank]); err != nil {
			return err
		}
	}
	if microBatches == 0 {
		if microBatches, err = countMicroBatches(passes); err != nil {
			return fmt.Errorf("%s: %w", r.Path, err)
		}
	}
	from, until := math.Inf(-1), math.Inf(1) // Between these times, every rank is past its warm-up.
	for i, rank := range ranks {
		starts := stepStarts(passes[i], microBatches)
		var times []float64
		for i := 1; i < len(starts); i++ {
			times = append(times, float64(starts[i]-starts[i-1])/1e9)
			r.Steps = append(r.Steps, Step{r.Path, rank, float64(starts[i-1]) / 1e9, times[i-1]})
		}
		skip, err := warmUp(times)
		if err != nil {
			return fmt.Errorf("rank %d has too few marker_forward_B events: %w", rank, err)
		}
		first, last := starts[skip], starts[len(times)]
		if mean := float64(last-first) / 1e9 / float64(len(times)-skip); mean > r.StepTime {
			r.StepTime, r.Speed, r.Used, r.WarmUp = mean, 1/mean, len(times)-skip, skip
		}
		from, until, origin = max(from, float64(first)/1e9), min(until, float64(last)/1e9), min(origin, float64(starts[0])/1e9)
	}
	for i := range r.Steps {
		r.Steps[i].Start = math.Round((r.Steps[i].Start-origin)*1e6) / 1e6
	}
	return r.readDCGM(filepath.Join(r.Path, "dcgm"), from, until)
}

// listFolder returns nothing for a folder that does not exist.
func listFolder(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.LastIndex(e.Name(), ".") > 0 && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return paths, err
}

// numberedFiles returns a folder's files by the number after their last dot.
func numberedFiles(dir string) (map[int]string, error) {
	paths, err := listFolder(dir)
	files := map[int]string{}
	for _, path := range paths {
		id, err := strconv.Atoi(filepath.Ext(path)[1:])
		if err != nil || files[id] != "" {
			return nil, fmt.Errorf("%s: each name here must end in a dot and a rank or machine number of its own", path)
		}
		files[id] = path
	}
	return files, err
}

func earliestStart(dir string) (float64, error) {
	earliest := math.Inf(1)
	paths, err := listFolder(dir)
	for _, path := range paths {
		err = errors.Join(err, table.EachLine(path, func(line string, _ bool) error {
			if text, found := strings.CutPrefix(line, "start time:"); found {
				start, ok := table.Finite(strings.TrimSpace(text))
				if earliest = min(earliest, start); !ok {
					return errors.New("write the start time in Unix seconds")
				}
			}
			return nil
		}))
	}
	return earliest, err
}

// Field numbers, from Paddle's profiler.proto.
const (
	profileEvents = 1
	eventName     = 1
	eventStart    = 2
	eventDetail   = 9
)

const maxProfileBytes = 1 << 30

// eachField visits the varint and length-delimited fields of a protobuf message.
func eachField(message []byte, do func(field protowire.Number, number uint64, data []byte)) error {
	for len(message) > 0 {
		field, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		_, _, tag := protowire.ConsumeTag(message)
		switch kind {
		case protowire.VarintType:
			number, _ := protowire.ConsumeVarint(message[tag:])
			do(field, number, nil)
		case protowire.BytesType:
			data, _ := protowire.ConsumeBytes(message[tag:])
			do(field, 0, data)
		}
		message = message[n:]
	}
	return nil
}

// readForwardPasses returns a rank's forward passes, in order of time.
func readForwardPasses(path string) (passes []forwardPass, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxProfileBytes {
		return nil, fmt.Errorf("%s is %w of 1 GiB; profile fewer steps", path, fault.ErrLimit)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	type marker struct {
		at    uint64
		phase string
	}
	var markers []marker
	var inner error
	err = eachField(data, func(field protowire.Number, _ uint64, event []byte) {
		if field != profileEvents || inner != nil {
			return
		}
		var at uint64
		var name, detail []byte
		inner = eachField(event, func(field protowire.Number, number uint64, data []byte) {
			switch field {
			case eventName:
				name = data
			case eventStart:
				at = number
			case eventDetail:
				detail = data
			}
		})
		if string(name) == "marker/compute/MarkerCUDA" {
			markers = append(markers, marker{at, string(detail)})
		}
	})
	if err = cmp.Or(err, inner); err != nil {
		return nil, fmt.Errorf("%s is cut short, or is not one of Paddle's profiles: %w", path, err)
	}
	slices.SortStableFunc(markers, func(a, b marker) int { return cmp.Compare(a.at, b.at) })
	inFlight := 0
	for _, m := range slices.Compact(markers) {
		switch m.phase {
		case "marker_forward_B":
			passes = append(passes, forwardPass{m.at, inFlight})
			inFlight++
		case "marker_backward_B":
			inFlight--
		}
	}
	return passes, nil
}
