package traces

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A Generator describes a synthetic trace.
type Generator struct {
	Jobs     int         `yaml:"jobs" help:"jobs in each generated episode"`
	Arrivals string      `yaml:"arrivals" help:"how generated jobs arrive" choices:"uniform|poisson|bursty"`
	Gap      job.Seconds `yaml:"gap" help:"mean time between generated arrivals"`
	Tick     job.Seconds `yaml:"tick" help:"generated arrivals are rounded down to multiples of this"`
	Sizes    string      `yaml:"sizes" help:"lengths of generated jobs: fixed (within 10% of the typical) or heavy-tailed" choices:"fixed|heavy"`
	Typical  job.Seconds `yaml:"typical" help:"median duration of generated jobs; 0 takes each model's own work"`
	Models   []string    `yaml:"models" help:"models of generated jobs"`
	Requests []int       `yaml:"requests" help:"GPU counts from which generated jobs draw a request; none leaves it to the model"`
}

// The spread of heavy-tailed lengths, and the mean size of a burst.
const (
	heavySigma = 1.5
	burstJobs  = 6
)

// Generate draws a trace.
func (g Generator) Generate(models job.Catalog, rng *rand.Rand) ([]job.Record, error) {
	if g.Jobs < 1 || g.Jobs > table.MaxRows {
		return nil, fmt.Errorf("`jobs` is %d; it must be from 1 to %d", g.Jobs, table.MaxRows)
	}
	if float64(g.Gap)*float64(g.Jobs-1) > MaxSpan {
		return nil, fmt.Errorf("`jobs` and `gap` would span more than 20 years, which is %w; lower one", fault.ErrLimit)
	}
	if len(g.Models) == 0 && (len(g.Requests) == 0 || slices.Contains(g.Requests, 0)) {
		return nil, errors.New("generated jobs need `models`, or `requests` that are above 0")
	}
	records := make([]job.Record, g.Jobs)
	now, tick := 0.0, max(float64(g.Tick), 1)
	for i := range records {
		r := &records[i]
		r.ID, r.Submit = strconv.Itoa(i+1), math.Floor(now/tick)*tick
		now += float64(g.Gap) * g.gapFactor(rng)
		work := 0.0
		if len(g.Models) > 0 {
			m, err := models.Find(g.Models[rng.IntN(len(g.Models))])
			if err != nil {
				return nil, err
			}
			r.Model, work = m.Name, m.Work
		}
		if len(g.Requests) > 0 {
			r.Request.Workers = g.Requests[rng.IntN(len(g.Requests))]
		}
		switch factor := g.sizeFactor(rng); {
		case g.Typical > 0:
			r.Duration = math.Ceil(float64(g.Typical) * factor)
		case work > 0:
			r.Work = work * factor
		default:
			return nil, errors.New("these models have no work of their own; give generated jobs a length with `typical`")
		}
	}
	return records, nil
}

// gapFactor has mean 1.
func (g Generator) gapFactor(rng *rand.Rand) float64 {
	switch g.Arrivals {
	case "uniform":
		return 1
	case "bursty":
		const within = 0.05 // the gap inside a burst
		if rng.IntN(burstJobs) > 0 {
			return within * rng.ExpFloat64()
		}
		return (burstJobs - (burstJobs-1)*within) * rng.ExpFloat64()
	}
	return rng.ExpFloat64()
}

// sizeFactor has median 1.
func (g Generator) sizeFactor(rng *rand.Rand) float64 {
	if g.Sizes == "heavy" {
		return math.Exp(heavySigma * min(rng.NormFloat64(), 3.5))
	}
	return float64(90+rng.IntN(20)) / 100
}
