package parallel_test

import (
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
