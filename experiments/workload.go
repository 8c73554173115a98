package experiments

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// A Workload is a scenario's jobs, split.
type Workload struct {
	Scenario    Scenario // with its cluster sized
	Train, Test []traces.Episode

	// HeldOut tells that Test has none of Train's jobs. It is false with the setting split all.
	HeldOut bool

	// Assumed counts the test jobs whose speed curves are assumed.
	Assumed int

	// Notes say what was read, left out and assumed.
	Notes []string

	files, testFiles []*traces.Trace
	sizer            job.Sizer
}

const (
	generatedNodes = 8   // unless the scenario says
	sizedLoad      = 0.8 // of a cluster that is sized from its trace
	trainingJobs   = 20_000

	// maxRounds limits the decisions that one job may need by itself.
	maxRounds = 20_000_000
)

// Generated training and test jobs never share a seed.
const (
	trainingSide = iota
	testSide
)

// Load reads or generates the scenario's jobs.
func (s Scenario) Load() (w *Workload, err error) {
	w = &Workload{Scenario: s}
	if s.Nodes == 0 {
		w.Scenario.Nodes = generatedNodes
	}
	if _, err := s.pinned(); err != nil {
		return nil, err
	}
	if err := w.Scenario.Validate(); err != nil {
		return nil, err
	}
	measured, failed, err := s.measuredSpeeds()
	if err != nil {
		return nil, err
	} else if failed > 0 {
		w.notef("%d failed measurements in the speeds were left out.", failed)
	}
	w.Scenario.carried = carriedSpeeds{s.Speeds, s.GPUType, measured} // They are read only once.
	if w.sizer, _, err = w.Scenario.Sizer(); err != nil {
		return nil, err
	}
	if err := w.read(); err != nil {
		return nil, err
	}
	if s.Nodes == 0 && len(s.Trace) > 0 {
		if err := w.sizeCluster(); err != nil {
			return nil, err
		}
	}
	if err := w.split(); err != nil {
		return nil, err
	}
	w.settleLengths()
	w.describe()
	return w, nil
}

// settleLengths decides whether lengths are known, if the scenario does not say,
// and learns the prior that all policies get.
func (w *Workload) settleLengths() {
	s := &w.Scenario
	inHindsight := func(j job.Job) bool { return j.Record.Work == 0 }
	if s.Lengths == "" && s.Base == "dl2" && countJobs(slices.Concat(w.Train, w.Test), inHindsight) == 0 {
		s.Lengths = "known" // In DL2's setting a user states a job's work, and so do DL2's traces.
	}
	*s = s.WithDefaultLengths()
	s.Prior = nil
	if w.HeldOut {
		s.Prior = w.trainingPrior()
	}
}

func (w *Workload) trainingPrior() *env.Prior {
	prior := &env.Prior{}
	for _, e := range w.Train {
		prior.Add(e.Jobs)
	}
	return prior
}

func (w *Workload) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(w.Notes, note) {
		w.Notes = append(w.Notes, note)
	}
}

// read reads the traces. Without any to train on, it generates jobs for each side that has none.
func (w *Workload) read() error {
	s := w.Scenario
	all, err := s.ReadTraces()
	if err != nil {
		return err
	}
	for _, t := range all {
		if len(t.Skipped) > 0 {
			w.notef("%s: %d jobs; rows left out: %s.", t.Name(), len(t.Records), t.SkippedRows())
		}
		for _, note := range t.Notes {
			w.notef("%s: %s", t.Name(), note)
		}
	}
	w.files, w.testFiles = all[:len(s.Trace)], all[len(s.Trace):]
	if len(s.Trace) == 0 {
		w.files, err = w.generate(trainingSide)
	}
	if err == nil && len(all) == 0 {
		w.testFiles, err = w.generate(testSide)
	}
	return err
}

