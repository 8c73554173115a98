package traces

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// An Episode is a run of jobs, by submission, that plays from an empty cluster.
type Episode struct {
	Name string
	Jobs []job.Job
}

// Submissions from this time on are dates. Earlier ones count from some start.
const firstDate = 1e8

// Episode sizes all of a trace's jobs. If submissions are dates, the episode's
// clock starts at the first.
func (t *Trace) Episode(z *job.Sizer) (Episode, error) {
	if len(t.Records) == 0 {
		if skipped := t.SkippedRows(); skipped != "" {
			return Episode{}, fmt.Errorf("%s: no job is left; its rows are %s. %s", t.Path, skipped, strings.Join(t.Notes, " "))
		}
		return Episode{}, fmt.Errorf("%s: there are no jobs under the header", t.Path)
	}
	origin := t.Records[0].Submit
	if origin >= 0 && origin < firstDate {
		origin = 0
	}
	jobs := make([]job.Job, len(t.Records))
	for i := range t.Records {
		r := &t.Records[i]
		j, err := z.Size(r)
		switch {
		case errors.Is(err, job.ErrUnknownModel):
			err = fmt.Errorf("%w. To ignore the column, set %s", err, columnSetting(fieldModel, "none"))
		case err != nil:
		case j.Work == 0:
			err = errors.New("it has no length; for Pollux's workloads, give the folder of its profiles with `speeds`")
		case !(j.Duration <= MaxSpan):
			err = fmt.Errorf("it would run for more than 20 years, which is %w; is its work in the unit of its speeds?", fault.ErrLimit)
		}
		if err != nil {
			return Episode{}, t.fault(r, err)
		}
		j.Submit -= origin
		jobs[i] = j
	}
	return Episode{t.Name(), jobs}, nil
}

// Split returns the first 80% of the jobs, to train on, and the rest, to test on.
func (e Episode) Split() (train, test Episode) {
	n := len(e.Jobs) - (len(e.Jobs)+2)/5
	return Episode{e.Name, e.Jobs[:n:n]}, Episode{e.Name, e.Jobs[n:]}
}

// Span returns the time from the first submission to the last.
func (e Episode) Span() float64 { return e.Jobs[len(e.Jobs)-1].Submit - e.Jobs[0].Submit }

// Load returns the offered load of episodes: the share of the busier resource
// that their jobs ask for while they arrive. It is infinite if all arrive at once.
func Load(capacity job.Resources, episodes ...Episode) float64 {
	var busy, span float64
	for _, e := range episodes {
		busy, span = busy+busyTime(capacity, e.Jobs, math.Inf(1)), span+e.Span()
	}
	return busy / span
}

// busyTime returns how long jobs would fill the cluster, each counting up to a limit.
func busyTime(capacity job.Resources, jobs []job.Job, limit float64) float64 {
	var cpus, gpus float64
	for _, j := range jobs {
		cpus += float64(j.Class.Request.Demand.CPUs) * min(j.Duration, limit)
		gpus += float64(j.Class.Request.Demand.GPUs) * min(j.Duration, limit)
	}
	return max(cpus/float64(capacity.CPUs), gpus/float64(capacity.GPUs))
}

// AtLoad returns the episode with its arrivals stretched to an offered load.
func (e Episode) AtLoad(load float64, capacity job.Resources) (Episode, error) {
	factor := Load(capacity, e) / load
	switch {
	case e.Span() == 0:
		return e, fmt.Errorf("`load`: the jobs of a part of %s all arrive at once, so they cannot be stretched; leave it out", e.Name)
	case e.Span()*factor > MaxSpan:
		return e, fmt.Errorf("`load` %g would stretch %s over more than 20 years, which is %w; raise it", load, e.Name, fault.ErrLimit)
	}
	e.Jobs = slices.Clone(e.Jobs)
	stretch(e.Jobs, factor)
	return e, nil
}

// stretch scales the time since the first submission.
func stretch(jobs []job.Job, factor float64) {
	first := jobs[0].Submit
	for i := range jobs {
		jobs[i].Submit = first + (jobs[i].Submit-first)*factor
	}
}

// Fingerprint identifies a job across copies, conversions and selections of its trace.
func Fingerprint(j job.Job) uint64 {
	r := j.Record
	h := seed.Mix(math.Float64bits(r.Submit), math.Float64bits(r.Duration), math.Float64bits(r.Work), uint64(r.Request.Workers), seed.Text(r.Model))
	if r.Submit < firstDate { // such times recur from trace to trace
		h = seed.Mix(h, seed.Text(r.ID))
	}
	return h
}
