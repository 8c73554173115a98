package profile_test

import (
	"fmt"
	"log"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/profile"
)

// Each log is from one worker of a run. With four workers, each worker is a fifth
// slower than a worker by itself.
func ExampleMeasure() {
	result, err := profile.Measure(profile.Settings{
		Runs: []profile.Run{
			{Model: "net", Workers: 1, Path: "testdata/one-worker.txt"},
			{Model: "net", Workers: 4, Path: "testdata/four-workers.txt"},
		},
		Batch: profile.PerWorkerBatch,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range result.Fitted() {
		fmt.Printf("%s with %v: %.0f samples a second\n", m.Model, m.Shape(), m.Speed)
	}
	// Output:
	// net with 1 worker: 100 samples a second
	// net with 2 workers: 185 samples a second
	// net with 3 workers: 257 samples a second
	// net with 4 workers: 320 samples a second
}

func ExampleAdvise() {
	var points []job.Measurement
	for _, workers := range []int{1, 2, 4, 32} {
		stepTime := 1/float64(workers) + 0.01*float64(workers)
		points = append(points, job.Measurement{Model: "net", Workers: workers, Speed: 1 / stepTime})
	}
	advice := profile.Advise(points, job.Shape{})
	fmt.Println("fastest:", advice.Best.Shape(), "measure next:", advice.Next)
	// Output: fastest: 10 workers measure next: [10 workers 14 workers 7 workers]
}
