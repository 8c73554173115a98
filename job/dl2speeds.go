package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

var errDL2Line = errors.New("write (model, mode, batch size, PS, workers, [speed of each worker], ...)")

// readDL2Speeds reads a file with a measurement on each line.
func readDL2Speeds(path string) ([]Measurement, error) {
	var points []Measurement
	err := table.EachLine(path, func(line string, _ bool) error {
		p, ok := parseDL2Line(line)
		if !ok {
			return errDL2Line
		}
		points = append(points, p)
		return nil
	})
	return points, err
}

// parseDL2Line parses a Python tuple of the model, mode, batch size, PS and workers,
// followed by a list of each worker's speed. The job's speed is the sum of that list.
func parseDL2Line(line string) (p Measurement, ok bool) {
	// These are the positions of the fields. The comma before the list makes an empty last field.
	const (
		modelField   = 0
		psField      = 3
		workersField = 4
		numFields    = 6
	)
	head, rest, _ := strings.Cut(line, "[")
	list, _, closed := strings.Cut(rest, "]")
	fields := strings.Split(head, ",")
	if !closed || len(fields) != numFields {
		return Measurement{}, false
	}
	p.Model = strings.Trim(fields[modelField], `('" `)
	_, err := fmt.Sscan(fields[psField]+" "+fields[workersField], &p.PS, &p.Workers)
	if err != nil || p.PS < 0 || p.Workers < 1 || max(p.PS, p.Workers) > MaxTasks {
		return Measurement{}, false
	}
	for text := range strings.SplitSeq(list, ",") {
		speed, ok := table.Finite(strings.TrimSpace(text))
		if !ok {
			return Measurement{}, false
		}
		p.Speed += speed
	}
	return p, true
}
