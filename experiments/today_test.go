package experiments_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/capacity"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

// evaluateLog plays the general policy and today on a log. Each setting is a key and its values.
func evaluateLog(t *testing.T, path string, o experiments.Options, settings ...[]string) *experiments.Evaluation {
	t.Helper()
	s := fixture.Must(experiments.Open("allreduce"))
	s.Trace = []string{path}
	for _, setting := range settings {
		fixture.Check(t, s.Set(setting[0], setting[1:]...))
	}
	o.NoBound = true
	candidates := []experiments.Entrant{builtin("allreduce")}
	return fixture.Must(fixture.Must(s.Load()).Compare(t.Context(), candidates, []string{experiments.Today}, o))
}

func evaluateClusterLog(t *testing.T, o experiments.Options) *experiments.Evaluation {
	return evaluateLog(t, fixture.ClusterLog(t, 1500, "red", "green", "blue"), o, fixture.ClusterSettings...)
}

// The log's scheduler lets no job go ahead of another. With that found, and with the backlog, today is the log.
func TestTodayRepeatsTheLog(t *testing.T) {
	ev := evaluateClusterLog(t, experiments.Options{NoCurves: true})
	if len(ev.Test[0].Backlog) < 5 {
		t.Fatalf("the test starts with %d jobs", len(ev.Test[0].Backlog))
	}
	logged := ev.Row(experiments.AsLogged).Results[0]
	for i, r := range ev.Row(experiments.Today).Results[0] {
		fixture.Near(t, "the finish of job "+r.Record.ID, r.Finish, logged[i].Finish, 1e-5)
	}
}

func TestARunNamedTodayIsNotTakenForTodaysScheduler(t *testing.T) {
	w := load(t, "allreduce", changes{"trace": fixture.ClusterLog(t, 100, "red"), "nodes": "2"})
	run := builtin("allreduce")
	run.Name = experiments.Today
	im := impact.Of(compare(t, w, "fifo,today", run))
	if im.Subject.Learned == nil || im.Today.Heuristic.Name != experiments.Today || !im.IsOfLog() {
		t.Errorf("%s is set against %s", im.Subject.Name, im.Today.Name)
	}
}

func TestImpactAddsUp(t *testing.T) {
	ev := evaluateClusterLog(t, experiments.Options{})
	im := impact.Of(ev)
	saved := 300 * (meanJCT(ev, experiments.Today) - meanJCT(ev, experiments.Builtin))
	parts := append(slices.Clone(im.Breakdowns),
		impact.Breakdown{By: "period", Groups: im.Periods},
		impact.Breakdown{By: "state", Groups: []impact.Group{im.Unsuccessful, im.Others}},
	)
	for _, b := range parts {
		sum := 0.0
		for _, g := range b.Groups {
			sum += g.Saved()
		}
		fixture.Near(t, "the time saved, by "+b.By, sum, saved, 1e-9)
	}
	if len(parts) != 6 || im.Unsuccessful.Jobs != 60 || len(ev.Variations) != 7 || !im.Fidelity.Agrees() {
		t.Errorf("there are %d breakdowns, %d unsuccessful jobs, the variations %v and the fidelity %+v",
			len(parts), im.Unsuccessful.Jobs, ev.Variations, im.Fidelity)
	}

	if keptToTypes := ev.Variations[6]; keptToTypes.Change <= im.All.Change() {
		t.Errorf("it costs nothing to keep jobs on their types: %+v", keptToTypes)
	}
	for i, r := range im.Subject.Results[0] {
		if r.Record.Name == "jupyter" {
			fixture.Near(t, "a notebook's time", r.Finish-r.Start, r.Record.Duration+30, 1e-9)
		}
		if delay := r.JCT() - im.Today.Results[0][i].JCT(); delay > im.Worst[0].Delay() {
			t.Errorf("job %s is delayed by %g s, which is more than the worst", r.Record.ID, delay)
		}
	}
}

