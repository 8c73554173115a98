package speeds

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// probeCosts returns the costs of a profile. Its Work is that of one sample, and its times are in seconds.
func probeCosts(p *goodput.Profile) Costs {
	const leastShare = 0.01
	work := func(local float64) float64 {
		t := p.Times(oneGPU, local)
		return t.Step - t.Sync
	}
	maxLocal := float64(p.MaxLocal(oneGPU))
	full := work(maxLocal)
	sync := func(gpus int) float64 {
		l := goodput.Packed(gpus, p.PerNode)
		return math.Log(max(p.Times(l, float64(p.MaxLocal(l))).Sync, leastShare*full))
	}
	return Costs{
		Work:      math.Log(full / maxLocal),
		Constant:  math.Log(max(2*work(maxLocal/2)/full-1, leastShare)),
		OnOneNode: sync(p.PerNode),
		OnNodes:   sync(2 * p.PerNode),
	}
}

// probeTable returns the times of a profile at a few local batches, on a few sizes of job.
func probeTable(p *goodput.Profile) (*goodput.Table, error) {
	var rows []goodput.Row
	for _, nodes := range []int{1, 2, 3, 4, 6, 8, 12, 16} {
		full := nodes * p.PerNode
		sizes := []int{nodes, full - p.PerNode + 1, full - p.PerNode/2, full}
		if nodes == 1 {
			sizes = append(sizes, min(2, full), (3*full+3)/4)
		}
		slices.Sort(sizes)
		for _, gpus := range slices.Compact(sizes) {
			if gpus > p.MaxGPUs {
				continue
			}
			l := goodput.Packed(gpus, p.PerNode)
			if l.Nodes != nodes {
				l = goodput.Layout{Nodes: nodes, GPUs: gpus}
			}
			rows = append(rows, probeRow(p, l))
		}
	}
	return goodput.NewTable(rows)
}

// probeRow returns the times of a layout at local batches that are spaced geometrically over their range.
func probeRow(p *goodput.Profile, l goodput.Layout) goodput.Row {
	const intervals = 4
	row := goodput.Row{Nodes: l.Nodes, GPUs: l.GPUs}
	least := float64(p.MinLocal)
	most := max(float64(min(p.MaxLocal(l), p.MaxBatch/l.GPUs)), least)
	for i := range intervals + 1 {
		local := math.Round(least * math.Pow(most/least, float64(i)/intervals))
		if slices.Contains(row.Locals, local) {
			continue
		}
		times := p.Times(l, local)
		row.Locals = append(row.Locals, local)
		row.Steps = append(row.Steps, short(times.Step))
		row.Syncs = append(row.Syncs, short(times.Sync))
	}
	return row
}

// probeOutlook returns the outlook of a network. Each level gets the mean
// outlook of the stages at that level, or else the outlook of the level below.
func probeOutlook(curve *job.AdaptiveCurve) *Outlook {
	maturity := func(noise goodput.Noise) float64 {
		return curve.Profile.Maturity(goodput.Share(noise.ShareAt(curve.Network.TypicalBatch())))
	}
	var sums, weights [goodput.Levels + 1]float64
	for _, stage := range curve.Stages {
		level := int(math.Round(goodput.Levels * maturity(stage.Now)))
		weight := curve.Network.Progress(stage.From, stage.To)
		sums[level] += weight * maturity(stage.Ahead)
		weights[level] += weight
	}
	o := &Outlook{First: short(maturity(curve.Stages[0].Now))}
	ahead := 0.0
	for level, weight := range weights {
		ahead = max(ahead, float64(level)/goodput.Levels)
		if weight > 0 {
			ahead = sums[level] / weight
		}
		o.Ahead = append(o.Ahead, short(ahead))
	}
	return o
}
