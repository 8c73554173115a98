package profile

import (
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

	"github.com/allot-sched/allot/internal/table"
)

const (
	nanosecondsPerSecond  = 1e9
	microsecondsPerSecond = 1e6
)

func seconds(nanoseconds uint64) float64 { return float64(nanoseconds) / nanosecondsPerSecond }

// A rankProfile holds the forward passes of one rank, in order of time.
type rankProfile struct {
	rank   int
	passes []forwardPass
}

// readCrossStack measures a folder with profile/, and optionally time/ and dcgm/.
// The run's speed is the slowest rank's steps a second.
func (r *Run) readCrossStack() error {
	files, err := numberedFiles(filepath.Join(r.Path, "profile"))
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%s has no profile/NAME.RANK files, which give the step times", r.Path)
	}
	origin, err := earliestStart(filepath.Join(r.Path, "time"))
	if err != nil {
		return err
	}
	ranks, err := readRanks(files)
	if err != nil {
		return err
	}
	microBatches := r.MicroBatches
	if microBatches == 0 {
		microBatches, err = countMicroBatches(ranks)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Path, err)
		}
	}

	// Between these Unix times, every rank is running and is past its warm-up.
	from, until := math.Inf(-1), math.Inf(1)
	for _, profile := range ranks {
		starts := profile.stepStarts(microBatches)
		warmUp, err := r.addRank(profile.rank, starts)
		if err != nil {
			return err
		}
		origin = min(origin, seconds(starts[0]))
		from = max(from, seconds(starts[warmUp]))
		until = min(until, seconds(starts[len(starts)-1]))
	}
	for i := range r.Steps {
		step := &r.Steps[i]
		step.Start = math.Round((step.Start-origin)*microsecondsPerSecond) / microsecondsPerSecond
	}
	return r.readDCGM(filepath.Join(r.Path, "dcgm"), from, until)
}

// readRanks reads the profile of each rank, in order of rank.
func readRanks(files map[int]string) ([]rankProfile, error) {
	var ranks []rankProfile
	for _, rank := range slices.Sorted(maps.Keys(files)) {
		passes, err := readForwardPasses(files[rank])
		if err != nil {
			return nil, err
		}
		ranks = append(ranks, rankProfile{rank: rank, passes: passes})
	}
	return ranks, nil
}

// addRank adds the steps between a rank's start times to the run, and returns the number
// of warm-up steps. If the rank is the slowest so far, its speed becomes the run's.
func (r *Run) addRank(rank int, starts []uint64) (warmUp int, err error) {
	var times []float64
	for i := 1; i < len(starts); i++ {
		duration := seconds(starts[i] - starts[i-1])
		times = append(times, duration)
		r.Steps = append(r.Steps, Step{Path: r.Path, Rank: rank, Start: seconds(starts[i-1]), Duration: duration})
	}
	warmUp, err = countWarmUp(times)
	if err != nil {
		return 0, fmt.Errorf("rank %d has too few %s events: %w", rank, forwardBegins, err)
	}
	used := len(times) - warmUp
	mean := seconds(starts[len(starts)-1]-starts[warmUp]) / float64(used)
	if mean > r.StepTime {
		r.StepTime = mean
		r.Speed = 1 / mean
		r.Used = used
		r.WarmUp = warmUp
	}
	return warmUp, nil
}

// listFiles returns the paths of the files in a folder whose names have an extension.
// A folder that does not exist has no files.
func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if strings.LastIndex(entry.Name(), ".") > 0 && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// numberedFiles returns the paths of a folder's files by the number after their last dot.
func numberedFiles(dir string) (map[int]string, error) {
	paths, err := listFiles(dir)
	if err != nil {
		return nil, err
	}
	files := map[int]string{}
	for _, path := range paths {
		number, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(path), "."))
		if err != nil || files[number] != "" {
			return nil, fmt.Errorf("%s: each name here must end in a dot and a rank or machine number of its own", path)
		}
		files[number] = path
	}
	return files, nil
}

// earliestStart returns the earliest Unix time on a "start time:" line of a folder's
// files. The result is +Inf if there is no such line.
func earliestStart(dir string) (float64, error) {
	paths, err := listFiles(dir)
	if err != nil {
		return 0, err
	}
	earliest := math.Inf(1)
	readLine := func(line string, _ bool) error {
		text, found := strings.CutPrefix(line, "start time:")
		if !found {
			return nil
		}
		start, ok := table.Finite(strings.TrimSpace(text))
		if !ok {
			return errors.New("write the start time in Unix seconds")
		}
		earliest = min(earliest, start)
		return nil
	}
	var errs []error
	for _, path := range paths {
		errs = append(errs, table.EachLine(path, readLine))
	}
	return earliest, errors.Join(errs...)
}
