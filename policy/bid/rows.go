package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
)

// A rowWriter writes the rows of features that a policy's network takes.
type rowWriter struct {
	width   int // This is builtin + len(extra).
	builtin int
	extra   []Feature

	// The remaining fields are memory that is reused from round to round.
	needs    []need    // Each job has one.
	gpuTimes []float64 // These are in rising order.
	fullRows []float32 // These are the rows from which those of format version 1 are cut.
}

// A row is the built-in features of one job.
type row = [allFeatures]float32

// A table is a row for each job, in the order of the jobs' indexes.
type table struct {
	values []float32
	width  int // A row starts after every so many values.
}

func (t table) row(index int) *row {
	return (*row)(t.values[index*t.width:])
}

// writeBuiltin writes the built-in features of each job's row. The classes are indexed as the jobs are.
// It returns the jobs from the shortest to the longest.
func (w *rowWriter) writeBuiltin(rows []float32, obs *env.Observation, classes []*cachedClass) []*env.Job {
	if w.builtin != allFeatures {
		return w.writeVersion1(rows, obs, classes)
	}
	t := table{values: rows, width: w.width}
	w.writeJobs(t, obs, classes)
	sorted := obs.SortedBy(func(j *env.Job) float64 { return w.needs[j.Index].gpuTime })
	w.writeQueue(t, obs, sorted)
	return sorted
}

// writeVersion1 is like writeBuiltin for a policy of format version 1. Such a policy has only
// the first features, ranks jobs by their time at peak speed, and sees a history for every job.
func (w *rowWriter) writeVersion1(rows []float32, obs *env.Observation, classes []*cachedClass) []*env.Job {
	w.fullRows = scratch.Grow(w.fullRows, len(obs.Jobs)*allFeatures)
	full := table{values: w.fullRows, width: allFeatures}
	w.writeJobs(full, obs, classes)
	sorted := obs.SortedBy(func(j *env.Job) float64 { return classes[j.Index].peakTime(j) })
	w.writeQueue(full, obs, sorted)
	for i, j := range obs.Jobs {
		writeHistory(full.row(i), j, 1/obs.Slot*workScale(j))
		copy(rows[i*w.width:], full.row(i)[:w.builtin])
	}
	return sorted
}

// writeJobs writes the features that describe each job by itself, and notes what each job needs.
func (w *rowWriter) writeJobs(t table, obs *env.Observation, classes []*cachedClass) {
	w.needs = scratch.Grow(w.needs, len(obs.Jobs))
	perSlot := 1 / obs.Slot
	for i, j := range obs.Jobs {
		row, class := t.row(i), classes[i]
		scale := workScale(j)
		w.needs[i].set(j, class, scale)

		*(*classFeatures)(row[featureKneeCost:]) = class.features
		row[featureTime] = logTime(class.peakTime(j), perSlot)
		row[featureAge] = logTime(obs.Now-j.Submit, perSlot)
		row[featureLength] = logTime(j.Done+j.Remaining, perSlot*scale)
		if j.Running() {
			row[featureRunning] = 0.5
			row[featureRate] = float32(j.Held.Rate)
			if j.Pool != class.pool {
				row[featureRate] = float32(j.Held.Speed / class.peakSpeed)
			}
			row[featureSpeedRatio] = 2 * float32(j.SpeedRatio-1)
			row[featureTimeInState] = logTime(math.Abs(obs.Now-j.Ready), perSlot)
		} else {
			row[featureRunning] = -0.5
			row[featureRate] = 0
			row[featureSpeedRatio] = 0
			row[featureTimeInState] = logTime(math.Abs(obs.Now-j.Progressed), perSlot)
		}
		if obs.LengthsKnown || j.Stated {
			*(*guessFeatures)(row[featureDone:]) = guessFeatures{}
		} else {
			writeHistory(row, j, perSlot*scale)
			row[featureGuessed] = 1
			row[featureExpected] = logTime(j.Expected, perSlot*scale) - logTime(j.Remaining, perSlot*scale)
		}
		row[featureRestart] = scaledLog(float32(j.Restart*perSlot) + 0.5)
		row[featureUncertainty] = 2 * float32(min(j.Uncertainty, 1))
		row[featureSecondPool] = 0
		if pools := j.Menu.Classes; len(pools) > 1 {
			row[featureSecondPool] = 1 - float32(min(pools[1].Peak().Speed/class.peakSpeed, 2))
		}
	}
}

// workScale turns a job's work from seconds at its request in its present pool to those in its preferred pool.
func workScale(j *env.Job) float64 {
	if preferred := j.Menu.Classes[0]; preferred != j.Class {
		return j.Class.Request.Speed / preferred.Request.Speed
	}
	return 1
}

// guessFeatures is the part of a row that describes the guess of the job's length.
type guessFeatures [featureGPUTime - featureDone]float32

// writeHistory writes the features that compare a job with the similar jobs seen so far.
func writeHistory(row *row, j *env.Job, perSlot float64) {
	similar := &j.Similar
	row[featureDone] = logTime(j.Done, perSlot)
	row[featureOverdue] = row[featureDone] - logTime(similar.Typical, perSlot)
	row[featureSpread] = float32(similar.Spread)/2 - 0.5
	row[featureConfidence] = float32(similar.Jobs)/float32(similar.Jobs+2) - 0.5
}

// classFeatures is the part of a row that depends only on the job's class.
type classFeatures [featureRunning - featureKneeCost]float32

func newClassFeatures(c *job.Class) classFeatures {
	thrifty := &c.Frontier[c.Thriftiest]
	row := row{
		featureKneeCost:    scaledLog(float32(c.Frontier[c.Knee].Cost)) - 0.5,
		featureThriftyCost: scaledLog(float32(thrifty.Cost)),
		featureThriftyRate: float32(thrifty.LogRate)/2 + 1,
		featureThriftyGPUs: float32(float64(thrifty.Demand.GPUs)/thrifty.Cost) - 1,
	}
	return classFeatures(row[featureKneeCost:])
}

// scaledLog returns log2(x)/4. The division keeps features near 1.
func scaledLog(x float32) float32 {
	return approx.RoughLog2(x) / 4
}

// squashLoad maps a multiple of the cluster's size to between -1 and 1. It levels
// off, so that a queue far longer than any in training still looks familiar.
func squashLoad(share float32) float32 {
	return (share - 1) / (share + 1)
}

const (
	minSlots       = 0.25 // is added to a time, so that the logarithm of no time is finite
	logSlotsCentre = 1.25 // is the scaled logarithm of 32 slots, which becomes 0
)

// logTime returns the feature of a time, which is its scaled logarithm in slots.
func logTime(seconds, perSlot float64) float32 {
	return scaledLog(float32(seconds*perSlot)+minSlots) - logSlotsCentre
}
