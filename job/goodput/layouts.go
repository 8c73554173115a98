package goodput

import (
	"maps"
	"slices"
)

// Layouts returns a layout for each way that the profile can tell apart to put some GPUs on nodes of a size.
func (p *Profile) Layouts(gpus, perNode int) []Layout {
	fewest := (gpus + perNode - 1) / perNode
	var layouts []Layout
	for nodes := fewest; nodes <= gpus; nodes++ {
		layouts = append(layouts, Layout{Nodes: nodes, GPUs: gpus})
	}
	timer := p.Timer
	if faster, ok := timer.(fasterTimer); ok {
		timer = faster.Timer
	}
	if t, ok := timer.(*Table); ok {
		for _, digits := range slices.Sorted(maps.Keys(t.listed)) {
			if r := t.listed[digits]; r.Placement == digits && r.GPUs == gpus && r.Nodes >= fewest {
				layouts = append(layouts, Layout{Nodes: r.Nodes, GPUs: gpus, digits: digits})
			}
		}
	}
	return layouts
}

// Ceiling returns a goodput that some GPUs exceed in no epoch, at no batch and on no nodes of a size.
func (n *Network) Ceiling(p *Profile, gpus, perNode int) float64 {
	gains := map[int]float64{} // This has the gain of the best epoch at each batch.
	ceiling := 0.0
	for _, l := range p.Layouts(gpus, perNode) {
		maxLocal := p.MaxLocal(l)
		lim := p.Limits
		lim.MaxLocal = func(Layout) int { return maxLocal }

		// Batches have the same split if they give each GPU the same samples, rounded up.
		for wanted := min(p.LeastBatch(gpus), p.MaxBatch); wanted <= p.MaxBatch; wanted += gpus - (wanted-1)%gpus {
			s := lim.Split(l, wanted)
			batch := s.Batch(gpus)
			if gains[batch] == 0 {
				for epoch := range n.Epochs {
					gains[batch] = max(gains[batch], n.Gain(epoch, batch))
				}
			}
			ceiling = max(ceiling, gains[batch]/p.Times(l, float64(s.Local)).Seconds(s.Passes))
		}
	}
	return ceiling
}
