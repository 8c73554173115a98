package agent

import (
	"context"
	"fmt"
)

// A Group is the processes that share a run, as MPI's ranks do. All ranks make the
// same calls in the same order, and only rank 0 touches the run's folder.
type Group interface {
	// Rank returns the number of this process, counted from 0.
	Rank() int

	// LocalRank returns the number of this process among those of its machine.
	LocalRank() int

	// Size returns the number of processes.
	Size() int

	// Sum and Sum32 replace each value by its sum over all ranks.
	Sum(values []float64) error
	Sum32(values []float32) error

	// Broadcast returns, on every rank, the data that rank 0 gave.
	Broadcast(data []byte) ([]byte, error)
}

// singleProcess is the group of a process that works alone.
type singleProcess struct{}

func (singleProcess) Rank() int                             { return 0 }
func (singleProcess) LocalRank() int                        { return 0 }
func (singleProcess) Size() int                             { return 1 }
func (singleProcess) Sum([]float64) error                   { return nil }
func (singleProcess) Sum32([]float32) error                 { return nil }
func (singleProcess) Broadcast(data []byte) ([]byte, error) { return data, nil }

// onAnyRank reports whether a condition is true on at least one rank.
func onAnyRank(g Group, condition bool) (bool, error) {
	count := []float64{0}
	if condition {
		count[0] = 1
	}
	err := g.Sum(count)
	return count[0] > 0, err
}

// checkAgreement returns an error on every rank unless all ranks give the same description of a subject.
func checkAgreement(g Group, subject, description string) error {
	var sent []byte
	if g.Rank() == 0 {
		sent = []byte(description)
	}
	received, err := g.Broadcast(sent)
	if err != nil {
		return err
	}
	differs, err := onAnyRank(g, string(received) != description)
	if err != nil || !differs {
		return err
	}
	return fmt.Errorf("the ranks differ in their %s; start every rank with the same program, flags and files", subject)
}

// checkCancelled returns [context.Canceled] on every rank if the context has ended on any rank.
func checkCancelled(ctx context.Context, g Group) error {
	cancelled, err := onAnyRank(g, ctx.Err() != nil)
	if err != nil || !cancelled {
		return err
	}
	return context.Canceled
}
