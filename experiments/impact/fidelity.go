package impact

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/job"
)

// Tolerance is the share by which the stand-in's mean JCT may differ from the log's, for the two to agree.
const Tolerance = 0.2

// Fidelity says how near the stand-in for today comes to what really happened to the test jobs.
type Fidelity struct {
	Logged *experiments.Row

	// Ratio is the stand-in's mean JCT over the log's.
	Ratio float64

	// Causes has a sentence for each thing that the simulation is likely to be missing. It is empty if the two agree.
	Causes []string
}

// Agrees reports whether the stand-in's mean JCT is within the tolerance of the log's.
func (f *Fidelity) Agrees() bool {
	return math.Abs(f.Ratio-1) <= Tolerance
}

func fidelityOf(ev *experiments.Evaluation, standIn *experiments.Row) *Fidelity {
	logged := ev.Row(experiments.AsLogged)
	if logged == nil {
		return nil
	}
	f := &Fidelity{Logged: logged, Ratio: float64(standIn.Summary.MeanJCT / logged.Summary.MeanJCT)}
	if f.Agrees() {
		return f
	}
	if standIn.Name != experiments.Today {
		f.Causes = append(f.Causes, "Only today is fitted to the log; add it with `against`.")
	}
	use := loggedUseOf(ev)
	f.Causes = append(f.Causes, clusterCauses(ev.Scenario, use)...)
	if f.Ratio < 1 {
		f.Causes = append(f.Causes, waitingCauses(ev, use)...)
	}
	if f.Ratio > 1 && ev.Scenario.NodeFailures > 0 {
		f.Causes = append(f.Causes, "The failures of `node-failures` come on top of any that the log holds.")
	}
	if len(f.Causes) == 0 {
		f.Causes = []string{
			"The real scheduler may have rules that the log does not show, such as qualities of service or preemption.",
		}
	}
	return f
}

// clusterCauses says how the simulated cluster differs from the one that the log shows.
func clusterCauses(s experiments.Scenario, use map[string]*loggedUse) []string {
	// A cluster that is busy reaches this share of its GPUs at some moment.
	const full = 0.9

	var peaks []string
	differs := false
	pools := s.AllPools()
	for _, gpuType := range slices.Sorted(maps.Keys(use)) {
		peak := use[gpuType].peak
		peaks = append(peaks, strings.TrimSpace(fmt.Sprintf("%d %.60s", peak, gpuType)))
		gpus := s.Capacity().GPUs
		if pool := job.FindGPUType(pools, job.Pool.Type, gpuType); pool >= 0 {
			gpus = pools[pool].Capacity().GPUs
		}
		differs = differs || peak > gpus || float64(peak) < full*float64(gpus)
	}
	seen := "The log has at most " + strings.Join(peaks, " and ") + " GPUs in use at once"
	switch {
	case len(use) > 1 && len(s.Pools) == 0:
		return []string{seen + ", but the simulated cluster has one type; describe each type with `pool`."}
	case differs:
		return []string{fmt.Sprintf("%s, but the simulated cluster has %s; check its size.", seen, s.DescribeCluster())}
	}
	return nil
}

// waitingCauses says why jobs may really have waited longer than in the simulation.
func waitingCauses(ev *experiments.Evaluation, use map[string]*loggedUse) (causes []string) {
	// If jobs spent more than this share of their waiting beside idle GPUs, something else held them back.
	const mostIdleShare = 0.2

	s := ev.Scenario
	var waited, besideIdle float64
	for _, u := range use {
		waited += u.waited
		besideIdle += u.waitedBesideIdle
	}
	if besideIdle > mostIdleShare*waited {
		causes = append(causes, fmt.Sprintf("For %s of their waiting, the real jobs would have fitted on idle GPUs. "+
			"Limits on users, reservations, drained nodes or dependencies (export Eligible) likely held them back.",
			human.Percent(besideIdle/waited)))
	}
	if len(s.Where) > 0 {
		causes = append(causes, "The jobs that `where` leaves out may have used the same GPUs.")
	}
	if s.Origin.Part < s.Origin.Parts {
		causes = append(causes,
			"The real jobs also had to share the cluster with those that came after this test part.")
	}
	return causes
}
