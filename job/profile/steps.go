package profile

import (
	"errors"
	"slices"
)

// A profile marks forward and backward passes, but not steps. This file finds the steps.
// A pipeline drains at the end of each step, so a step begins with a forward pass before
// which the fewest micro-batches are in flight.

// A forwardPass is the start of one micro-batch on one rank.
type forwardPass struct {
	start uint64 // start is a Unix time in nanoseconds.

	// inFlight counts the earlier micro-batches whose backward passes have not begun.
	// The count is off by a constant if the profile begins in the middle of a step.
	inFlight int
}

// drained returns the positions of the passes before which the fewest micro-batches were in flight.
func drained(passes []forwardPass) []int {
	if len(passes) == 0 {
		return nil
	}
	fewest := passes[0].inFlight
	for _, pass := range passes {
		fewest = min(fewest, pass.inFlight)
	}
	var positions []int
	for i, pass := range passes {
		if pass.inFlight == fewest {
			positions = append(positions, i)
		}
	}
	return positions
}

// period returns the distance between successive positions if that distance is always
// the same. Otherwise period returns 0.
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

// countMicroBatches returns the number of forward passes in a step. The last stage of a
// pipeline drains after every micro-batch, so the answer is the most that any rank shows.
func countMicroBatches(ranks []rankProfile) (int, error) {
	count := 1
	for _, rank := range ranks {
		starts := drained(rank.passes)
		drainsUnevenly := len(starts) > 1 && period(starts) == 0
		drainsOnce := len(starts) == 1 && len(rank.passes) > 1
		if drainsUnevenly || drainsOnce {
			return 0, errMicroBatches
		}
		count = max(count, period(starts))
	}
	if count == 1 && slices.ContainsFunc(ranks, rankProfile.pausesRegularly) {
		return 0, errMicroBatches
	}
	return count, nil
}

// pausesRegularly reports whether every nth pass is slow, from the start of the profile to
// its end. The optimiser's step between accumulated gradients causes such pauses, but so
// does regular logging, and only the user can tell which it is.
func (p rankProfile) pausesRegularly() bool {
	var times []uint64
	for i := 1; i < len(p.passes); i++ {
		times = append(times, p.passes[i].start-p.passes[i-1].start)
	}
	// The usual time is the lower quartile, since up to half of the passes may be slow.
	const quarters = 4
	if len(times) < quarters {
		return false
	}
	usual := slices.Sorted(slices.Values(times))[len(times)/quarters]

	var pauses []int
	for i := 1; i < len(times); i++ { // The first pass is slow in any case.
		if float64(times[i]) > slowFactor*float64(usual) {
			pauses = append(pauses, i)
		}
	}
	n := period(pauses)
	if n <= 1 {
		return false
	}
	first, last := pauses[0], pauses[len(pauses)-1]
	return first <= n && last+n >= len(times)
}

// stepStarts returns the time, in nanoseconds, at which each of the rank's steps began.
func (p rankProfile) stepStarts(microBatches int) []uint64 {
	// Without backward passes, or with uneven steps, counting starts from the first pass.
	first := 0
	if positions := drained(p.passes); period(positions) > 0 {
		first = positions[0]
	}
	var starts []uint64
	for i := first; i < len(p.passes); i += microBatches {
		starts = append(starts, p.passes[i].start)
	}
	return starts
}
