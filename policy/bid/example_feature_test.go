package bid_test

import (
	"fmt"
	"log"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy/bid"
)

// starts rises from 0 toward 1 with the number of times that a job has been started.
func starts(_ *env.Observation, j *env.Job) float32 {
	return float32(j.Starts) / float32(j.Starts+1)
}

func init() {
	bid.RegisterFeature("starts", starts)
}

// A program registers a feature once, and can then find the feature by name.
func ExampleRegisterFeature() {
	extra, err := bid.FindFeatures([]string{"starts"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(bid.FeatureNames()), "built-in features")
	fmt.Println(bid.Spec(32, 2, extra...).Inputs, "inputs")
	// Output:
	// 32 built-in features
	// 33 inputs
}
