package job

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/job/goodput"
)

// Pollux's profiles (Qiao et al., 2021) were measured on a cluster of this size.
const (
	polluxNodes   = 16
	polluxPerNode = 4
	polluxGPUs    = polluxNodes * polluxPerNode
)

// The profiles list every placement on up to polluxListedNodes nodes. On more nodes they
// have only some numbers of nodes and GPUs, between which the speeds are interpolated.
const polluxListedNodes = 4

// The index of a listed placement is a number in base listedBase. Its four digits, from
// the lowest, count the nodes that hold 1, 2, 3 and 4 workers.
const (
	listedBase = polluxListedNodes + 1
	numListed  = listedBase * listedBase * listedBase * listedBase
)

// listedWeight holds what a node adds to a placement's index, by the node's workers.
var listedWeight = [polluxPerNode + 1]int{0, 1, 5, 25, 125}

// A polluxPlacement is what Pollux's profiles distinguish of a placement.
type polluxPlacement struct {
	nodes, gpus int
	index       int // index is 0 if only the numbers of nodes and GPUs are known.
}

// addNode adds a node with 1 to polluxPerNode workers.
func (p *polluxPlacement) addNode(workers int) {
	p.nodes++
	p.gpus += workers
	p.index += listedWeight[workers]
}

// listedPlacement returns the placement that has an index.
func listedPlacement(index int) polluxPlacement {
	var p polluxPlacement
	for workers := 1; workers <= polluxPerNode; workers++ {
		for range index / listedWeight[workers] % listedBase {
			p.addNode(workers)
		}
	}
	return p
}

// A polluxCurve is the speed of one network at one global batch size, in steps a second.
// Stored policies hold it as JSON.
type polluxCurve struct {
	// Listed holds the speed of each placement on up to polluxListedNodes nodes, by its index.
	Listed [numListed]float64 `json:"listed"`

	// Spread holds the speeds on more nodes, by the number of nodes and then of GPUs.
	Spread [polluxNodes + 1][polluxGPUs + 1]float64 `json:"spread"`

	// Fastest holds the speed of the best placement, by the number of GPUs.
	Fastest [polluxGPUs + 1]float64 `json:"fastest"`

	// Most is the number of GPUs beyond which each GPU would have too small a batch.
	Most int `json:"most"`
}

// Speed implements [Curve]. A larger node counts as several of Pollux's nodes, and workers
// beyond c.Most add nothing.
func (c *polluxCurve) Speed(p Placement) float64 {
	var used polluxPlacement
	for _, part := range p {
		for left := min(part.Workers, c.Most-used.gpus); left > 0; left -= polluxPerNode {
			used.addNode(min(left, polluxPerNode))
		}
	}
	if used.nodes <= polluxListedNodes {
		return c.Listed[used.index]
	}
	return c.Spread[min(used.nodes, polluxNodes)][used.gpus]
}

// Ceiling implements [Curve].
func (c *polluxCurve) Ceiling(s Shape, _ int) float64 {
	return c.Fastest[min(s.Workers, c.Most)]
}

// curve returns the network's curve at a global batch size.
func (p *polluxProfile) curve(batch int) (*polluxCurve, error) {
	single := p.timings["1"]
	if single == nil {
		return nil, fmt.Errorf("%s: placements.csv lacks the placement 1", p.dir)
	}
	measured := single.step.xs()
	minLocal, maxLocal := max(measured[0], 1), max(measured[len(measured)-1], 1)
	if filepath.Base(p.dir) == "yolov3" {
		maxLocal = goodput.Yolov3MaxLocal
	}

	// The timings are put in a fixed order, so that their sums are the same in every run.
	var timings []*polluxTiming
	for _, key := range slices.Sorted(maps.Keys(p.timings)) {
		timings = append(timings, p.timings[key])
	}

	c := &polluxCurve{Most: min(max(batch/int(minLocal), 1), polluxGPUs)}
	for gpus := 1; gpus <= c.Most; gpus++ {
		// A batch that does not fit on the GPUs is split into passes, whose gradients are
		// accumulated. As in Pollux, one GPU makes at least two passes at any batch size but
		// the smallest.
		passes := math.Ceil(float64(batch) / (float64(gpus) * maxLocal))
		if gpus == 1 && batch > p.batches[0] {
			passes = max(passes, 2)
		}
		split := batchSplit{passes: passes, localBatch: float64(batch) / (float64(gpus) * passes)}
		c.setListed(gpus, timings, split)
		c.setSpread(gpus, stepTimesByNodes(timings, split))
	}
	if !c.complete() {
		return nil, fmt.Errorf("%s: at batch size %d some placement has no step time above 0; "+
			"every sorted placement on up to four nodes needs its rows", p.dir, batch)
	}
	return c, nil
}

