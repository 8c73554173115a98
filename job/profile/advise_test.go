package profile

import (
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// shortfall fits a sample of a model's measurements, and picks the shape that seems
// fastest among all that were measured. It returns the share of the best speed that is lost.
func shortfall(sample, all []job.Measurement) float64 {
	truth := map[job.Shape]float64{}
	best := 0.0
	for _, p := range all {
		truth[p.Shape()] = p.Speed
		best = max(best, p.Speed)
	}
	var pick job.Measurement
	for _, p := range Advise(sample, job.Shape{Workers: 23, PS: 23}).Speeds {
		if truth[p.Shape()] > 0 && p.Speed > pick.Speed {
			pick = p
		}
	}
	return 1 - truth[pick.Shape()]/best
}

// The fit sees 12 random shapes of each DL2 model, and picks among all that DL2 measured.
func TestTwelveShapesFindAGoodOne(t *testing.T) {
	points, err := job.ReadMeasurements(fixture.Data(t, "dl2/config_speed.txt"), job.SpeedOptions{})
	fixture.Check(t, err)
	var sum, trials float64
	for _, group := range job.ByModel(points) {
		all, _ := job.Clean(group)
		for trial := range uint64(20) {
			var sample []job.Measurement
			for _, i := range seed.Rand(trial).Perm(len(all))[:12] {
				sample = append(sample, all[i])
			}
			sum += shortfall(sample, all)
			trials++
		}
	}
	mean := sum / trials
	t.Logf("mean shortfall %.1f%%", 100*mean)
	if !(mean <= 0.15) {
		t.Errorf("the mean shortfall is %.1f%%, want at most 15%%", 100*mean)
	}
}
