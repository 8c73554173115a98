package export

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/traces"
)

// WriteAllocations writes a line of CSV for each stretch of time for which a job held one placement.
func WriteAllocations(ctx context.Context, w io.Writer, ev *experiments.Evaluation) error {
	csv := table.NewWriter(w)
	header := []string{
		"policy", "episode", "job_id", "start_s", "end_s", "workers", "ps", "worker_nodes", "ps_nodes",
		"gpu_type", "batch_size",
	}
	if err := csv.Write(header); err != nil {
		return err
	}
	for _, row := range ev.Rows {
		for episode := range row.Allocations {
			allocations, err := allocationsByStart(ctx, ev, row, episode)
			if err != nil {
				return err
			}
			for _, a := range allocations {
				if err := csv.Write(allocationCells(ev.Scenario.Config, row.Name, ev.Test[episode], a)); err != nil {
					return err
				}
			}
		}
	}
	csv.Flush()
	return csv.Error()
}

func allocationCells(c env.Config, policy string, episode traces.Episode, a env.Allocation) []string {
	workerNodes, psNodes := a.Placement.Nodes()
	var gpuType, batch string
	if len(c.Pools) > 0 {
		gpuType = c.Pools[c.PoolOf(a.Placement)].GPUType
	}
	if a.Batch > 0 {
		batch = strconv.Itoa(a.Batch)
	}
	return []string{
		policy,
		episode.Name,
		episode.Jobs[a.Job].Record.ID,
		formatFloat(a.Start),
		formatFloat(a.End),
		strconv.Itoa(len(workerNodes)),
		strconv.Itoa(len(psNodes)),
		formatNodes(workerNodes),
		formatNodes(psNodes),
		gpuType,
		batch,
	}
}

// allocationsByStart returns a row's allocations in one episode, sorted by start and then by job.
func allocationsByStart(
	ctx context.Context, ev *experiments.Evaluation, row *experiments.Row, episode int,
) ([]env.Allocation, error) {
	allocations, err := ev.AllocationsOf(ctx, row, episode)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(allocations, func(a, b env.Allocation) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Job, b.Job))
	})
	return allocations, nil
}

// formatNodes returns the numbers of some nodes, separated by spaces.
func formatNodes(nodes []int) string {
	var text []byte
	for i, node := range nodes {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(node), 10)
	}
	return string(text)
}