func TestAWrongClusterIsDoubted(t *testing.T) {
	path := fixture.ClusterLog(t, 1500, "red")
	speeds := fixture.ClusterSettings[1]
	for want, settings := range map[string][][]string{
		"at most 8 fast and 4 slow GPUs in use at once, but the simulated cluster has one type": {{"nodes", "3"}},
		"check its size":              {{"pool", "fast:2x4", "slow:8x2"}, speeds},
		"`node-failures` come on top": append([][]string{{"node-failures", "1d"}}, fixture.ClusterSettings...),
	} {
		ev := evaluateLog(t, path, experiments.Options{NoCurves: true}, settings...)
		doubts := strings.Join(summary.Doubts(impact.Of(ev)), " ")
		if !strings.Contains(doubts, "does not match the log") || !strings.Contains(doubts, want) {
			t.Errorf("with %v the doubts are %q", settings, doubts)
		}
	}
}

func TestCapacityIsTheSmallestThatMatches(t *testing.T) {
	ev := evaluateClusterLog(t, experiments.Options{NoCurves: true})
	r := fixture.Must(capacity.Search(t.Context(), ev, 0))
	fixture.Near(t, "the policy on the present cluster", r.Present.MeanJCT, meanJCT(ev, experiments.Builtin), 1e-12)
	fixture.Near(t, "today on the present cluster", r.Present.TodayMeanJCT, meanJCT(ev, experiments.Today), 1e-12)
	for _, size := range r.Sizes {
		asGood := size.MeanJCT <= r.Present.TodayMeanJCT && size.MeanWait <= r.Present.TodayMeanWait
		if size.Matches != asGood || asGood != (size.Nodes >= r.Smallest.Nodes) {
			t.Errorf("the answer is %d nodes, but the search has %+v", r.Smallest.Nodes, size)
		}
	}
	if r.Smallest.Nodes >= r.Present.Nodes || r.Sizes[0].Nodes == r.Smallest.Nodes && r.Smallest.Nodes > 2 {
		t.Errorf("the answer is %d nodes, of the sizes %+v", r.Smallest.Nodes, r.Sizes)
	}
}

func TestTodayOnPublicLogs(t *testing.T) {
	for path, settings := range map[string][][]string{
		"campus/campus.sacct.gz":    {{"pool", "a100:12x8", "v100:12x4"}, {"gpu-speed", "a100=1", "v100=0.5"}},
		"aaic/aaicwl-2018Q3.csv.gz": {{"nodes", "40"}},
		"lonestar6/ls6.csv":         {{"nodes", "76"}, {"gpus-per-node", "3"}},
	} {
		ev := evaluateLog(t, fixture.Data(t, path), experiments.Options{NoCurves: true}, settings...)
		im := impact.Of(ev)
		t.Logf("%s: today has %.2f times the logged mean JCT", path, im.Fidelity.Ratio)
		fixture.Near(t, path+": the mean JCT of today over the log's", im.Fidelity.Ratio, 1, impact.Tolerance)
		for i, r := range im.Subject.Results[0] {
			isPinned := ev.Test[0].Jobs[i].Terms.Elasticity == job.Pinned
			if days := int(r.JCT()/86400) + 1; r.Restarts > 8*days || isPinned && r.Finish-r.Start < r.Record.Duration {
				t.Errorf("%s: job %s has the result %+v", path, r.Record.ID, r)
			}
		}
	}
}

func TestOnlySomeScenariosHaveGuards(t *testing.T) {
	for _, name := range experiments.Builtins {
		s := fixture.Must(experiments.Open(name))
		guarded := s.MaxWait == 86400 && s.RestartsPerDay == 8
		if want := name == "ps" || name == "allreduce"; guarded != want || s.HasRules() != want {
			t.Errorf("%s has the rules: %s", name, s.DescribeRules())
		}
	}
}

func TestStoredRunsKeepTheirRules(t *testing.T) {
	_, stored, err := experiments.Selection{}.OpenEntrants([]string{"../agent/testdata/version1/unknown"}, 0)
	fixture.Check(t, err)
	named := fixture.Must(experiments.Selection{Name: "allreduce"}.Continue(stored))
	for _, s := range []experiments.Scenario{stored, named} {
		if s.HasRules() || s.Interactive != job.OrdinaryInteractive {
			t.Errorf("the run has the rules %q, and interactive jobs are %q", s.DescribeRules(), s.Interactive)
		}
	}
}
