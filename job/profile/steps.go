package profile

import (
	"errors"
	"slices"
)

// A forwardPass is the start of one micro-batch on one rank.
type forwardPass struct {
	start uint64 // The start is in nanoseconds.

	// inFlight counts the earlier micro-batches whose backward passes have not begun, up
	// to a constant. A pipeline drains at the end of each step, so it is least at a step's start.
	inFlight int
}

// drained returns the positions of the passes before which the fewest micro-batches were in flight.
func drained(passes []forwardPass) (positions []int) {
	if len(passes) == 0 {
		return nil
	}
	least := slices.MinFunc(passes, func(a, b forwardPass) int { return a.inFlight - b.inFlight }).inFlight
	for i, p := range passes {
		if p.inFlight == least {
			positions = append(positions, i)
		}
	}
	return positions
}

// period returns the distance between some positions if it is always the same, or else 0.
func period(positions []int) int {
	if len(positions) < 2 {
		return 0
	}
	distance := positions[1] - positions[0]
	for i := 1; i < len(positions); i++ {
		if positions[i]-positions[i-1] != distance {
			return 0
		}
	}
	return distance
}

var errMicroBatches = errors.New("the profile does not show which forward passes make one step; " +
	"set `micro-batches` to the number in a step, which is 1 without a pipeline or gradient accumulation")

// countMicroBatches returns the forward passes in a step. The last stage of a pipeline drains
// after every micro-batch, so it takes the most that any rank shows.
func countMicroBatches(ranks [][]forwardPass) (count int, err error) {
	count = 1
	for _, passes := range ranks {
		starts := drained(passes)
		if len(starts) > 1 && period(starts) == 0 || len(starts) == 1 && len(passes) > 1 {
			return 0, errMicroBatches
		}
		count = max(count, period(starts))
	}
	if count == 1 && slices.ContainsFunc(ranks, pausesRegularly) {
		return 0, errMicroBatches
	}
	return count, nil
}

// pausesRegularly reports whether every nth pass takes clearly longer than the others. That is what
// the optimiser's step looks like between accumulated gradients, but so does regular logging.
func pausesRegularly(passes []forwardPass) bool {
	var times []uint64
	for i := 1; i < len(passes); i++ {
		times = append(times, passes[i].start-passes[i-1].start)
	}
	if len(times) < 4 {
		return false
	}
	usual := slices.Sorted(slices.Values(times))[len(times)/4]
	var pauses []int
	for i := 1; i < len(times); i++ { // The first pass is slow in any case.
		if float64(times[i]) > 1.1*float64(usual) {
			pauses = append(pauses, i)
		}
	}
	n := period(pauses)
	return n > 1 && pauses[len(pauses)-1]+n >= len(times) && pauses[0] <= n
}

// stepStarts returns when each of a rank's steps began.
func stepStarts(passes []forwardPass, microBatches int) (starts []uint64) {
	positions := drained(passes)
	if len(positions) == 0 {
		return nil
	}
	first := positions[0]
	if period(positions) == 0 { // Without backward passes, or with uneven steps, only the count can tell.
		first = 0
	}
	for i := first; i < len(passes); i += microBatches {
		starts = append(starts, passes[i].start)
	}
	return starts
}
