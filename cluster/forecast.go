package cluster

import (
	"math"

	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// A Forecast is a predicted distribution of a job's length. It tells lengths apart only
// by their stage: the first stage ends at 32 s, and each later one at √2 times the end of the one before.
type Forecast struct {
	// hazards has the probability that the job finishes in each stage, if it enters that stage.
	hazards [stages]float64
}

// negligible is a probability so small that a sum over the stages may stop when no more than it is left.
const negligible = 1e-3

// logWorkLeft[from][to] is the mean of log2 of the work left, for a job that is at the start of
// one stage and finishes in another. The mean of ln x from a to b is (b ln b - a ln a) / (b - a) - 1.
var logWorkLeft = func() (table [stages][stages]float64) {
	for from := range stages {
		for to := from; to < stages; to++ {
			a := stageStart[to] - stageStart[from]
			b := stageStart[to+1] - stageStart[from]
			table[from][to] = ((b*math.Log(b)-a*math.Log(max(a, 1)))/(b-a) - 1) / math.Ln2
		}
	}
	return table
}()

// Histogram returns the forecast that knows nothing of a job but the durations of some other
// jobs. An unfinished job counts in the stages that it outlived, as in the Kaplan-Meier estimate.
func Histogram(episodes ...[]job.Job) *Forecast {
	var tallies [stages]tally
	for _, jobs := range episodes {
		for _, j := range jobs {
			last := stageOf(j.Duration)
			for stage := range last {
				tallies[stage].left++
			}
			if !j.Record.Unfinished {
				tallies[last].left++
				tallies[last].finished++
			}
		}
	}
	f := &Forecast{}
	for stage, t := range tallies {
		f.hazards[stage] = t.hazard(priorHazard, 1)
	}
	return f
}

// Chances returns the probabilities that the job finishes before the stage of a length, and within that stage.
func (f *Forecast) Chances(length float64) (before, within float64) {
	last := stageOf(length)
	survival := 1.0
	for _, hazard := range f.hazards[:last] {
		survival *= 1 - hazard
	}
	return 1 - survival, survival * f.hazards[last]
}

// Typical returns the geometric mean of the length.
func (f *Forecast) Typical() float64 {
	typical, _ := f.workLeft(0)
	return typical
}

// workLeft returns the geometric mean of the work left at the start of a stage,
// and the standard deviation of that work's natural logarithm.
func (f *Forecast) workLeft(from int) (typical, spread float64) {
	// A logarithm that is uniform over one stage, which is 1/2 wide, has this variance.
	const stageVariance = 0.5 * 0.5 / 12
	var sum, squares float64
	survival := 1.0
	logs := &logWorkLeft[from]
	for stage := from; stage < stages && survival > negligible; stage++ {
		chance := survival * f.hazards[stage]
		sum += chance * logs[stage]
		squares += chance * logs[stage] * logs[stage]
		survival *= 1 - f.hazards[stage]
	}
	mean := sum / (1 - survival)
	variance := squares/(1-survival) - mean*mean + stageVariance
	return approx.Exp2(mean), math.Sqrt(variance) * math.Ln2
}

// index returns the inverse Gittins index at the start of a stage, which is
//
//	the least work / chance of any span that starts with the stage.
//
// A chance is at most 1, so the search ends at a span whose work alone is above the best ratio.
func (f *Forecast) index(from int) float64 {
	best := spanOf(from, f.hazards[from])
	longer := best
	for stage := from + 1; stage < stages && longer.work*best.chance < best.work; stage++ {
		longer = longer.then(spanOf(stage, f.hazards[stage]))
		if longer.cheaperThan(best) {
			best = longer
		}
	}
	return best.work / best.chance
}
