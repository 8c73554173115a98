package cuda

import (
	"bytes"
	"sync"

	"github.com/allot-sched/allot/internal/scratch"
)

// A weightStore keeps the weights of a queue's networks on the GPU. Networks that are given the same
// weights one after another, as in validation, share one copy, so that a batch reads them only once.
type weightStore struct {
	*stream
	layout *layout

	mutex      sync.Mutex
	latest     *storedWeights
	latestFlat []float32 // These are the flat weights of latest.
	unused     []*storedWeights
}

// storedWeights are one set of weights on the GPU.
type storedWeights struct {
	buffer
	users int
}

// exchange gives back the weights that a network had, which may be nil, and returns stored weights that equal flat.
func (s *weightStore) exchange(old *storedWeights, flat []float32) (*storedWeights, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.latest == nil || !bytes.Equal(scratch.View[byte](flat), scratch.View[byte](s.latestFlat)) {
		s.giveBack(s.latest) // The store itself counts as a user of the latest weights.
		s.giveBack(old)
		old = nil
		s.latest = s.take()
		s.latestFlat = append(s.latestFlat[:0], flat...)
		_ = s.do(func() { s.setWeights(&s.latest.buffer, s.layout, s.latestFlat) })
	}
	s.latest.users++
	s.giveBack(old)
	return s.latest, s.err
}

func (s *weightStore) giveBack(w *storedWeights) {
	if w == nil {
		return
	}
	w.users--
	if w.users == 0 {
		s.unused = append(s.unused, w)
	}
}

// take returns memory for weights, with one user.
func (s *weightStore) take() *storedWeights {
	w := &storedWeights{}
	if last := len(s.unused) - 1; last >= 0 {
		w, s.unused = s.unused[last], s.unused[:last]
	}
	w.users = 1
	return w
}
