package goodput

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Row holds the measured times of one layout at several local batches.
type Row struct {
	// Placement has a digit for the GPUs on each node, as in 124. It is 0 if only Nodes and GPUs are known.
	Placement int `json:"placement,omitempty"`
	Nodes     int `json:"nodes"`
	GPUs      int `json:"gpus"`

	// Locals rise. Steps and Syncs have an entry for each of them.
	Locals []float64 `json:"locals"`
	Steps  []float64 `json:"steps"`
	Syncs  []float64 `json:"syncs"`
}

// A Table is a [Timer] that interpolates between measurements. As JSON it is the list of its rows.
//
// A placement that has a row of its own, in any rotation, is interpolated over the local batch. Any
// other layout is interpolated over the local batch, then over the GPUs, and last over the nodes.
type Table struct {
	rows    []Row
	listed  map[int]*Row // This is indexed by every rotation of each placement.
	byNodes [][]*Row     // Each list has the rows of one number of nodes. Both levels rise.
	perNode int
}

// NewTable returns the table of some rows, among which must be one for a single GPU.
func NewTable(rows []Row) (*Table, error) {
	t := &Table{rows: rows, listed: map[int]*Row{}}
	for i := range rows {
		r := &rows[i]
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("%d GPUs on %d nodes: %w", r.GPUs, r.Nodes, err)
		}
		t.perNode = max(t.perNode, (r.GPUs+r.Nodes-1)/r.Nodes)
		if rotations := r.rotations(); r.Placement > 0 && (r.Placement == slices.Min(rotations)) {
			for _, rotation := range rotations {
				t.listed[rotation] = r
			}
		}
	}
	t.groupByNodes()
	if len(t.byNodes) == 0 || t.byNodes[0][0].GPUs != 1 {
		return nil, errors.New("there are no times for one GPU")
	}
	return t, nil
}

func (r *Row) check() error {
	const mostGPUs = 16384
	if r.Nodes < 1 || r.GPUs < r.Nodes || r.GPUs > mostGPUs || r.Placement > 0 && r.Nodes > maxDigits {
		return errors.New("no job can have that layout")
	}
	if len(r.Locals) == 0 || len(r.Steps) != len(r.Locals) || len(r.Syncs) != len(r.Locals) {
		return errors.New("each local batch needs a step time and a sync time")
	}
	for i, local := range r.Locals {
		if local < 1 || local > math.MaxInt32 || i > 0 && local <= r.Locals[i-1] {
			return errors.New("local batches must be at least 1, and differ")
		}
		if r.Steps[i] <= 0 || r.Syncs[i] < 0 {
			return errors.New("a step time must be above 0, and a sync time at least 0")
		}
	}
	return nil
}

// rotations returns the placements that have the same ring of nodes as the row's.
func (r *Row) rotations() []int {
	highest := int(math.Pow10(min(r.Nodes, maxDigits) - 1))
	all := []int{r.Placement}
	for range min(r.Nodes, maxDigits) - 1 {
		last := all[len(all)-1]
		all = append(all, last%10*highest+last/10)
	}
	return all
}

// groupByNodes fills byNodes. If there are rows that name no placement for a number of nodes,
// those rows stand for that number. Otherwise the means of the placements with equal GPUs do.
func (t *Table) groupByNodes() {
	unplaced := map[int]bool{}
	for _, r := range t.rows {
		unplaced[r.Nodes] = unplaced[r.Nodes] || r.Placement == 0
	}
	sorted := slices.DeleteFunc(slices.Clone(t.rows), func(r Row) bool { return r.Placement > 0 && unplaced[r.Nodes] })
	bySize := func(a, b Row) int { return cmp.Or(a.Nodes-b.Nodes, a.GPUs-b.GPUs) }
	slices.SortStableFunc(sorted, bySize)
	for len(sorted) > 0 {
		like := 1
		for like < len(sorted) && bySize(sorted[0], sorted[like]) == 0 {
			like++
		}
		if len(t.byNodes) == 0 || t.byNodes[len(t.byNodes)-1][0].Nodes != sorted[0].Nodes {
			t.byNodes = append(t.byNodes, nil)
		}
		last := &t.byNodes[len(t.byNodes)-1]
		*last = append(*last, meanRow(sorted[:like]))
		sorted = sorted[like:]
	}
}

// meanRow returns the mean of some rows, at each local batch that any of them has.
func meanRow(rows []Row) *Row {
	mean := &Row{Nodes: rows[0].Nodes, GPUs: rows[0].GPUs}
	for _, r := range rows {
		mean.Locals = append(mean.Locals, r.Locals...)
	}
	slices.Sort(mean.Locals)
	mean.Locals = slices.Compact(mean.Locals)
	for _, local := range mean.Locals {
		var times Times
		for i := range rows {
			times = times.toward(rows[i].at(local), 1/float64(i+1))
		}
		mean.Steps = append(mean.Steps, times.Step)
		mean.Syncs = append(mean.Syncs, times.Sync)
	}
	return mean
}

