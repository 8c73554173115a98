package experiments

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/table"
)

func nodeList(nodes []int) string {
	var text []byte
	for i, node := range nodes {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(node), 10)
	}
	return string(text)
}

// eachAllocation visits the allocations of the rows that were played, by start.
func (ev *Evaluation) eachAllocation(ctx context.Context, rows []*Row, do func(row *Row, episode int, a env.Allocation) error) error {
	for _, row := range rows {
		for episode := range row.Allocations {
			all, err := ev.AllocationsOf(ctx, row, episode)
			slices.SortFunc(all, func(a, b env.Allocation) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.Job-b.Job) })
			for i := 0; i < len(all) && err == nil; i++ {
				err = do(row, episode, all[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteAllocations writes a row for each stretch for which a job held one placement.
func (ev *Evaluation) WriteAllocations(ctx context.Context, w io.Writer) error {
	rows := table.NewWriter(w)
	if err := rows.Write([]string{"policy", "episode", "job_id", "start_s", "end_s", "workers", "ps", "worker_nodes", "ps_nodes"}); err != nil {
		return err
	}
	err := ev.eachAllocation(ctx, ev.Rows, func(row *Row, episode int, a env.Allocation) error {
		e := ev.Test[episode]
		workers, ps := a.Placement.Nodes()
		return rows.Write([]string{
			row.Name, e.Name, e.Jobs[a.Job].Record.ID, seconds(a.Start), seconds(a.End),
			strconv.Itoa(len(workers)), strconv.Itoa(len(ps)), nodeList(workers), nodeList(ps),
		})
	})
	rows.Flush()
	return cmp.Or(err, rows.Error())
}

// WriteTimeline writes the schedules of the candidates and the best heuristic in
// Chrome's trace format, with a process for each episode and a thread for each job.
func (ev *Evaluation) WriteTimeline(ctx context.Context, w io.Writer) error {
	type event struct {
		Name     string         `json:"name"`
		Phase    string         `json:"ph"`
		Process  int            `json:"pid"`
		Thread   int            `json:"tid"`
		Start    float64        `json:"ts"` // microseconds
		Duration float64        `json:"dur,omitempty"`
		Args     map[string]any `json:"args"`
	}
	out := bufio.NewWriter(w) // keeps the first error
	events, separator := json.NewEncoder(out), `{"displayTimeUnit":"ms","traceEvents":[`
	emit := func(e event) {
		_, _ = out.WriteString(separator)
		_, separator = events.Encode(e), ","
	}
	best := ev.Best(Baseline)
	rows := slices.DeleteFunc(slices.Clone(ev.Rows), func(r *Row) bool { return r.Kind != Candidate && r != best })
	named := map[[2]int]bool{}
	name := func(what string, process, thread int, name string) {
		if key := [2]int{process, thread}; !named[key] {
			named[key] = true
			emit(event{Name: what, Phase: "M", Process: process, Thread: thread, Args: map[string]any{"name": name}})
		}
	}
	err := ev.eachAllocation(ctx, rows, func(row *Row, episode int, a env.Allocation) error {
		j, process := ev.Test[episode].Jobs[a.Job], 1+slices.Index(rows, row)*len(ev.Test)+episode
		name("process_name", process, 0, row.Name+", "+ev.Test[episode].Name)
		name("thread_name", process, a.Job+1, fmt.Sprintf("job %s (%s)", j.Record.ID, j.Class.Model.Name))
		workers, ps := a.Placement.Nodes()
		args := map[string]any{"job_id": j.Record.ID, "worker_nodes": nodeList(workers), "ps_nodes": nodeList(ps), "assumed_curve": j.Class.Assumed}
		emit(event{a.Placement.Shape().String(), "X", process, a.Job + 1, 1e6 * a.Start, 1e6*a.End - 1e6*a.Start, args})
		return nil
	})
	if separator != "," {
		_, _ = out.WriteString(separator)
	}
	_, _ = out.WriteString("]}\n")
	return cmp.Or(err, out.Flush())
}