func (w *Workload) generate(side uint64) (files []*traces.Trace, err error) {
	s := w.Scenario
	if s.Episodes < 1 || s.Jobs > table.MaxRows/s.Episodes {
		return nil, fmt.Errorf("`episodes` must be at least 1, and with `jobs` make at most %d jobs in all", table.MaxRows)
	}
	for i := range []int{min(trainingJobs/max(s.Jobs, 1)+1, 256), s.Episodes}[side] {
		records, err := s.Generate(w.sizer.Models, seed.Rand(s.WorkloadSeed, side, uint64(i)))
		if err != nil {
			return nil, err
		}
		files = append(files, &traces.Trace{Path: fmt.Sprintf("generated-%d", i+1), Records: records})
	}
	return files, nil
}

// GenerateTrace returns the jobs of one of the scenario's generated test episodes, counted from 0.
func (s Scenario) GenerateTrace(episode uint64) ([]job.Record, error) {
	z, _, err := s.Sizer()
	if err != nil {
		return nil, err
	}
	return s.Generate(z.Models, seed.Rand(s.WorkloadSeed, testSide, episode))
}

// episodes sizes whole files, and gives each its own name.
func episodes(files []*traces.Trace, z job.Sizer) (all []traces.Episode, err error) {
	taken := map[string]int{}
	for _, t := range files {
		e, err := t.Episode(&z)
		if err != nil {
			return nil, err
		}
		if taken[e.Name]++; taken[e.Name] > 1 {
			e.Name = fmt.Sprintf("%s#%d", e.Name, taken[e.Name])
		}
		all = append(all, e)
	}
	return all, nil
}

// sizeCluster picks enough nodes for the traces' load and for their largest request.
func (w *Workload) sizeCluster() error {
	z := w.sizer
	z.Cluster.Nodes = env.MaxNodes
	all, err := episodes(w.files, z)
	if err != nil {
		return err
	}
	byLoad, bySize := traces.Load(z.Cluster.Node, all...)/sizedLoad, 1
	seen := map[*job.Class]bool{}
	for _, e := range all {
		for _, j := range e.Jobs {
			if c := j.Class; !seen[c] {
				placement, _ := c.Model.Pack(nil, c.Request.Shape, z.Cluster)
				seen[c], bySize = true, max(bySize, len(placement))
			}
		}
	}
	nodes, reason := bySize, "its largest job"
	if !math.IsInf(byLoad, 0) && byLoad > float64(bySize) {
		nodes, reason = int(math.Ceil(min(byLoad, env.MaxNodes))), fmt.Sprintf("a load of %g", sizedLoad)
	}
	w.Scenario.Nodes, w.sizer.Cluster.Nodes = nodes, nodes
	w.notef("No cluster size was given, so it is sized from the trace's load: %d nodes, enough for %s. Set it with `nodes`.", nodes, reason)
	return nil
}

