package job

// Costs holds the constants of DL2's placement-aware speed formulas (Peng et
// al., 2021). Those formulas count one worker's iteration as one unit of work.
type Costs struct {
	Compute   float64 // Compute is the seconds of computation in an iteration.
	Size      float64 // Size is the size of the model's parameters, in MB.
	InterNode float64 // InterNode is the bandwidth between nodes, in MB/s.
	IntraNode float64 // IntraNode is the bandwidth inside a node, in MB/s.
}

// PSFormula is DL2's speed of parameter-server training. Each of p PS holds a shard of
// the model, and each of w workers pushes and pulls every shard in an iteration. The
// flows on a link share its bandwidth, and the busiest link sets the speed:
//
//	w / (Compute + 2 * Size/p * max(interFlows/InterNode, intraFlows/IntraNode))
//
// Here interFlows is the most flows on a link between nodes, and intraFlows is the most
// flows inside a node.
type PSFormula Costs

// Speed implements [Curve].
func (f PSFormula) Speed(p Placement) float64 {
	s := p.Shape()

	// The PS with the fewest workers on its own node serves the most remote workers.
	fewestBesidePS := s.Workers
	for _, part := range p {
		if part.PS > 0 {
			fewestBesidePS = min(fewestBesidePS, part.Workers)
		}
	}
	interFlows := 1
	intraFlows := 1
	for _, part := range p {
		if part.Workers == 0 {
			continue
		}
		intraFlows = max(intraFlows, part.Workers, part.PS)
		if part.PS < s.PS {
			interFlows = max(interFlows, s.PS-part.PS, s.Workers-fewestBesidePS)
		}
	}
	return f.speed(s, interFlows, intraFlows)
}

// speed evaluates the formula.
func (f PSFormula) speed(s Shape, interFlows, intraFlows int) float64 {
	secondsPerMB := max(float64(interFlows)/f.InterNode, float64(intraFlows)/f.IntraNode)
	return float64(s.Workers) / (f.Compute + 2*f.Size/float64(s.PS)*secondsPerMB)
}

// Ceiling implements [Curve].
func (f PSFormula) Ceiling(s Shape, perNode int) float64 {
	best := 0.0
	if s.Workers <= perNode { // All the tasks may be on one node.
		best = f.speed(s, 1, max(s.Workers, s.PS))
	}
	// In any other placement, some node with workers has only localPS of the PS, and every
	// node with a PS has at least fewestBesidePS workers. Those two numbers give the least
	// flows that the placement can have, so it is enough to try each pair of them.
	for localPS := range s.PS {
		for fewestBesidePS := range min(perNode, s.Workers-1) + 1 {
			interFlows := max(s.PS-localPS, s.Workers-fewestBesidePS)
			intraFlows := max(1, localPS, fewestBesidePS)
			best = max(best, f.speed(s, interFlows, intraFlows))
		}
	}
	return best
}

// AllReduceFormula is DL2's speed of all-reduce training. With w workers the speed is
//
//	useful / (Compute + 2 * Size * max((1-local)/InterNode, local/IntraNode))
//
// Here local is the smallest share of the workers that is on one node. Up to eight
// workers, useful is w. Beyond eight it falls, as max(12 - w/2, 1).
type AllReduceFormula Costs

// Speed implements [Curve].
func (f AllReduceFormula) Speed(p Placement) float64 {
	workers := p.Shape().Workers
	fewestOnNode := workers
	for _, part := range p {
		fewestOnNode = min(fewestOnNode, part.Workers)
	}
	return f.speed(workers, fewestOnNode)
}

// speed evaluates the formula.
func (f AllReduceFormula) speed(workers, fewestOnNode int) float64 {
	// Each worker beyond the peak takes away half a useful worker.
	const peakWorkers = 8
	useful := float64(workers)
	if workers > peakWorkers {
		useful = max(peakWorkers-float64(workers-peakWorkers)/2, 1)
	}
	local := float64(fewestOnNode) / float64(workers)
	return useful / (f.Compute + 2*f.Size*max((1-local)/f.InterNode, local/f.IntraNode))
}

// Ceiling implements [Curve].
func (f AllReduceFormula) Ceiling(s Shape, perNode int) float64 {
	best := 0.0
	for fewest := 1; fewest <= min(perNode, s.Workers); fewest++ {
		// The node with the fewest workers has either all of them or at most half.
		if fewest == s.Workers || 2*fewest <= s.Workers {
			best = max(best, f.speed(s.Workers, fewest))
		}
	}
	return best
}

// RingFormula is the speed of all-reduce training at a fixed global batch, in
// steps a second. With w workers on n nodes a step takes
//
//	Serial + Parallel/w + Remote*(n-1)/n + PerWorker*w
//
// seconds, each coefficient being at least 0.
type RingFormula struct {
	Serial, Parallel, Remote, PerWorker float64
}

// Speed implements [Curve].
func (f RingFormula) Speed(p Placement) float64 {
	return f.speed(p.Shape().Workers, len(p))
}

// Ceiling implements [Curve]. The fastest placement is the one on the fewest nodes.
func (f RingFormula) Ceiling(s Shape, perNode int) float64 {
	return f.speed(s.Workers, divideUp(s.Workers, perNode))
}

// speed evaluates the formula.
func (f RingFormula) speed(workers, nodes int) float64 {
	w := float64(workers)
	n := float64(nodes)
	return 1 / (f.Serial + f.Parallel/w + f.Remote*(n-1)/n + f.PerWorker*w)
}

// divideUp returns a/b, rounded up.
func divideUp(a, b int) int {
	return (a + b - 1) / b
}
