package bid

import (
	"slices"
)

// These are the built-in features of a job, which [FeatureNames] describes. None
// depends on the size of the cluster, so a policy carries over to a larger one.
// Their order and scale are part of the format of a stored policy.
const (
	featureTime = iota
	featureRank
	featureLoadAhead
	featureJobsBehind
	featureLoad
	featureKneeLoad
	featureKneeCost
	featureThriftyCost
	featureThriftyRate
	featureThriftyGPUs
	featureRunning
	featureRate
	featureSpeedRatio
	featureTimeInState
	featureAge
	featureLength
	featureDone
	featureOverdue
	featureSpread
	featureConfidence
	featureGuessed
	featureExpected
	featureGPUTime
	featureQueueBehind
	featureFarLonger
	featureKneeAhead
	featureWorkAhead
	featureBacklog
	featureQuiet
	featureRestart
	featureUncertainty
	featureSecondPool
	allFeatures // This is the number of features.
)

// A policy of format version 1 has only the first features, and fewer still if it was trained on known lengths.
const (
	version1KnownFeatures   = featureDone
	version1UnknownFeatures = featureGuessed
)

var featureNames = [allFeatures]string{
	featureTime:        "remaining-time",
	featureRank:        "rank",
	featureLoadAhead:   "load-ahead",
	featureJobsBehind:  "jobs-behind",
	featureLoad:        "load",
	featureKneeLoad:    "knee-load",
	featureKneeCost:    "knee-cost",
	featureThriftyCost: "thrifty-cost",
	featureThriftyRate: "thrifty-rate",
	featureThriftyGPUs: "thrifty-gpus",
	featureRunning:     "running",
	featureRate:        "rate",
	featureSpeedRatio:  "speed-ratio",
	featureTimeInState: "time-in-state",
	featureAge:         "age",
	featureLength:      "length",
	featureDone:        "work-done",
	featureOverdue:     "overdue",
	featureSpread:      "length-spread",
	featureConfidence:  "confidence",
	featureGuessed:     "guessed",
	featureExpected:    "expected-work",
	featureQueueBehind: "queue-behind",
	featureFarLonger:   "far-longer",
	featureKneeAhead:   "knee-ahead",
	featureWorkAhead:   "work-ahead",
	featureBacklog:     "backlog",
	featureQuiet:       "quiet-time",
	featureRestart:     "restart",
	featureUncertainty: "uncertainty",
	featureSecondPool:  "second-pool",
	featureGPUTime:     "gpu-time",
}

// FeatureNames returns the names of the built-in features, in the order of a row.
// Each feature is shifted and scaled to lie near 0. One job is shorter than another if it has less gpu-time.
// Times and costs are those of the job's preferred pool, wherever the job runs.
//
//	remaining-time  log of the remaining time at peak speed
//	rank            the job's rank from the shortest, as a share of all jobs
//	load-ahead      what the shorter jobs need at their thriftiest points, as a share of the cluster
//	jobs-behind     log of the share of jobs that are longer
//	load            what all jobs need at their thriftiest points, as a share of the cluster
//	knee-load       what all jobs need at their knees, as a share of the cluster
//	knee-cost       log of the cost of the job's knee
//	thrifty-cost    log of the cost of the job's thriftiest point
//	thrifty-rate    log of that point's share of peak speed
//	thrifty-gpus    that point's GPUs over its cost
//	running         whether the job is running
//	rate            the share of peak speed that the job has now
//	speed-ratio     the job's speed over the planned speed of its shape
//	time-in-state   log of the time since the job's last restart, or of the time that it has waited
//	age             log of the time since the job was submitted
//	length          log of the job's whole length
//
// These are 0 for a job whose length is known:
//
//	work-done       log of the work done
//	overdue         log of the work done over the typical length of similar jobs
//	length-spread   how much the lengths of similar jobs vary
//	confidence      a number that rises with the count of similar jobs
//	guessed         1
//	expected-work   log of the expected remaining work over the work that ranks the job
//
// These describe the queue:
//
//	gpu-time        log of the GPU-seconds that the job still needs at its thriftiest point
//	queue-behind    log of the number of longer jobs for each GPU
//	far-longer      the same for jobs that are over four times as long
//	knee-ahead      what the shorter jobs need at their knees, as a share of the cluster
//	work-ahead      log of the time that the cluster needs for the shorter jobs, over the job's own time
//	backlog         log of the time that the cluster needs for all jobs
//	quiet-time      log of the time since the latest job that is still there was submitted
//
// These describe what the job can get:
//
//	restart         log of the time that a restart costs the job
//	uncertainty     the deviation of the log of its estimated speed, or 0 if speeds are given
//	second-pool     how much slower the job is in its second pool than in its first, or 0 if it has only one
func FeatureNames() []string {
	return slices.Clone(featureNames[:])
}
