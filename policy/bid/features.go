package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// The features of a job. None depends on the size of the cluster, so a policy
// carries over to a larger one. Their order and scale are part of the format of
// a stored policy.
const (
	featureTime    = iota // log of the remaining time at peak speed
	featureRank           // by that time, as a share of all jobs
	featureAhead          // what the shorter jobs need, as a share of the cluster
	featureBehind         // log of the share of jobs that are longer
	featureLoad           // what all jobs need, as a share of the cluster
	featureCrowd          // the same if all ran at their knees
	featureKnee           // log of the cost of the knee
	featureThrift         // log of the cost of the thriftiest point
	featureScaling        // log of that point's share of peak speed
	featureGPUs           // that point's GPUs over its cost
	featureRunning
	featureRate    // the share of peak speed that the job has
	featureScatter // how far that falls short of its shape's planned speed
	featureSettled // log of the time since its last restart, or that it has waited
	featureAge
	featureLength // log of its whole length
	knownFeatures

	// With unknown lengths only.
	featureDone       = iota - 1 // log of the work done
	featureOverdue               // log of that over the length of similar jobs
	featureSpread                // of those lengths
	featureConfidence            // rises with their number
	allFeatures
)

// scaledLog is a quarter of a logarithm, which keeps features near 1.
func scaledLog(x float32) float32 { return approx.RoughLog2(x) / 4 }

// pressure maps a multiple of the cluster to between -1 and 1. It levels off, so
// that a queue far longer than any in training still looks familiar.
func pressure(share float32) float32 { return (share - 1) / (share + 1) }

// Times are logged in slots, about this centre.
const logSlotsCentre = 1.25

func logTime(seconds, perSlot float64) float32 {
	return scaledLog(float32(seconds*perSlot)+0.25) - logSlotsCentre
}

// classFeatures are those that a job's class decides.
type classFeatures [featureRunning - featureKnee]float32

func describeClass(c *job.Class) classFeatures {
	thrifty := &c.Frontier[c.Thriftiest]
	f := [knownFeatures]float32{
		featureKnee:    scaledLog(float32(c.Frontier[c.Knee].Cost)) - 0.5,
		featureThrift:  scaledLog(float32(thrifty.Cost)),
		featureScaling: float32(thrifty.LogRate)/2 + 1,
		featureGPUs:    float32(float64(thrifty.Demand.GPUs)/thrifty.Cost) - 1,
	}
	return classFeatures(f[featureKnee:])
}

// describe writes a row of features for each job.
func describe(rows []float32, width int, obs *env.Observation, classes *shelf) {
	perSlot, perGPU, perJob := 1/obs.Slot, 1/float32(obs.Capacity.GPUs), 1/float32(len(obs.Jobs))
	var ahead, crowd float32
	for shorter, j := range obs.SortedBy(env.PeakTime) {
		c, f := classes.of(j.Class), (*[knownFeatures]float32)(rows[j.Index*width:])
		rank := float32(shorter) * perJob
		*(*classFeatures)(f[featureKnee:]) = c.features
		f[featureTime] = logTime(env.PeakTime(j), perSlot)
		f[featureRank] = 2*rank + perJob - 1
		f[featureAhead] = pressure(ahead * perGPU)
		f[featureBehind] = 2 * scaledLog(1.05-rank)
		f[featureAge] = logTime(obs.Now-j.Submit, perSlot)
		f[featureLength] = logTime(j.Done+j.Remaining, perSlot)
		if j.Running() {
			f[featureRunning], f[featureRate] = 0.5, float32(j.Held.Rate)
			f[featureScatter] = 2 * float32(j.Luck-1)
			f[featureSettled] = logTime(math.Abs(obs.Now-j.Ready), perSlot)
		} else {
			f[featureRunning], f[featureRate], f[featureScatter] = -0.5, 0, 0
			f[featureSettled] = logTime(math.Abs(obs.Now-j.Progressed), perSlot)
		}
		if width == allFeatures {
			f, h := (*[allFeatures]float32)(rows[j.Index*width:]), &j.Similar
			f[featureDone] = logTime(j.Done, perSlot)
			f[featureOverdue] = f[featureDone] - logTime(h.Typical, perSlot)
			f[featureSpread] = float32(h.Spread)/2 - 0.5
			f[featureConfidence] = float32(h.Jobs)/float32(h.Jobs+2) - 0.5
		}
		ahead, crowd = ahead+c.thriftyCost, crowd+c.kneeCost
	}
	load, crowded := pressure(ahead*perGPU), pressure(crowd*perGPU/2)
	for i := range obs.Jobs {
		rows[i*width+featureLoad], rows[i*width+featureCrowd] = load, crowded
	}
}
