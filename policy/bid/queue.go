package bid

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

const (
	farLongerFactor = 4    // A job is far longer than another if it needs over this many times the time.
	fewJobsPerGPU   = 0.02 // This is added to the jobs for each GPU, so that the logarithm of none is finite.
)

// writeQueue writes the features that describe the queue, given the jobs by rising GPU-time.
func (l *rowLayout) writeQueue(
	rows []float32, obs *env.Observation, sorted []*env.Job, classes []*cachedClass, perGPU float32,
) {
	perSlot := 1 / obs.Slot

	// These sums cover the jobs visited so far. The work is in GPU-seconds at the thriftiest points.
	var kneeCost, work float32
	firstFarLonger := 0
	for shorterJobs, j := range sorted {
		time := gpuTime(j)
		for firstFarLonger < len(sorted) && gpuTime(sorted[firstFarLonger]) <= farLongerFactor*time {
			firstFarLonger++
		}
		row := (*[allFeatures]float32)(rows[j.Index*l.width:])
		row[featureGPUTime] = float32(approx.Log2(time*perSlot+minSlots))/4 - logSlotsCentre
		row[featureQueueBehind] = logQueue(float32(len(sorted)-shorterJobs-1) * perGPU)
		row[featureFarLonger] = logQueue(float32(len(sorted)-firstFarLonger) * perGPU)
		row[featureKneeAhead] = squashLoad(kneeCost * perGPU / 2)
		row[featureWorkAhead] = logQueue(work * perGPU / float32(time+obs.Slot))

		class := classes[j.Index]
		kneeCost += class.kneeCost
		work += class.thriftyWork * float32(j.Expected*workScale(j)*j.Menu.Classes[0].Request.Rate)
	}

	backlog := logTime(float64(work*perGPU), perSlot)
	quiet := logTime(obs.Now-obs.Jobs[len(obs.Jobs)-1].Submit, perSlot)
	for i := range obs.Jobs {
		row := (*[allFeatures]float32)(rows[i*l.width:])
		row[featureBacklog] = backlog
		row[featureQuiet] = quiet
	}
}

// logQueue returns the feature of a ratio that may be 0 and is seldom above 10.
func logQueue(ratio float32) float32 {
	return scaledLog(ratio+fewJobsPerGPU) + 0.5
}

// gpuTime returns the GPU-seconds that a job would still need at its thriftiest point.
func gpuTime(j *env.Job) float64 {
	preferred := j.Menu.Classes[0]
	thrifty := &preferred.Frontier[preferred.Thriftiest]
	return j.TimeAt(thrifty.Speed) * thrifty.Cost
}

// EffectiveGPUs returns the size of a cluster, counted in GPUs of the types that its jobs prefer. A GPU counts
// by the speed that it gives at a job's thriftiest point, over that of a preferred GPU, on average over the jobs.
func EffectiveGPUs(obs *env.Observation) float64 {
	if len(obs.Pools) <= 1 {
		return float64(obs.Capacity.GPUs)
	}
	thrift := func(c *job.Class) float64 { return c.Frontier[c.Thriftiest].Speed / c.Frontier[c.Thriftiest].Cost }
	total := 0.0
	for _, j := range obs.Jobs {
		work := 0.0
		for _, c := range j.Menu.Classes {
			work += float64(obs.Pools[c.Pool].Capacity.GPUs) * thrift(c)
		}
		total += work / thrift(j.Menu.Classes[0])
	}
	return max(total/float64(len(obs.Jobs)), 1)
}