// toward returns the times that lie some share of the way to other times.
func (t Times) toward(other Times, share float64) Times {
	return Times{Step: t.Step + share*(other.Step-t.Step), Sync: t.Sync + share*(other.Sync-t.Sync)}
}

// at returns the row's times at a local batch. Beyond the measured batches the line through the last two goes
// on, but a step takes at least half as long as at the nearest of them, and some of a step is always computation.
func (r *Row) at(local float64) Times {
	const mostSync = 0.999
	right := min(1, len(r.Locals)-1)
	for right < len(r.Locals)-1 && r.Locals[right] < local {
		right++
	}
	t := Times{Step: r.Steps[right], Sync: r.Syncs[right]}
	if left := right - 1; left >= 0 {
		share := (local - r.Locals[left]) / (r.Locals[right] - r.Locals[left])
		t = Times{Step: r.Steps[left], Sync: r.Syncs[left]}.toward(t, share)
		t.Step = max(t.Step, min(r.Steps[left], r.Steps[right])/2)
	}
	t.Sync = min(max(t.Sync, 0), mostSync*t.Step)
	return t
}

// Times implements [Timer]. A node that is larger than any in the table counts as several.
func (t *Table) Times(l Layout, local float64) Times {
	if r := t.listed[l.digits]; r != nil {
		return r.at(local)
	}
	nodes := max(l.Nodes, (l.GPUs+t.perNode-1)/t.perNode)
	perNode := float64(l.GPUs) / float64(nodes)
	i := 0
	for i < len(t.byNodes)-1 && t.byNodes[i][0].Nodes < nodes {
		i++
	}
	above := t.byNodes[i]
	if above[0].Nodes <= nodes {
		return overGPUs(above, perNode, local)
	}
	below := t.byNodes[i-1]
	share := float64(nodes-below[0].Nodes) / float64(above[0].Nodes-below[0].Nodes)
	return overGPUs(below, perNode, local).toward(overGPUs(above, perNode, local), share)
}

// overGPUs interpolates between rows that have the same nodes, for so many GPUs a node.
func overGPUs(rows []*Row, perNode, local float64) Times {
	gpus := perNode * float64(rows[0].Nodes)
	i := 0
	for i < len(rows)-1 && float64(rows[i].GPUs) < gpus {
		i++
	}
	if i == 0 || float64(rows[i].GPUs) <= gpus {
		return rows[i].at(local)
	}
	share := (gpus - float64(rows[i-1].GPUs)) / float64(rows[i].GPUs-rows[i-1].GPUs)
	return rows[i-1].at(local).toward(rows[i].at(local), share)
}

// MaxLocal returns the largest local batch that was measured for a layout. For a layout that has
// no row, that is the largest on at least as many nodes and GPUs, or else the one of the last row.
func (t *Table) MaxLocal(l Layout) int {
	if r := t.listed[l.digits]; r != nil {
		return r.maxLocal()
	}
	largest := 0
	var last *Row
	for _, rows := range t.byNodes {
		last = rows[len(rows)-1]
		for i := len(rows) - 1; i >= 0 && last.Nodes >= l.Nodes && rows[i].GPUs >= l.GPUs; i-- {
			largest = max(largest, rows[i].maxLocal())
		}
	}
	return cmp.Or(largest, last.maxLocal())
}

func (r *Row) maxLocal() int {
	return int(r.Locals[len(r.Locals)-1])
}

// profile returns the table with its limits, for a network whose batch has a range.
func (t *Table) profile(minBatch, maxBatch int) *Profile {
	lim := Limits{MinBatch: minBatch, MaxBatch: maxBatch, MaxLocal: t.MaxLocal, PerNode: t.perNode}
	lim.MinLocal = math.MaxInt
	for _, r := range t.rows {
		lim.MinLocal = min(lim.MinLocal, int(r.Locals[0]))
		lim.MaxGPUs = max(lim.MaxGPUs, r.GPUs)
	}
	return &Profile{Limits: lim, Timer: t}
}

// MarshalJSON implements [json.Marshaler].
func (t *Table) MarshalJSON() ([]byte, error) {
	return json.Marshal(t.rows)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Table) UnmarshalJSON(data []byte) error {
	var rows []Row
	if err := json.Unmarshal(data, &rows); err != nil {
		return err
	}
	table, err := NewTable(rows)
	if err == nil {
		*t = *table
	}
	return err
}
