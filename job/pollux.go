package job

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// Pollux's profiles (Qiao et al., 2021) were measured on this cluster. Up to
// polluxListed nodes, each placement has its own entry.
const (
	polluxNodes   = 16
	polluxPerNode = 4
	polluxGPUs    = polluxNodes * polluxPerNode
	polluxListed  = 4
)

// polluxCurve is the speed of one network at one global batch size. Stored policies hold it as JSON.
type polluxCurve struct {
	Listed  [625]float64                             `json:"listed"`  // Listed is indexed as listedIndex describes.
	Spread  [polluxNodes + 1][polluxGPUs + 1]float64 `json:"spread"`  // Spread is indexed by nodes, then GPUs.
	Fastest [polluxGPUs + 1]float64                  `json:"fastest"` // Fastest is the best placement's speed, by GPUs.
	Most    int                                      `json:"most"`    // More GPUs would each have too small a batch.
}

// listedIndex is a node's term in the index of a placement, which counts in base
// 5 the nodes that hold 1, 2, 3 and 4 workers.
var listedIndex = [...]int{0, 1, 5, 25, 125}

// Speed implements [Curve]. A larger node counts as several of Pollux's.
func (c *polluxCurve) Speed(p Placement) float64 {
	nodes, gpus, index := 0, 0, 0
	for _, part := range p {
		for left := min(part.Workers, c.Most-gpus); left > 0; left -= polluxPerNode {
			n := min(left, polluxPerNode)
			nodes, gpus, index = nodes+1, gpus+n, index+listedIndex[n]
		}
	}
	if nodes <= polluxListed {
		return c.Listed[index]
	}
	return c.Spread[min(nodes, polluxNodes)][gpus]
}

// Ceiling implements [Curve].
func (c *polluxCurve) Ceiling(s Shape, _ int) float64 { return c.Fastest[min(s.Workers, c.Most)] }

// A polyline passes straight through its points, and straight on beyond them.
type polyline map[float64]float64

func (l polyline) at(x float64) float64 {
	xs := slices.Sorted(maps.Keys(l))
	if len(xs) == 1 {
		return l[xs[0]]
	}
	i, _ := slices.BinarySearch(xs, x)
	i = min(max(i, 1), len(xs)-1)
	return l[xs[i-1]] + (l[xs[i]]-l[xs[i-1]])*(x-xs[i-1])/(xs[i]-xs[i-1])
}

// A polluxEntry holds the times of one placement, by the batch on each GPU.
type polluxEntry struct {
	nodes, gpus, index int
	step, sync         polyline
}

// polluxFolders returns the folders of networks at or just under a path.
func polluxFolders(path string) (folders []string) {
	entries, _ := os.ReadDir(path) // a file has none
	for _, e := range entries {
		if e.Name() == "placements.csv" {
			return []string{path}
		}
		if _, err := os.Stat(filepath.Join(path, e.Name(), "placements.csv")); err == nil {
			folders = append(folders, filepath.Join(path, e.Name()))
		}
	}
	return folders
}

func readPollux(folders []string, locale table.Locale) (Catalog, error) {
	models := Catalog{}
	for _, dir := range folders {
		entries := map[string]*polluxEntry{}
		for _, name := range []string{"placements.csv", "scalability.csv"} {
			if err := readPolluxTimes(filepath.Join(dir, name), locale, entries); err != nil {
				return nil, err
			}
		}
		batches, err := polluxBatches(dir)
		if err != nil {
			return nil, err
		}
		for _, batch := range batches {
			m := &Model{Name: BatchName(filepath.Base(dir), batch), Worker: gpuOnly, Assumable: true}
			if m.Work, err = readPolluxSteps(dir, locale, batch, batches[0]); err != nil {
				return nil, err
			}
			curve, err := newPolluxCurve(dir, entries, batch, batches[0])
			if err != nil {
				return nil, err
			}
			m.Curve, m.Max.Workers, models[m.Name] = curve, curve.Most, m
		}
	}
	return models, nil
}

func polluxBatches(dir string) (batches []int, err error) {
	files, err := os.ReadDir(dir)
	for _, f := range files {
		var batch int
		if _, err := fmt.Sscanf(f.Name(), "validation-%d.csv", &batch); err == nil && batch > 0 {
			batches = append(batches, batch)
		}
	}
	if err == nil && len(batches) == 0 {
		err = fmt.Errorf("%s: there is no validation-BATCH.csv, which gives a job's work", dir)
	}
	slices.Sort(batches)
	return batches, err
}

func readPolluxTimes(path string, locale table.Locale, entries map[string]*polluxEntry) error {
	t, err := table.Open(path, locale, &table.Layout{Required: []string{"placement|num_nodes", "local_bsz", "step_time", "sync_time"}})
	if err != nil {
		return err
	}
	defer t.Close()
	placement, nodes, gpus := t.Column("placement"), t.Column("num_nodes"), t.Column("num_replicas")
	batch, step, sync := t.NumberColumn("local_bsz"), t.NumberColumn("step_time"), t.NumberColumn("sync_time")
	for t.Next() {
		e := polluxEntry{nodes: t.Count(nodes), gpus: t.Count(gpus)}
		key := fmt.Sprint(e.nodes, "x", e.gpus)
		if placement != table.Absent {
			key = strconv.Itoa(t.Count(placement))
			if strings.Trim(key, "1234") != "" || len(key) > polluxListed {
				t.Reject(placement, "write up to four digits from 1 to 4")
				break
			}
			if !slices.IsSorted([]byte(key)) {
				continue // the order of nodes does not matter here
			}
			for _, digit := range key {
				e.nodes, e.gpus, e.index = e.nodes+1, e.gpus+int(digit-'0'), e.index+listedIndex[digit-'0']
			}
		}
		if entries[key] == nil {
			e.step, e.sync, entries[key] = polyline{}, polyline{}, &e
		}
		entries[key].step[t.Amount(batch)], entries[key].sync[t.Amount(batch)] = t.Amount(step), t.Amount(sync)
	}
	return t.Err()
}

