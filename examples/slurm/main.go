// Command slurm writes the made-up Slurm log on which the operator's tutorial runs.
//
// The log has four weeks of a cluster with 4 nodes of 8 A100s and 4 nodes of 4 V100s. Three accounts submit training
// jobs and notebooks. Notebooks go first, the other jobs go by age, and any job that fits starts.
package main

//go:generate sh -c "go run . | gzip -9n > jobs.sacct.gz"

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A loggedJob has its times in seconds from the start of the log.
type loggedJob struct {
	user, account, partition, name, state, gpuType string

	gpus                           int
	submit, start, duration, limit int
}

const hour, day = 3600, 86400

func main() {
	rng := rand.New(rand.NewPCG(1, 2))
	var jobs []*loggedJob
	for submit := 0; submit < 28*day; submit += 1 + int(600*rng.ExpFloat64()) {
		jobs = append(jobs, drawJob(rng, submit))
	}
	schedule(jobs, "a100", 32)
	schedule(jobs, "v100", 16)

	date := func(seconds int) string {
		return time.Date(2024, 3, 4, 0, 0, seconds, 0, time.UTC).Format("2006-01-02T15:04:05")
	}
	span := func(s int) string { return fmt.Sprintf("%d-%02d:%02d:%02d", s/day, s%day/hour, s%hour/60, s%60) }
	fmt.Println("JobID|User|Account|Partition|Submit|Start|End|Elapsed|Timelimit|State|AllocTRES|JobName")
	for i, j := range jobs {
		fmt.Printf("%d|%s|%s|%s|%s|%s|%s|%s|%s|%s|gres/gpu:%s=%d,gres/gpu=%[12]d|%s\n",
			1000+i, j.user, j.account, j.partition, date(j.submit), date(j.start), date(j.start+j.duration),
			span(j.duration), span(j.limit), j.state, j.gpuType, j.gpus, j.name)
	}
}

func pick[T any](rng *rand.Rand, values ...T) T {
	return values[rng.IntN(len(values))]
}

// drawJob returns a job that has not started. Its length is log-normal, and depends on its user.
func drawJob(rng *rand.Rand, submit int) *loggedJob {
	user := rng.IntN(4)
	j := &loggedJob{
		account: pick(rng, "language", "language", "vision", "vision", "physics"),
		name:    pick(rng, "train", "train", "train", "train", "evaluate"),
		state:   pick(rng, "COMPLETED", "COMPLETED", "COMPLETED", "COMPLETED", "FAILED", "CANCELLED"),
		gpuType: pick(rng, "a100", "a100", "a100", "v100"),
		gpus:    pick(rng, 1, 1, 1, 1, 1, 2, 2, 4, 8),
		submit:  submit,
		limit:   pick(rng, day, 3*day),
	}
	j.user = fmt.Sprint(j.account, user+1)
	j.partition = j.gpuType
	j.duration = 1 + int(math.Exp(7.2+0.6*float64(user)+1.4*rng.NormFloat64()))
	if rng.IntN(4) == 0 {
		j.partition = "interactive"
		j.name = "jupyter"
		j.gpuType = "v100"
		j.gpus = 1
		j.limit = 8 * hour
	}
	if j.duration > j.limit {
		j.duration = j.limit
		j.state = "TIMEOUT"
	}
	return j
}

// schedule sets the start of each job of one type, on a cluster that has free GPUs of that type.
func schedule(all []*loggedJob, gpuType string, free int) {
	coming := slices.DeleteFunc(slices.Clone(all), func(j *loggedJob) bool { return j.gpuType != gpuType })
	var notebooks, others, running []*loggedJob
	for now := 0; len(coming)+len(notebooks)+len(others) > 0; now++ {
		running = slices.DeleteFunc(running, func(j *loggedJob) bool {
			ends := j.start+j.duration == now
			if ends {
				free += j.gpus
			}
			return ends
		})
		for ; len(coming) > 0 && coming[0].submit == now; coming = coming[1:] {
			if coming[0].partition == "interactive" {
				notebooks = append(notebooks, coming[0])
			} else {
				others = append(others, coming[0])
			}
		}
		start := func(j *loggedJob) bool {
			if j.gpus > free {
				return false
			}
			j.start = now
			free -= j.gpus
			running = append(running, j)
			return true
		}
		notebooks = slices.DeleteFunc(notebooks, start)
		others = slices.DeleteFunc(others, start)
	}
}
