package parallel

import (
	"cmp"
	"sync"
)

// Turns lets tasks that run in parallel each do one step in the order of their numbers, which count from 0.
// Every task that starts must take its turn, or later tasks wait for ever.
type Turns struct {
	changed *sync.Cond
	next    int
}

// NewTurns returns turns of which none has been taken.
func NewTurns() *Turns {
	return &Turns{changed: sync.NewCond(new(sync.Mutex))}
}

// Take waits until all earlier tasks have taken their turns, and then calls step.
func (t *Turns) Take(task int, step func()) {
	t.changed.L.Lock()
	defer t.changed.L.Unlock()
	for t.next < task {
		t.changed.Wait()
	}
	step()
	t.next++
	t.changed.Broadcast()
}

// ChunksInOrder is like [Chunks], with two steps for each chunk. Threads prepare chunks at the same
// time, and then finish them one by one in order. No chunk is finished after one that has an error.
func ChunksInOrder(threads, n, size int, prepare func(thread int, c Chunk) error, finish func(thread int) error) error {
	turns := NewTurns()
	var failure error
	return Chunks(threads, n, size, func(thread int, c Chunk) error {
		err := prepare(thread, c)
		turns.Take(c.Number, func() {
			err = cmp.Or(failure, err)
			if err == nil {
				err = finish(thread)
			}
			failure = err
		})
		return err
	})
}
