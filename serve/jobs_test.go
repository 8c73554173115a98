package serve_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

func TestAJobThatRanUnscheduledHasNotBeenWaiting(t *testing.T) {
	const twoDays = 2 * 24 * 60 * 60
	r := newRig(t)
	r.start("known", "aa")
	fixture.Check(t, r.Close())
	r.submit("adopted", 0, func(o *serve.Object) { o.Wanted.Shape = workers(2) })
	r.run("adopted", "bb")
	r.job("adopted").Pods[1].Started = r.now
	r.wants["known"] = 0
	r.restart()
	r.expect(twoDays, "adopted 0", "known 0") // An overdue job would keep its GPUs for a turn.
	for _, name := range []string{"adopted", "known"} {
		fixture.Near(t, "the service of the job that was "+name, r.seen[name].Service, 2*twoDays, 0.01)
	}
}

func TestRunningJobsThatMustBeLeftAlone(t *testing.T) {
	for says, change := range map[string]func(*serve.Job){
		"pods have finished": func(j *serve.Job) { j.Finishing = true },
		"another size":       func(j *serve.Job) { j.Record.Elasticity = job.Pinned },
		"it runs on T4":      func(j *serve.Job) { j.Record.AllowedGPUTypes = "A100" },
	} {
		r := newRig(t)
		r.view.Nodes = []serve.Node{node("a", 4, "T4"), node("b", 4, "A100")}
		r.submit("job", 0, func(o *serve.Object) { o.Wanted.Shape = workers(3) })
		r.run("job", "aaa")
		change(r.job("job"))
		r.expect(slot)
		r.expectLine([]string{r.firstJob().Problem}, says)
	}
}

func TestAJobWhoseObjectStaysIsRecordedOnce(t *testing.T) {
	r := newRig(t)
	r.options.JobsPerFile = 2
	r.restart()
	r.start("job", "aa")
	r.job("job").Pods[0].Started = r.now
	r.edit("job", func(o *serve.Object) { o.Outcome = serve.Completed })
	r.expect(slot)
	r.expect(slot)
	r.restart()
	r.expect(slot)
	if files := fixture.Must(os.ReadDir(filepath.Join(r.options.Dir, serve.FinishedFolder))); len(files) > 0 {
		t.Errorf("one job has filled a trace of two: %v", files)
	}
}

func TestAStateOfAnotherVersionOrFromTheFutureIsNotUsed(t *testing.T) {
	for state, says := range map[string]string{
		`{"version": 2, "jobs": {}}`:                 "version 1",
		`{"version": 1, "jobs": {}, "time_s": 1e10}`: "in the future",
	} {
		r := newRig(t)
		fixture.Check(t, os.WriteFile(filepath.Join(r.options.Dir, serve.StateFile), []byte(state), 0o666))
		r.start("job", "aa")
		r.expectLine(r.said, says)
	}
}
