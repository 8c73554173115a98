package profile

import (
	"errors"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/internal/table"
)

// readTGS reads lines of a step's end, in Unix seconds, and its samples a second.
// A log whose throughputs are all 0 is measured in steps a second.
func (r *Run) readTGS() error {
	var ends, perSample []float64
	err := table.EachLine(r.Path, func(line string, whole bool) error {
		if !whole { // TGS buffers its writes, so the last line may stop inside a number
			return nil
		}
		bad, fields := errors.New("write two numbers: the time at which a step ended, and its throughput"), strings.Fields(line)
		if len(fields) != 2 {
			return bad
		}
		end, endOK := table.Finite(fields[0])
		throughput, ok := table.Finite(fields[1])
		if !endOK || !ok || throughput < 0 {
			return bad
		}
		if len(ends) > 0 && end <= ends[len(ends)-1] {
			return errors.New("the time does not rise; a log must hold one run")
		}
		if ends = append(ends, end); throughput > 0 {
			perSample = append(perSample, 1/throughput)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(perSample) == 0 && len(ends) > 1 {
		for i, end := range ends {
			perSample = append(perSample, end-ends[max(i-1, 0)])
		}
	} else if len(perSample) < len(ends) {
		return errors.New(r.Path + ": some throughputs are 0 and some are not; remove the lines of failed steps")
	}
	if r.WarmUp, err = warmUp(perSample); err != nil {
		return err
	}
	r.Used = len(ends) - r.WarmUp
	r.Speed, r.StepTime = 1/stat.Mean(perSample[r.WarmUp:], nil), (ends[len(ends)-1]-ends[r.WarmUp-1])/float64(r.Used)
	return nil
}
