package job

// Costs holds the constants of DL2's placement-aware speed formulas (Peng et
// al., 2021). Speeds count one worker's iteration as one unit of work.
type Costs struct {
	Compute   float64 // seconds an iteration
	Size      float64 // of the model, in MB
	InterNode float64 // MB/s
	IntraNode float64 // MB/s
}

// PSFormula is DL2's speed of parameter-server training. An iteration lasts as
// long as it takes the slowest node to push and pull every shard of the model.
type PSFormula Costs

// Speed implements [Curve].
func (f PSFormula) Speed(p Placement) float64 {
	s := p.Shape()
	leastBesidePS := s.Workers
	for _, part := range p {
		if part.PS > 0 {
			leastBesidePS = min(leastBesidePS, part.Workers)
		}
	}
	interFlows, intraFlows := 1, 1
	for _, part := range p {
		if part.Workers == 0 {
			continue
		}
		intraFlows = max(intraFlows, part.Workers, part.PS)
		if part.PS < s.PS {
			interFlows = max(interFlows, s.PS-part.PS, s.Workers-leastBesidePS)
		}
	}
	return f.speed(s, interFlows, intraFlows)
}

// speed is for the most flows that share a link between nodes and inside one.
func (f PSFormula) speed(s Shape, interFlows, intraFlows int) float64 {
	perMB := max(float64(interFlows)/f.InterNode, float64(intraFlows)/f.IntraNode)
	return float64(s.Workers) / (f.Compute + 2*f.Size/float64(s.PS)*perMB)
}

// Ceiling implements [Curve].
func (f PSFormula) Ceiling(s Shape, perNode int) (best float64) {
	if s.Workers <= perNode { // all on one node
		best = f.speed(s, 1, max(s.Workers, s.PS))
	}
	// Otherwise some node with workers lacks a PS. It has ps of them, and every
	// node that has a PS has at least least workers.
	for ps := range s.PS {
		for least := range min(perNode, s.Workers-1) + 1 {
			best = max(best, f.speed(s, max(s.PS-ps, s.Workers-least), max(1, ps, least)))
		}
	}
	return best
}

// AllReduceFormula is DL2's speed of all-reduce training, which falls beyond
// eight workers.
type AllReduceFormula Costs

// Speed implements [Curve].
func (f AllReduceFormula) Speed(p Placement) float64 {
	workers := p.Shape().Workers
	least := workers
	for _, part := range p {
		least = min(least, part.Workers)
	}
	return f.speed(workers, least)
}

func (f AllReduceFormula) speed(workers, leastOnNode int) float64 {
	useful, local := float64(workers), float64(leastOnNode)/float64(workers)
	if workers > 8 {
		useful = max(12-useful/2, 1)
	}
	return useful / (f.Compute + 2*f.Size*max((1-local)/f.InterNode, local/f.IntraNode))
}

// Ceiling implements [Curve].
func (f AllReduceFormula) Ceiling(s Shape, perNode int) (best float64) {
	for least := 1; least <= min(perNode, s.Workers); least++ {
		if least == s.Workers || 2*least <= s.Workers {
			best = max(best, f.speed(s.Workers, least))
		}
	}
	return best
}

// RingFormula is the speed of all-reduce training at a fixed global batch, in
// steps a second. With g workers on n nodes a step takes
//
//	Serial + Parallel/g + Remote*(n-1)/n + PerWorker*g
//
// seconds, each coefficient being at least 0.
type RingFormula struct{ Serial, Parallel, Remote, PerWorker float64 }

// Speed implements [Curve].
func (f RingFormula) Speed(p Placement) float64 { return f.speed(p.Shape().Workers, len(p)) }

// Ceiling implements [Curve].
func (f RingFormula) Ceiling(s Shape, perNode int) float64 {
	return f.speed(s.Workers, (s.Workers+perNode-1)/perNode)
}

func (f RingFormula) speed(workers, nodes int) float64 {
	g, n := float64(workers), float64(nodes)
	return 1 / (f.Serial + f.Parallel/g + f.Remote*(n-1)/n + f.PerWorker*g)
}
