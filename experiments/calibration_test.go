package experiments_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/export"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// evaluateUsersLog evaluates on a log in which each user's lengths have their own scale.
// The function cut may shorten a job, and mark it as unfinished.
func evaluateUsersLog(t *testing.T, cut func(j *job.Job)) *experiments.Evaluation {
	rng := seed.Rand(1)
	var log strings.Builder
	log.WriteString("job_id,submit,duration,gpus,user\n")
	for i := range 4000 {
		user := rng.IntN(4)
		fmt.Fprintf(&log, "%d,%d,%.0f,1,u%d\n", i, 1000*i, 200*math.Exp(float64(user)+rng.NormFloat64()/2), user)
	}
	w := load(t, "allreduce", changes{"trace": fixture.File(t, "users.csv", log.String()), "nodes": "2"})
	for i := range w.Test[0].Jobs {
		cut(&w.Test[0].Jobs[i])
	}
	return compare(t, w, "fifo")
}

func checkCalibrated(t *testing.T, c *experiments.Calibration) {
	t.Helper()
	for _, share := range slices.Concat(c.Below, c.Within) {
		if math.Abs(share.Observed-share.Predicted) > 0.06 {
			t.Errorf("a range that should hold %g of the jobs holds %.3f", share.Predicted, share.Observed)
		}
	}
	if c.LogLoss > c.HistogramLogLoss-0.3 || c.RankCorrelation < 0.5 {
		t.Errorf("the forecasts tell little: %+v", *c)
	}
}

func TestForecastsAreCalibratedAndReported(t *testing.T) {
	ev := evaluateUsersLog(t, func(*job.Job) {})
	checkCalibrated(t, ev.Calibration)
	if !slices.Contains(ev.Notes, ev.Calibration.String()) {
		t.Errorf("the notes lack the calibration: %q", ev.Notes)
	}
	dir := t.TempDir()
	fixture.Check(t, export.WriteCSV(dir, ev))
	table := fixture.Read(t, dir, export.CalibrationFile)
	const start = "measure,predicted,value\njobs,,800\n"
	if !strings.HasPrefix(table, start) || strings.Count(table, "below_quantile") != 9 {
		t.Errorf("the file has:\n%s", table)
	}
}

// Half of the jobs are watched for a random time. If those that outlast it counted as ended, they would seem short.
func TestUnfinishedJobsKeepTheCalibration(t *testing.T) {
	rng := seed.Rand(2)
	ev := evaluateUsersLog(t, func(j *job.Job) {
		watched := 30 * math.Exp(4*rng.Float64())
		if rng.IntN(2) == 0 && watched < j.Duration {
			j.Duration = watched
			j.Record.Unfinished = true
		}
	})
	checkCalibrated(t, ev.Calibration)
	if ev.Calibration.Unfinished < 200 {
		t.Errorf("only %d jobs are unfinished", ev.Calibration.Unfinished)
	}
}

func TestCalibrationShowsForecastsThatAreWrong(t *testing.T) {
	c := evaluateUsersLog(t, func(j *job.Job) { j.Duration *= 1000 }).Calibration
	if median := c.Below[4]; median.Observed > 0.35 {
		t.Errorf("jobs ran far longer than in training, and yet %.2f were below the median", median.Observed)
	}
}

func TestKnownLengthsHaveNoCalibration(t *testing.T) {
	w := load(t, "allreduce", changes{"lengths": "known", "jobs": "10", "episodes": "1"})
	if c := compare(t, w, "fifo").Calibration; c != nil {
		t.Errorf("the calibration is %+v", *c)
	}
}
