package traces

import (
	"cmp"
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
	Arrivals Arrivals    `yaml:"arrivals" help:"how generated jobs arrive"`
	Gap      job.Seconds `yaml:"gap" help:"mean time between generated arrivals"`
	Tick     job.Seconds `yaml:"tick" help:"generated arrivals are rounded down to multiples of this"`
	Sizes    Sizes       `yaml:"sizes" help:"lengths of generated jobs: within 10% of the typical, or heavy-tailed"`
	Typical  job.Seconds `yaml:"typical" help:"median duration of generated jobs; 0 takes each model's own work"`
	Models   []string    `yaml:"models" help:"models of generated jobs"`
	Requests []int       `yaml:"requests" help:"GPU counts that generated jobs request; none leaves it to the model"`
}

// Arrivals says how the gaps between generated jobs are distributed. The zero value means [PoissonArrivals].
type Arrivals string

// These are the values of [Arrivals].
const (
	UniformArrivals Arrivals = "uniform" // Every gap is the same.
	PoissonArrivals Arrivals = "poisson" // The gaps are exponentially distributed.
	BurstyArrivals  Arrivals = "bursty"  // Jobs come in bursts, with long gaps between the bursts.
)

// Choices lists the values that the setting may have.
func (Arrivals) Choices() []string {
	return choices(UniformArrivals, PoissonArrivals, BurstyArrivals)
}

// Sizes says how the lengths of generated jobs are distributed. The zero value means [FixedSizes].
type Sizes string

// These are the values of [Sizes].
const (
	FixedSizes       Sizes = "fixed" // Every length is within 10% of the typical length.
	HeavyTailedSizes Sizes = "heavy" // The lengths are log-normal, and their median is the typical length.
)

// Choices lists the values that the setting may have.
func (Sizes) Choices() []string { return choices(FixedSizes, HeavyTailedSizes) }

// Generate draws the records of a trace. The catalog must hold the generator's models.
func (g Generator) Generate(models job.Catalog, rng *rand.Rand) ([]job.Record, error) {
	if err := g.validate(); err != nil {
		return nil, err
	}
	records := make([]job.Record, g.Jobs)
	tick := max(float64(g.Tick), 1)
	now := 0.0
	for i := range records {
		r := &records[i]
		r.ID = strconv.Itoa(i + 1)
		r.Submit = math.Floor(now/tick) * tick
		now += float64(g.Gap) * g.Arrivals.drawGap(rng)
		if err := g.drawJob(r, models, rng); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (g Generator) validate() error {
	if g.Jobs < 1 || g.Jobs > table.MaxRows {
		return fmt.Errorf("`jobs` is %d; it must be from 1 to %d", g.Jobs, table.MaxRows)
	}
	if float64(g.Gap)*float64(g.Jobs-1) > MaxSpan {
		return fmt.Errorf("`jobs` and `gap` would span more than 20 years, which is %w; lower one", fault.ErrLimit)
	}
	if len(g.Models) == 0 && (len(g.Requests) == 0 || slices.Contains(g.Requests, 0)) {
		return errors.New("generated jobs need `models`, or `requests` that are above 0")
	}
	return cmp.Or(
		checkChoice("arrivals", g.Arrivals, g.Arrivals.Choices()),
		checkChoice("sizes", g.Sizes, g.Sizes.Choices()),
	)
}

// drawJob draws the model, the request and the length of a record.
func (g Generator) drawJob(r *job.Record, models job.Catalog, rng *rand.Rand) error {
	modelWork := 0.0
	if len(g.Models) > 0 {
		model, err := models.Find(g.Models[rng.IntN(len(g.Models))])
		if err != nil {
			return err
		}
		r.Model = model.Name
		modelWork = model.Work
	}
	if len(g.Requests) > 0 {
		r.Request.Workers = g.Requests[rng.IntN(len(g.Requests))]
	}
	factor := g.Sizes.drawLength(rng)
	switch {
	case g.Typical > 0:
		r.Duration = math.Ceil(float64(g.Typical) * factor)
	case modelWork > 0:
		r.Work = modelWork * factor
	default:
		return errors.New("these models have no work of their own; give generated jobs a length with `typical`")
	}
	return nil
}

const (
	// burstJobs is the mean number of jobs in a burst.
	burstJobs = 6

	// gapInBurst is the mean gap between the jobs of one burst, and gapAfterBurst is the mean gap between bursts.
	// One gap in burstJobs ends a burst, so the mean of all gaps is 1.
	gapInBurst    = 0.05
	gapAfterBurst = burstJobs - (burstJobs-1)*gapInBurst
)

// drawGap returns the time until the next arrival, as a multiple of the mean gap.
func (a Arrivals) drawGap(rng *rand.Rand) float64 {
	switch a {
	case UniformArrivals:
		return 1
	case BurstyArrivals:
		if rng.IntN(burstJobs) > 0 {
			return gapInBurst * rng.ExpFloat64()
		}
		return gapAfterBurst * rng.ExpFloat64()
	}
	return rng.ExpFloat64()
}

const (
	// A heavy-tailed length is exp(heavySigma * z), where z is a standard normal that is capped at heavyCap.
	heavySigma = 1.5
	heavyCap   = 3.5

	// A fixed length is a whole percentage that differs from 100 by at most fixedSpread.
	fixedSpread = 10
)

// drawLength returns the length of a job, as a multiple of the typical length.
func (s Sizes) drawLength(rng *rand.Rand) float64 {
	if s == HeavyTailedSizes {
		return math.Exp(heavySigma * min(rng.NormFloat64(), heavyCap))
	}
	percent := 100 - fixedSpread + rng.IntN(2*fixedSpread)
	return float64(percent) / 100
}
