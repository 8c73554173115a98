package profile

import (
	"errors"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/internal/table"
)

var errTGSLine = errors.New("write two numbers: the time at which a step ended, and its throughput")

// A throughputLog is the contents of a TGS log.
type throughputLog struct {
	ends      []float64 // ends holds the Unix time at which each step ended.
	perSample []float64 // perSample holds 1/throughput for each step whose throughput is above 0.
}

// addLine parses one line of the log. TGS buffers its writes, so a last line that is
// not whole may stop inside a number, and is left out.
func (l *throughputLog) addLine(line string, whole bool) error {
	if !whole {
		return nil
	}
	fields := strings.Fields(line)
	if len(fields) != 2 {
		return errTGSLine
	}
	end, ok := table.Finite(fields[0])
	if !ok {
		return errTGSLine
	}
	throughput, ok := table.Finite(fields[1])
	if !ok || throughput < 0 {
		return errTGSLine
	}
	if len(l.ends) > 0 && end <= l.ends[len(l.ends)-1] {
		return errors.New("the time does not rise; a log must hold one run")
	}
	l.ends = append(l.ends, end)
	if throughput > 0 {
		l.perSample = append(l.perSample, 1/throughput)
	}
	return nil
}

// stepTimes returns the length of each step. The log does not say when the first step
// began, so that step gets a length of 0. It always belongs to the warm-up.
func (l *throughputLog) stepTimes() []float64 {
	times := make([]float64, len(l.ends))
	for i := 1; i < len(times); i++ {
		times[i] = l.ends[i] - l.ends[i-1]
	}
	return times
}

// readTGS measures a TGS log. The speed is in samples a second, or in steps a second
// if all the log's throughputs are 0.
func (r *Run) readTGS() error {
	var log throughputLog
	if err := table.EachLine(r.Path, log.addLine); err != nil {
		return err
	}
	steps := len(log.ends)
	r.countsSamples = len(log.perSample) > 0

	// perUnit has the seconds that each step took for one unit of work, which is a sample or else a step.
	perUnit := log.perSample
	if !r.countsSamples {
		perUnit = log.stepTimes()
	}
	if len(perUnit) < steps {
		return fmt.Errorf("%s: some throughputs are 0 and some are not; remove the lines of failed steps", r.Path)
	}
	warmUp, err := countWarmUp(perUnit)
	if err != nil {
		return err
	}
	r.WarmUp = warmUp
	r.Used = steps - warmUp
	r.Speed = 1 / stat.Mean(perUnit[warmUp:], nil)
	r.StepTime = (log.ends[steps-1] - log.ends[warmUp-1]) / float64(r.Used)
	return nil
}
