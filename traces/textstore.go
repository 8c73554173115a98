package traces

import (
	"hash/maphash"
	"strings"
)

// A textStore keeps copies of cells next to each other, which is faster than allocating memory for each.
type textStore struct {
	block strings.Builder

	// recent holds names that have been kept, each in the slot that its hash gives.
	// A map of all names would be slow for a log in which most jobs have names of their own.
	recent []string
}

// keep returns a copy of a text.
func (s *textStore) keep(text string) string {
	const blockBytes = 16 << 10
	if s.block.Len()+len(text) > s.block.Cap() {
		s.block.Reset()
		s.block.Grow(blockBytes)
	}
	start := s.block.Len()
	s.block.WriteString(text)
	return s.block.String()[start:]
}

// share is like keep for a name that many records may have. Most such records then share one copy.
func (s *textStore) share(name string) string {
	if name == "" {
		return ""
	}
	return s.shareText(name)
}

var nameSeed = maphash.MakeSeed()

// shareText is the rest of share, which is kept short enough to be inlined, since most names are empty.
func (s *textStore) shareText(name string) string {
	const slots = 4096
	if s.recent == nil {
		s.recent = make([]string, slots)
	}
	slot := &s.recent[maphash.String(nameSeed, name)%slots]
	if *slot != name {
		*slot = s.keep(name)
	}
	return *slot
}
