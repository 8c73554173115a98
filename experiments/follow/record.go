package follow

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

// RecordFile lists the passes, in the run's folder.
const RecordFile = "passes.csv"

// recordStart is how the header of every record begins.
const recordStart = "pass,data,sha256,jobs,score,published_score,"

// A Pass is a row of the record.
type Pass struct {
	Pass     int    `csv:"pass"` // Passes count from 1.
	Data     string `csv:"data"` // Data is the name of the trace file in the inbox.
	Checksum string `csv:"sha256"`
	Jobs     int    `csv:"jobs"`

	// Score is the new policy's score on the held-out jobs. Before is
	// the score, on the same jobs, of the policy that was published then.
	Score  stats.Optional `csv:"score"`
	Before stats.Optional `csv:"published_score"`

	Outcome Outcome `csv:"outcome"`

	// Policy is the path of the new policy in the run's folder, where the policy
	// stays until it is pruned. The path is empty if the file was skipped.
	Policy string `csv:"policy"`

	// Load and Train are the seconds that reading the files and training took.
	Load  float64 `csv:"load_s"`
	Train float64 `csv:"train_s"`

	// Settings is a hash of the scenario and the build. A skipped file is tried again when the hash changes.
	Settings string `csv:"settings"`
}

// An Outcome says what became of a pass. It is [Published], [Rejected],
// or "skipped: " followed by the reason why the file could not be used.
type Outcome string

// The outcomes of a pass that trained a policy.
const (
	Published Outcome = "published"
	Rejected  Outcome = "rejected"
)

func skipped(reason error) Outcome {
	return Outcome("skipped: " + reason.Error())
}

func (p Pass) wasSkipped() bool {
	return p.Policy == ""
}

// readRecord returns the passes of a run. Its error is [fault.ErrForeign] for a file that is no record.
func readRecord(dir string) ([]Pass, error) {
	path := filepath.Join(dir, RecordFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(text, []byte(recordStart)) {
		return nil, fmt.Errorf("%s %w; move it, or choose another `out`", path, fault.ErrForeign)
	}
	return table.ReadBack[Pass](path)
}

func (f *follower) writeRecord() error {
	return output.Write(f.path(RecordFile), output.CSV(f.record))
}

// finalPasses returns the passes whose files are not to be tried again. It leaves out each
// pass that skipped its file under other settings, since the file may be readable now.
func (f *follower) finalPasses() []Pass {
	var final []Pass
	for _, p := range f.record {
		if !p.wasSkipped() || p.Settings == f.settingsHash {
			final = append(final, p)
		}
	}
	return final
}

// lastPublished returns the last pass that was published, or nil.
func (f *follower) lastPublished() *Pass {
	for i, p := range slices.Backward(f.record) {
		if p.Outcome == Published {
			return &f.record[i]
		}
	}
	return nil
}
