package bid

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
)

const (
	farLongerFactor = 4    // A job is far longer than another if it needs over this many times the time.
	fewJobsPerGPU   = 0.02 // This is added to the jobs for each GPU, so that the logarithm of none is finite.
)

// A need is what one job asks of the cluster, in the GPUs of the job's preferred pool.
type need struct {
	gpuTime      float64 // These are the GPU-seconds that the job would still need at its thriftiest point.
	expectedWork float32 // This is the same for the job's expected work.
	thriftyCost  float32
	kneeCost     float32
}

// set sets the need of a job, given the job's preferred class and what [workScale] returns.
func (n *need) set(j *env.Job, class *cachedClass, scale float64) {
	n.gpuTime = j.TimeAt(class.thrifty.Speed) * class.thrifty.Cost
	n.expectedWork = class.thriftyWork * float32(j.Expected*scale*class.requestRate)
	n.thriftyCost = float32(class.thrifty.Cost)
	n.kneeCost = class.kneeCost
}

// writeQueue writes the features that describe the queue, given the jobs from the shortest to the longest.
func (w *rowWriter) writeQueue(t table, obs *env.Observation, sorted []*env.Job) {
	if len(sorted) == 0 {
		return
	}
	perSlot := 1 / obs.Slot
	perGPU := 1 / float32(EffectiveGPUs(obs))
	perJob := 1 / float32(len(sorted))

	// These sums cover the jobs visited so far, which are the shorter ones.
	var thriftyCost, kneeCost, work float32
	w.gpuTimes = scratch.Grow(w.gpuTimes, len(sorted))
	for shorterJobs, j := range sorted {
		row, need := t.row(j.Index), &w.needs[j.Index]
		rank := float32(shorterJobs) * perJob
		row[featureRank] = 2*rank + perJob - 1
		row[featureJobsBehind] = 2 * scaledLog(1.05-rank)
		row[featureQueueBehind] = logQueue(float32(len(sorted)-shorterJobs-1) * perGPU)
		row[featureLoadAhead] = squashLoad(thriftyCost * perGPU)
		row[featureKneeAhead] = squashLoad(kneeCost * perGPU / 2)
		row[featureWorkAhead] = logQueue(work * perGPU / float32(need.gpuTime+obs.Slot))
		w.gpuTimes[shorterJobs] = need.gpuTime
		thriftyCost += need.thriftyCost
		kneeCost += need.kneeCost
		work += need.expectedWork
	}

	load := squashLoad(thriftyCost * perGPU)
	kneeLoad := squashLoad(kneeCost * perGPU / 2)
	backlog := logTime(float64(work*perGPU), perSlot)
	quiet := logTime(obs.Now-obs.Jobs[len(obs.Jobs)-1].Submit, perSlot)
	farLonger := w.gpuTimes
	for i, time := range w.gpuTimes {
		row := t.row(sorted[i].Index)
		row[featureGPUTime] = float32(approx.Log2(time*perSlot+minSlots))/4 - logSlotsCentre
		row[featureLoad] = load
		row[featureKneeLoad] = kneeLoad
		row[featureBacklog] = backlog
		row[featureQuiet] = quiet
		for len(farLonger) > 0 && farLonger[0] <= farLongerFactor*time {
			farLonger = farLonger[1:]
		}
		row[featureFarLonger] = logQueue(float32(len(farLonger)) * perGPU)
	}
}

// logQueue returns the feature of a ratio that may be 0 and is seldom above 10.
func logQueue(ratio float32) float32 {
	return scaledLog(ratio+fewJobsPerGPU) + 0.5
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