func (w *Workload) split() (err error) {
	s := w.Scenario
	if w.Train, err = episodes(w.files, w.sizer); err != nil {
		return err
	}
	if w.Test, err = episodes(w.testFiles, w.sizer); err != nil {
		return err
	}
	if w.HeldOut = len(w.Test) > 0 || s.Split != "all"; !w.HeldOut {
		w.Test = slices.Clone(w.Train)
	} else if len(w.Test) == 0 {
		for i, e := range w.Train {
			train, test := e.Split()
			if len(test.Jobs) == 0 {
				return fmt.Errorf("%s: with %d jobs, the test split (the last 20%%) is empty; add jobs, or set `split: all`", w.files[i].Path, len(e.Jobs))
			}
			w.Train[i], w.Test = train, append(w.Test, test)
		}
	}
	for _, side := range [][]traces.Episode{w.Train, w.Test} {
		for i := range side {
			if s.Offered > 0 {
				side[i], err = side[i].AtLoad(s.Offered, s.Cluster().Capacity())
			}
			if err = errors.Join(err, w.checkRounds(side[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workload) checkRounds(e traces.Episode) error {
	for _, j := range e.Jobs {
		if j.Duration > maxRounds*float64(w.Scenario.Slot)*float64(w.Scenario.Hold) {
			return fmt.Errorf("%s, line %d: the job would need more than %d decisions, which is %w; raise `slot` or `hold`", e.Name, j.Record.Line, maxRounds, fault.ErrLimit)
		}
	}
	return nil
}

func countJobs(episodes []traces.Episode, counts func(job.Job) bool) (n int) {
	for _, e := range episodes {
		for _, j := range e.Jobs {
			if counts == nil || counts(j) {
				n++
			}
		}
	}
	return n
}

func (w *Workload) describe() {
	s := w.Scenario
	part := func(episodes []traces.Episode) string {
		if load := traces.Load(s.Cluster().Capacity(), episodes...); !math.IsInf(load, 0) {
			return fmt.Sprintf("%d jobs at offered load %.2f", countJobs(episodes, nil), load)
		}
		return fmt.Sprintf("%d jobs that arrive at once", countJobs(episodes, nil))
	}
	w.notef("Cluster: %d nodes of %d GPUs and %d CPUs. Lengths are %s.", s.Nodes, s.GPUsPerNode, s.CPUsPerNode, s.Lengths)
	if w.HeldOut {
		w.notef("Training part: %s. Test part: %s.", part(w.Train), part(w.Test))
	} else {
		w.notef("No split: %s.", part(w.Test))
	}
	if w.Assumed = countJobs(w.Test, func(j job.Job) bool { return j.Class.Assumed }); w.Assumed > 0 {
		w.notef("%d test jobs name no model, so their speed curves are assumed.", w.Assumed)
	}
	logged := countJobs(w.Test, func(j job.Job) bool { return j.Record.Duration > 0 })
	if s.Lengths == env.Known && s.hasTraces() && logged > 0 {
		w.notef("A log's durations are hindsight. Unless users state them, set `lengths: unknown`.")
	}
	if running := countJobs(w.Test, func(j job.Job) bool { return j.Record.Unfinished }); running > 0 {
		w.notef("%d test jobs were still running when the log ended; each lasts as long as it had by then.", running)
	}
}

// AddTraining adds an episode's jobs to those for training, but for any that are test jobs too.
func (w *Workload) AddTraining(e traces.Episode) {
	tested := map[uint64]bool{}
	for _, test := range w.Test {
		for _, j := range test.Jobs {
			tested[traces.Fingerprint(j)] = true
		}
	}
	if e.Jobs = slices.DeleteFunc(slices.Clone(e.Jobs), func(j job.Job) bool { return tested[traces.Fingerprint(j)] }); len(e.Jobs) > 0 {
		w.Train = append(w.Train, e)
		w.settleLengths()
	}
}

// withCurves returns the workload with other assumed curves.
func (w *Workload) withCurves(curves string) (*Workload, error) {
	other := *w
	other.Scenario.Curves, other.sizer.Curves = curves, curves
	return &other, other.split()
}

// Problem returns what there is to learn from.
func (w *Workload) Problem() (*agent.Problem, error) {
	s := w.Scenario
	text, err := s.YAML()
	if err != nil {
		return nil, err
	}
	p := &agent.Problem{Config: s.Config, Parts: w.Train, Seed: s.WorkloadSeed, Scenario: text, Generated: len(s.Trace) == 0}
	if !w.HeldOut {
		p.Config.Prior = w.trainingPrior()
	}
	if p.Pinned, err = s.pinned(); err != nil {
		return nil, err
	}
	p.Speeds, err = s.EncodedSpeeds()
	return p, err
}

// Fingerprint changes with anything that could change an evaluation.
func (w *Workload) Fingerprint() uint64 {
	s := w.Scenario
	train, test := agent.Problem{Config: s.Config, Parts: w.Train, Seed: s.WorkloadSeed}, agent.Problem{Parts: w.Test}
	logged := sha256.New() // Results also name the test jobs, and report their logged waits.
	for _, e := range w.Test {
		for _, j := range e.Jobs {
			_, _ = fmt.Fprintln(logged, e.Name, *j.Record)
		}
	}
	return seed.Text(fmt.Sprint(train.Fingerprints(), test.Fingerprints(), s.Constants, w.HeldOut, hex.EncodeToString(logged.Sum(nil))))
}
