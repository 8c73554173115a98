package marginal

import (
	"github.com/allot-sched/allot/env"
)

// minRise is the factor by which a job's guessed work must rise from one round to the next for a loss of
// GPUs to count as a setback. After a smaller rise, the loss is more likely the doing of other jobs.
const minRise = 1.05

// A Watcher finds the setbacks of an episode while the episode is played. The zero value is ready to use.
type Watcher struct {
	Setbacks []Setback

	guesses []float64 // These are each job's guessed work in the last round, by arrival.
}

// Watch looks at one round, once the policy has made its plan.
func (w *Watcher) Watch(obs *env.Observation, plan *env.Plan) {
	if obs.LengthsKnown {
		return
	}
	for _, j := range obs.Jobs {
		for len(w.guesses) <= j.Arrival {
			w.guesses = append(w.guesses, 0)
		}
		rose := j.Remaining > minRise*w.guesses[j.Arrival]
		w.guesses[j.Arrival] = j.Remaining
		if !rose || !j.Running() {
			continue
		}
		peak := j.Class.Peak().Speed
		granted := j.Class.At(plan.Granted(j))
		if granted.Cost < j.Held.Cost {
			w.Setbacks = append(w.Setbacks, Setback{
				Job:  j.Arrival,
				Time: obs.Now,
				From: Share{Cost: j.Held.Cost, Rate: j.Class.Speed(j.Held.Shape) / peak},
				To:   Share{Cost: granted.Cost, Rate: granted.Speed / peak},
			})
		}
	}
}
