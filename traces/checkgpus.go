package traces

import (
	"cmp"
	"fmt"

	"github.com/allot-sched/allot/internal/selector"
	"github.com/allot-sched/allot/internal/table"
)

// A gpuCheck examines a column of GPUs that stands beside a column of nodes or replicas. The GPUs may then be
// those of the whole job or those of each replica, and the table is refused unless its values show which.
type gpuCheck struct {
	// jobs counts the jobs that have both numbers, and first holds the numbers of the first such job.
	jobs  int
	first replicatedSize

	// firstReplicatedLine is the line of the first job with several replicas, or 0 if there is none.
	firstReplicatedLine int

	replicasVary  bool // The number of replicas differs between jobs.
	ratioVaries   bool // The ratio of GPUs to replicas differs between jobs.
	fewerGPUs     bool // Some job has fewer GPUs than replicas.
	moreThanANode bool // Some job has more GPUs than any node has.
}

// A replicatedSize holds the two numbers that a row gives for the size of its job.
type replicatedSize struct {
	gpus     float64
	replicas float64
}

const (
	// maxGPUsInNode is the most GPUs that a node is expected to have.
	maxGPUsInNode = 16

	// minConvincingJobs is the fewest jobs whose GPUs would not be in proportion to their nodes by chance.
	minConvincingJobs = 20
)

// findReplicas returns the column of nodes or replicas against which to check the GPUs.
// The column is absent if there is nothing to check.
func (p *parser) findReplicas() table.Column {
	gpus := p.sources[fieldGPUs]
	recognisedByName := gpus.isColumn() && !gpus.named && len(p.resources.lists) == 0
	if !recognisedByName || selector.SameColumn(gpus.left.text, totalGPUColumns) {
		return table.Absent
	}
	return p.rows.Header().Find(replicaColumns)
}

// observe records the GPUs of the job in the current row.
func (c *gpuCheck) observe(p *parser, gpus int) {
	replicas, ok := table.Finite(p.rows.Text(p.replicas))
	if !ok || replicas < 1 {
		return
	}
	row := gpuCheck{
		jobs:          1,
		first:         replicatedSize{gpus: float64(gpus), replicas: replicas},
		fewerGPUs:     float64(gpus) < replicas,
		moreThanANode: gpus > maxGPUsInNode,
	}
	if replicas > 1 {
		row.firstReplicatedLine = p.rows.Line()
	}
	c.add(row)
}

// add takes in the evidence of later rows.
func (c *gpuCheck) add(later gpuCheck) {
	if later.jobs == 0 {
		return
	}
	if c.jobs == 0 {
		c.first = later.first
	}
	a, b := c.first, later.first
	c.jobs += later.jobs
	c.firstReplicatedLine = cmp.Or(c.firstReplicatedLine, later.firstReplicatedLine)
	c.replicasVary = c.replicasVary || later.replicasVary || a.replicas != b.replicas
	c.ratioVaries = c.ratioVaries || later.ratioVaries || a.gpus*b.replicas != b.gpus*a.replicas
	c.fewerGPUs = c.fewerGPUs || later.fewerGPUs
	c.moreThanANode = c.moreThanANode || later.moreThanANode
}

// oneGPUEach reports whether every job has as many GPUs as replicas.
func (c *gpuCheck) oneGPUEach() bool {
	return !c.ratioVaries && c.first.gpus == c.first.replicas
}

// replicasAreWorkers reports whether the replicas are workers, which usually have one GPU each.
func (p *parser) replicasAreWorkers() bool {
	return p.replicas == p.rows.Header().Find("workers")
}

// showsTotal reports whether the format or the values show that the GPUs are those of the whole job.
func (c *gpuCheck) showsTotal(p *parser) bool {
	switch {
	case c.fewerGPUs:
		return false
	case p.format.gpusAreTotal, c.moreThanANode:
		return true
	case !c.ratioVaries && c.replicasVary && c.jobs >= minConvincingJobs:
		return true
	}
	return c.oneGPUEach() && p.replicasAreWorkers()
}

// check refuses a column of GPUs that may be those of each replica.
func (c *gpuCheck) check(p *parser) error {
	if c.firstReplicatedLine == 0 || c.showsTotal(p) {
		return nil
	}
	gpus := p.sources[fieldGPUs].left.text
	replicas := p.rows.Header().Names[p.replicas]
	err := fmt.Errorf("%s may count the GPUs of each of a job's %s, or those of the whole job; "+
		"set %s if it is the first, or %s if it is the second",
		gpus, replicas, columnSetting(fieldGPUs, gpus+"*"+replicas), columnSetting(fieldGPUs, gpus))
	return p.trace.lineError(c.firstReplicatedLine, err)
}

// addNotes warns of a column of GPUs that only repeats the number of nodes.
func (c *gpuCheck) addNotes(p *parser) {
	if c.firstReplicatedLine == 0 || !c.oneGPUEach() || p.replicasAreWorkers() {
		return
	}
	replicas := p.rows.Header().Names[p.replicas]
	p.trace.notef("%v equals %s for every job. If each of those has N GPUs, set %s.",
		p.sources[fieldGPUs], replicas, columnSetting(fieldGPUs, replicas+"*N"))
}
