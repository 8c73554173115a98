package job_test

import (
	"fmt"
	"log"

	"github.com/allot-sched/allot/job"
)

// The trace says that the job took an hour with two workers. The job's model tells
// how long it would take with other numbers of workers.
func ExampleSizer() {
	sizer := job.Sizer{
		Sizing:  job.DefaultSizing,
		Models:  job.Builtin(),
		Cluster: job.Cluster{Nodes: 1, Node: job.Resources{CPUs: 32, GPUs: 4}},
	}
	j, err := sizer.Size(&job.Record{Model: "resnet50/256", Duration: 3600, Request: job.Shape{Workers: 2}})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range j.Class.Frontier {
		fmt.Printf("%v: %.0f s\n", p.Shape, j.Work/p.Speed)
	}
	// Output:
	// 1 worker: 6818 s
	// 2 workers: 3600 s
	// 3 workers: 2529 s
	// 4 workers: 1994 s
}
