package experiments

import (
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// Logs tells which workloads are tested on the same log, so that a log counts once in a pooled
// verdict, however often it is listed. The zero value is ready to use.
type Logs struct {
	known []signature // The log with the number n is at index n-1.
}

// Number returns the number of the log from which a workload's test jobs come. Numbers count from 1.
// Two logs get one number if they share at least half of the smaller log's jobs. Settings, origins,
// file names, job ids and a shift in time make no difference.
func (l *Logs) Number(w *Workload) int {
	s := w.signature()
	for i, known := range l.known {
		if mostlyShared(s.jobs, known.jobs) || mostlyShared(s.sequences, known.sequences) {
			return i + 1
		}
	}
	l.known = append(l.known, s)
	return len(l.known)
}

// A signature holds hashes of a log's jobs. The hashes of single jobs recognise a selection of the log's
// rows. The hashes of sequences of consecutive jobs recognise a copy with other ids or at another time.
type signature struct {
	jobs      map[uint64]bool
	sequences map[uint64]bool
}

// signature returns the signature of the whole traces from which the test jobs come.
func (w *Workload) signature() signature {
	sources := w.testTraces
	if len(sources) == 0 {
		sources = w.trainTraces
	}
	s := signature{jobs: map[uint64]bool{}, sequences: map[uint64]bool{}}
	for _, t := range sources {
		jobs := make([]job.Job, len(t.Records))
		positions := make([]position, len(t.Records))
		for i := range jobs {
			jobs[i].Record = &t.Records[i]
			positions[i].job = i
			s.jobs[traces.Fingerprint(jobs[i])] = true
		}
		for first := 0; first+repeatLength <= len(jobs); first++ {
			s.sequences[sequenceKey(jobs, positions[first:first+repeatLength])] = true
		}
	}
	return s
}

// mostlyShared reports whether at least half of the smaller set is in the larger set.
func mostlyShared(a, b map[uint64]bool) bool {
	if len(a) > len(b) {
		return mostlyShared(b, a)
	}
	shared := 0
	for key := range a {
		if b[key] {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(a)
}