// A batchSplit divides a step into passes, in each of which a GPU has localBatch samples.
type batchSplit struct {
	passes, localBatch float64
}

// stepTime returns the seconds that a step takes. The measured time of a pass includes
// synchronising the gradients, which only the last pass of a step has to do.
func (t *polluxTiming) stepTime(s batchSplit) float64 {
	return s.passes*t.step.at(s.localBatch) - (s.passes-1)*t.sync.at(s.localBatch)
}

// setListed sets the speeds of the listed placements of a number of GPUs.
func (c *polluxCurve) setListed(gpus int, timings []*polluxTiming, split batchSplit) {
	for _, t := range timings {
		if t.index > 0 && t.gpus == gpus {
			speed := 1 / t.stepTime(split)
			c.Listed[t.index] = speed
			c.Fastest[gpus] = max(c.Fastest[gpus], speed)
		}
	}
}

// stepTimesByNodes returns the mean step time as a function of the number of GPUs, for
// each measured number of nodes from polluxListedNodes up.
func stepTimesByNodes(timings []*polluxTiming, split batchSplit) map[int]polyline {
	type size struct{ nodes, gpus int }
	samples := map[size][]float64{}
	for _, t := range timings {
		if t.nodes >= polluxListedNodes {
			key := size{t.nodes, t.gpus}
			samples[key] = append(samples[key], t.stepTime(split))
		}
	}
	byNodes := map[int]polyline{}
	for key, times := range samples {
		mean := 0.0
		for _, seconds := range times {
			mean += seconds / float64(len(times))
		}
		if byNodes[key.nodes] == nil {
			byNodes[key.nodes] = polyline{}
		}
		byNodes[key.nodes][float64(key.gpus)] = mean
	}
	return byNodes
}

// setSpread sets the speeds of a number of GPUs on more nodes than are listed. For each
// measured number of nodes, setSpread finds the step time with as many GPUs a node as
// the placement has. It then interpolates those times over the number of nodes.
func (c *polluxCurve) setSpread(gpus int, byNodes map[int]polyline) {
	if len(byNodes) == 0 {
		return
	}
	fewest := max(polluxListedNodes+1, divideUp(gpus, polluxPerNode))
	for nodes := fewest; nodes <= min(gpus, polluxNodes); nodes++ {
		overNodes := polyline{}
		for measuredNodes, overGPUs := range byNodes {
			overNodes[float64(measuredNodes)] = overGPUs.at(float64(gpus*measuredNodes) / float64(nodes))
		}
		speed := 1 / overNodes.at(float64(nodes))
		c.Spread[nodes][gpus] = speed
		c.Fastest[gpus] = max(c.Fastest[gpus], speed)
	}
}

// complete reports whether every placement has a finite speed above 0.
func (c *polluxCurve) complete() bool {
	for index, speed := range c.Listed {
		p := listedPlacement(index)
		possible := p.nodes > 0 && p.nodes <= polluxListedNodes && p.gpus <= c.Most
		if possible && !finitePositive(speed) {
			return false
		}
	}
	for nodes := polluxListedNodes + 1; nodes <= polluxNodes; nodes++ {
		for gpus := nodes; gpus <= min(nodes*polluxPerNode, c.Most); gpus++ {
			if !finitePositive(c.Spread[nodes][gpus]) {
				return false
			}
		}
	}
	return true
}

func finitePositive(x float64) bool {
	return x > 0 && !math.IsInf(x, 0)
}
