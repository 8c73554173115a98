package bid

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
)

// The features of a job. None depends on the size of the cluster, so a policy
// carries over to a larger one. Their order and scale are part of the format of
// a stored policy.
const (
	featureTime    = iota // log of the remaining time at peak speed
	featureRank           // by that time, as a share of all jobs
	featureAhead          // log of what the shorter jobs need, as a share of the cluster
	featureBehind         // log of the share of jobs that are longer
	featureLoad           // log of what all jobs need, as a share of the cluster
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
func scaledLog(x float64) float32 { return approx.RoughLog2(float32(x)) / 4 }

// Times are logged in slots, about this centre.
const logSlotsCentre = 1.25

func peakTime(j *env.Job) float64 { return j.TimeAt(j.Class.Peak().Speed) }

func logTime(seconds, perSlot float64) float32 {
	return scaledLog(seconds*perSlot+0.25) - logSlotsCentre
}

// describe writes a row of features for each job.
func describe(rows []float32, width int, obs *env.Observation) {
	perSlot, perGPU, perJob := 1/obs.Slot, 1/float64(obs.Capacity.GPUs), 1/float64(len(obs.Jobs))
	var ahead, crowd float64
	for rank, j := range obs.SortedBy(peakTime) {
		c := j.Class
		thrifty, knee := &c.Frontier[c.Thriftiest], &c.Frontier[c.Knee]
		f := (*[knownFeatures]float32)(rows[j.Index*width:])
		f[featureTime] = logTime(peakTime(j), perSlot)
		f[featureRank] = float32((2*float64(rank)+1)*perJob - 1)
		f[featureAhead] = 2 * scaledLog(ahead*perGPU+0.25)
		f[featureBehind] = 2 * scaledLog(1-float64(rank)*perJob)
		f[featureKnee] = scaledLog(knee.Cost) - 0.5
		f[featureThrift] = scaledLog(thrifty.Cost)
		f[featureScaling] = float32(thrifty.LogRate)/2 + 1
		f[featureGPUs] = float32(float64(thrifty.Demand.GPUs)/thrifty.Cost) - 1
		f[featureAge] = logTime(obs.Now-j.Submit, perSlot)
		f[featureLength] = logTime(j.Done+j.Remaining, perSlot)
		if j.Running() {
			f[featureRunning], f[featureRate] = 0.5, float32(j.Held.Rate)
			f[featureScatter] = 2 * float32(min(j.Held.Speed/c.Speed(j.Held.Shape), 2)-1)
			f[featureSettled] = logTime(max(obs.Now-j.Ready, 0), perSlot)
		} else {
			f[featureRunning], f[featureRate], f[featureScatter] = -0.5, 0, 0
			f[featureSettled] = logTime(max(obs.Now-j.Progressed, 0), perSlot)
		}
		if width == allFeatures {
			f, h := (*[allFeatures]float32)(rows[j.Index*width:]), &j.Similar
			f[featureDone] = logTime(j.Done, perSlot)
			f[featureOverdue] = f[featureDone] - logTime(h.Typical, perSlot)
			f[featureSpread] = float32(h.Spread)/2 - 0.5
			f[featureConfidence] = float32(h.Jobs)/float32(h.Jobs+2) - 0.5
		}
		ahead, crowd = ahead+thrifty.Cost, crowd+knee.Cost
	}
	load, crowded := 2*scaledLog(ahead*perGPU+0.25), 2*scaledLog(crowd*perGPU+0.25)-0.5
	for i := range obs.Jobs {
		rows[i*width+featureLoad], rows[i*width+featureCrowd] = load, crowded
	}
}