// readPolluxSteps returns the steps that a job needs at a batch size, from the
// statistical efficiency of each epoch.
func readPolluxSteps(dir string, locale table.Locale, batch, smallest int) (steps float64, err error) {
	path := filepath.Join(dir, fmt.Sprintf("validation-%d.csv", batch))
	t, err := table.Open(path, locale, &table.Layout{Required: []string{"progress", "grad_sqr", "grad_var"}})
	if err != nil {
		return 0, err
	}
	defer t.Close()
	progress, sqr, variance := t.NumberColumn("progress"), t.NumberColumn("grad_sqr"), t.NumberColumn("grad_var")
	for before := 0.0; t.Next(); before = t.Number(progress) {
		s, v := t.Amount(sqr), t.Amount(variance)
		if steps += (t.Number(progress) - before) * (s + v*float64(smallest)/float64(batch)) / (s + v); !(steps > 0) || math.IsInf(steps, 0) {
			t.Failf("progress must rise, and grad_sqr or grad_var must be above 0")
		}
	}
	return steps, t.Err()
}

func newPolluxCurve(dir string, entries map[string]*polluxEntry, batch, smallest int) (*polluxCurve, error) {
	if entries["1"] == nil {
		return nil, fmt.Errorf("%s: placements.csv lacks the placement 1", dir)
	}
	local := slices.Sorted(maps.Keys(entries["1"].step))
	lo, hi := max(local[0], 1), max(local[len(local)-1], 1)
	if filepath.Base(dir) == "yolov3" {
		hi = 8 // Pollux's own cap
	}
	c := &polluxCurve{Most: min(max(batch/int(lo), 1), polluxGPUs)}
	keys := slices.Sorted(maps.Keys(entries))
	for gpus := 1; gpus <= c.Most; gpus++ {
		passes := math.Ceil(float64(batch) / (float64(gpus) * hi))
		if gpus == 1 && batch > smallest {
			passes = max(passes, 2)
		}
		perGPU := float64(batch) / (float64(gpus) * passes)
		seconds := map[int]map[int][]float64{} // by nodes, then GPUs
		for _, key := range keys {
			e := entries[key]
			if e.nodes < polluxListed && e.gpus != gpus {
				continue
			}
			s := passes*e.step.at(perGPU) - (passes-1)*e.sync.at(perGPU)
			if e.index > 0 && e.gpus == gpus {
				c.Listed[e.index], c.Fastest[gpus] = 1/s, max(c.Fastest[gpus], 1/s)
			}
			if e.nodes >= polluxListed {
				if seconds[e.nodes] == nil {
					seconds[e.nodes] = map[int][]float64{}
				}
				seconds[e.nodes][e.gpus] = append(seconds[e.nodes][e.gpus], s)
			}
		}
		c.setSpread(gpus, seconds)
	}
	if !c.complete() {
		return nil, fmt.Errorf("%s: at batch size %d some placement has no step time above 0; every sorted placement on up to four nodes needs its rows", dir, batch)
	}
	return c, nil
}

// setSpread interpolates over GPUs at the same GPUs a node, then over nodes.
func (c *polluxCurve) setSpread(gpus int, seconds map[int]map[int][]float64) {
	overGPUs := map[int]polyline{}
	for nodes, byGPUs := range seconds {
		overGPUs[nodes] = polyline{}
		for g, times := range byGPUs {
			for _, s := range times {
				overGPUs[nodes][float64(g)] += s / float64(len(times))
			}
		}
	}
	for nodes := max(polluxListed+1, (gpus+polluxPerNode-1)/polluxPerNode); nodes <= min(gpus, polluxNodes) && len(seconds) > 0; nodes++ {
		overNodes := polyline{}
		for measured, line := range overGPUs {
			overNodes[float64(measured)] = line.at(float64(gpus*measured) / float64(nodes))
		}
		c.Spread[nodes][gpus] = 1 / overNodes.at(float64(nodes))
		c.Fastest[gpus] = max(c.Fastest[gpus], c.Spread[nodes][gpus])
	}
}

// complete reports whether every placement has a finite speed above 0.
func (c *polluxCurve) complete() bool {
	usable := func(speed float64) bool { return speed > 0 && !math.IsInf(speed, 0) }
	for index, speed := range c.Listed {
		nodes, gpus := 0, 0
		for size := 1; size <= polluxPerNode; size++ {
			n := index / listedIndex[size] % 5
			nodes, gpus = nodes+n, gpus+n*size
		}
		if nodes > 0 && nodes <= polluxListed && gpus <= c.Most && !usable(speed) {
			return false
		}
	}
	for nodes := polluxListed + 1; nodes <= polluxNodes; nodes++ {
		for gpus := nodes; gpus <= min(nodes*polluxPerNode, c.Most); gpus++ {
			if !usable(c.Spread[nodes][gpus]) {
				return false
			}
		}
	}
	return true
}
