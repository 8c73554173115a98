package heuristic

import (
	"iter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// Specialists lists the heuristics that were made for a certain kind of cluster or goal.
// They play anywhere, but [Heuristic.Suits] says where they are worth their time.
var Specialists = []Heuristic{
	{Name: "sia", build: newSia(true), settings: siaSettings, suits: adapts},
	{Name: "sia-informed", Knobs: siaKnobs, build: newSia(false), suits: adapts},
	{Name: "pollux", build: newFullPollux(true), settings: polluxSettings, suits: adapts},
	{Name: "pollux-informed", Knobs: fullPolluxKnobs, build: newFullPollux(false), suits: adapts},
	{Name: "gavel", build: newGavel, settings: gavelSettings, suits: hasSeveralPools},
	{Name: "themis", Knobs: themisKnobs, build: newThemis, suits: adaptsOrIsFair},
}

func adapts(_ env.Config, batch job.BatchMode) bool { return batch == job.AdaptiveBatch }

func hasSeveralPools(c env.Config, _ job.BatchMode) bool { return len(c.Pools) > 1 }

func adaptsOrIsFair(c env.Config, batch job.BatchMode) bool {
	return adapts(c, batch) || c.Measure == env.Slowdown
}

// Suits reports whether the heuristic was made for a setting. Only one of [Specialists] may not be.
func (h Heuristic) Suits(c env.Config, batch job.BatchMode) bool {
	return h.suits == nil || h.suits(c, batch)
}

// Settings returns the settings under which the heuristic plays, given those of its scenario.
// A scheduler that is played as published brings its own estimator of speeds, and its own rounds.
func (h Heuristic) Settings(c env.Config) env.Config {
	if h.settings == nil {
		return c
	}
	return h.settings(c)
}

// sizesOf yields the points that a job may be given in one of its classes, and last the held point if that was not
// among them. They are the frontier's if frontierOnly is set or the model has PS, and otherwise every size that runs.
// With doubling, a job may have at most twice the workers that it has held, or else its smallest shape.
func sizesOf(j *env.Job, class *job.Class, doubling, frontierOnly bool) iter.Seq[job.Point] {
	return func(yield func(job.Point) bool) {
		least := class.Frontier[0].Workers
		most := min(class.Max.Workers, class.Cluster().Capacity().GPUs)
		if doubling {
			most = min(most, 2*j.MostWorkers)
		}
		most = max(most, least)
		heldIsLeft := j.Running() && class.Pool == j.Pool
		offer := func(p job.Point) bool {
			heldIsLeft = heldIsLeft && p.Shape != j.Held.Shape
			return p.Speed == 0 || p.Workers > most || yield(p)
		}
		if frontierOnly || class.Model.HasPS() {
			for _, p := range class.Frontier {
				if !offer(p) {
					return
				}
			}
		} else {
			for workers := least; workers <= most; workers++ {
				if !offer(class.At(job.Shape{Workers: workers})) {
					return
				}
			}
		}
		if heldIsLeft {
			yield(j.Held)
		}
	}
}

// holds reports whether an item is what a job has now.
func holds(j *env.Job, it *item) bool {
	return j.Running() && it.pool == j.Pool && it.shape == j.Held.Shape
}

// tieBreak returns a cost that is too small to matter unless costs are otherwise equal. It is added to
// every item but the held one, and is less for an earlier pool of the cluster, and then for fewer GPUs.
func tieBreak(it *item) float64 {
	const perPool, perGPU = 1e-7, 1e-10
	return perPool*float64(1+it.pool) + perGPU*float64(it.gpus)
}

// ageFactor returns the factor by which Pollux and Sia multiply the speed of a job that restarts:
//
//	max(age - restarts*delay, leastAge*delay) / (max(age, leastAge*delay) + delay)
//
// The papers have no leastAge. It lets a fit make a young job's restarts cheaper.
func ageFactor(obs *env.Observation, j *env.Job, delay, leastAge float64) float64 {
	if delay == 0 {
		return 1
	}
	age := obs.Now - j.Submit
	restarts := float64(max(j.Starts-1, 0))
	return max(age-restarts*delay, leastAge*delay) / (max(age, leastAge*delay) + delay)
}
