package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// Restore returns the state that a snapshot describes. The snapshot's nodes replace those
// of the settings and of the sizer. Go on with [State.Observe], as in any round.
//
// A job that is pinned, or that has a fault, is set aside: the policy sees neither
// the job nor the resources that the job holds, and the decision leaves the job as it is.
// Only a fault in the snapshot as a whole is an error.
func Restore(settings Settings, sizer job.Sizer, snapshot *Snapshot) (*State, error) {
	checker, err := newChecker(snapshot.WithKeptJobs(), sizer, settings.LengthsKnown)
	if err != nil {
		return nil, err
	}
	jobs := checker.checkJobs()

	estimator := &snapshotEstimator{lengthEstimator: newLengthEstimator(settings.Prior)}
	estimator.setFinished(snapshot.Finished, Handle(len(jobs)))
	settings.Nodes = checker.nodes
	settings.KeepPlacements = settings.KeepPlacements || snapshot.KeepPlacements
	if !slices.ContainsFunc(jobs, func(j checkedJob) bool { return !j.state.statesLength() }) {
		settings.LengthsKnown = true
	}
	s := newState(settings, estimator)
	s.now = snapshot.Now
	s.setAside = checker.setAside
	s.CountSetAside(checker.gpusAside)
	for _, j := range jobs {
		estimator.addFinished(j.state.Submit)
		h := s.restoreJob(j)
		estimator.add(h, j.state, s.byHandle[h].workScale)
	}
	estimator.addFinished(math.Inf(1))
	return s, nil
}

// WithKeptJobs returns the snapshot with its kept jobs among the others, and with the nodes' whole capacities.
func (s *Snapshot) WithKeptJobs() *Snapshot {
	if len(s.Kept) == 0 {
		return s
	}
	numbers, _ := numberNodes(s.Nodes) // [Restore] reports nodes that have one name.
	whole := *s
	whole.Jobs = slices.Concat(s.Jobs, s.Kept)
	whole.Kept = nil
	whole.Nodes = slices.Clone(s.Nodes)
	giveBack := func(names []string, demand job.Resources) {
		for _, name := range names {
			if node, ok := numbers[name]; ok {
				whole.Nodes[node].Resources = whole.Nodes[node].Add(demand)
			}
		}
	}
	for _, j := range s.Kept {
		if j.Simulated() {
			giveBack(j.WorkerNodes, j.Options.WorkerNeeds)
			giveBack(j.PSNodes, j.Options.PSNeeds)
		}
	}
	return &whole
}

// statesLength reports whether a job is a real one whose remaining work is given.
func (s *JobState) statesLength() bool {
	return s.Remaining > 0 && !s.Simulated()
}

// classesOf returns a job's class in each pool where it may run, the preferred one first.
func classesOf(j *job.Job) []*job.Class {
	classes := []*job.Class{j.Class}
	for _, alternative := range j.Alternatives {
		classes = append(classes, alternative.Class)
	}
	return classes
}

// restoreJob submits a job of a snapshot, and gives it its past and its placement.
func (s *State) restoreJob(j checkedJob) Handle {
	h := s.Submit(&Spec{
		Description: Describe(j.sized.Record),
		Terms:       j.sized.Terms,
		Submit:      j.state.Submit,
		Classes:     classesOf(&j.sized),
	})
	e := s.byHandle[h]
	e.setOption(e.optionIn(j.class.Pool))
	s.SetPast(h, Past{
		Service:     j.state.Service,
		RunTime:     j.state.RunTime,
		Ready:       j.state.Ready,
		Starts:      j.state.Starts,
		MostWorkers: j.state.MostWorkers / e.class.Model.WorkersPerPod(),
		Restarts:    j.state.RestartTimes,
		TurnEnds:    j.state.TurnEnds,
	})
	e.Placement = j.placement
	s.nodes.take(e.class, e.Placement)
	e.Batch = e.chooseBatch()
	e.setHeld()

	progressed := max(j.state.Progressed, j.state.Submit)
	if e.Running() && j.state.Progressed == 0 && j.state.Ready == 0 {
		progressed = s.now // A running job that says nothing of its progress is taken to be working.
	}
	s.ReportProgress(h, progressed, j.state.Done/e.workScale)
	s.ReportSpeed(h, j.state.Speed)
	return h
}

// A snapshotEstimator believes the remaining work that a snapshot gives, and guesses it for the other jobs.
type snapshotEstimator struct {
	lengthEstimator
	given []Belief // This is indexed by handle.

	finished []FinishedJob // The learner has yet to hear of these jobs.
	spare    Handle        // No unfinished job has this handle.
}

// setFinished takes the finished jobs of a snapshot, and puts them in order of submission.
func (e *snapshotEstimator) setFinished(finished []FinishedJob, spare Handle) {
	e.finished = slices.Clone(finished)
	e.spare = spare
	slices.SortStableFunc(e.finished, func(a, b FinishedJob) int { return cmp.Compare(a.submit(), b.submit()) })
}

// addFinished tells the learner of the finished jobs that were submitted up to a time. So the
// learner hears of all jobs in order of submission, and knows which were submitted together.
func (e *snapshotEstimator) addFinished(until float64) {
	for len(e.finished) > 0 && e.finished[0].submit() <= until {
		f := &e.finished[0]
		e.finished = e.finished[1:]
		e.lengthEstimator.Submitted(e.spare, f.spec())
		e.Finished(e.spare, max(f.Duration, 1))
	}
}

// add notes what a snapshot says of a job that has been submitted. The learner hears of the
// job's progress at once, so that all jobs inform the guess for each. A snapshot counts work in the pool where
// the job is, and that is workScale times the work as estimators count it.
func (e *snapshotEstimator) add(h Handle, s *JobState, workScale float64) {
	given := Belief{
		Remaining: s.Remaining / workScale,
		Expected:  s.Expected / workScale,
		Stated:    s.statesLength(),
		Similar:   s.Similar,
	}
	e.given = setAt(e.given, h, given)
	e.progress(h, s.Done/workScale)
}

func (e *snapshotEstimator) Submitted(h Handle, spec *Spec) {
	e.given = setAt(e.given, h, Belief{})
	e.lengthEstimator.Submitted(h, spec)
}

func (e *snapshotEstimator) Estimate(h Handle, done float64, b *Belief) {
	if e.given[h].Remaining > 0 {
		*b = e.given[h]
		return
	}
	e.lengthEstimator.Estimate(h, done, b)
}
