package parallel_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/parallel"
)

func TestChunksTakeTurnsInOrderAndReportTheLowestError(t *testing.T) {
	const firstFailing = 50
	turns := parallel.NewTurns()
	var starts []int
	err := parallel.Chunks(8, 1000, 10, func(_ int, c parallel.Chunk) error {
		turns.Take(c.Number, func() { starts = append(starts, c.Start) })
		if c.Number >= firstFailing {
			return fmt.Errorf("%d to %d", c.Start, c.End)
		}
		return nil
	})
	if got, want := fmt.Sprint(err), "500 to 510"; got != want {
		t.Errorf("got the error %q, want %q", got, want)
	}
	if len(starts) <= firstFailing || !slices.IsSorted(starts) {
		t.Errorf("the chunks took their turns as %v", starts)
	}
}

func TestNoChunkIsFinishedAfterAnError(t *testing.T) {
	const threads, failing = 8, 50
	var prepared [threads]int
	var finished []int
	prepare := func(thread int, c parallel.Chunk) error {
		prepared[thread] = c.Number
		if c.Number == failing {
			return errors.New("it failed")
		}
		return nil
	}
	finish := func(thread int) error {
		finished = append(finished, prepared[thread])
		return nil
	}
	err := parallel.ChunksInOrder(threads, 1000, 10, prepare, finish)
	if err == nil || len(finished) != failing || !slices.IsSorted(finished) {
		t.Errorf("got the error %v, after finishing the chunks %v", err, finished)
	}
}
