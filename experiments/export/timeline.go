package export

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
)

const microsecondsPerSecond = 1e6

// A phase is the kind of an event in Chrome's trace format.
type phase string

const (
	metadataPhase phase = "M" // The event names a process or a thread.
	completePhase phase = "X" // The event is a stretch of time.
)

// An event is an entry of a file in Chrome's trace format. Its times are in microseconds.
type event struct {
	Name     string         `json:"name"`
	Phase    phase          `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Start    float64        `json:"ts"`
	Duration float64        `json:"dur,omitempty"`
	Args     map[string]any `json:"args"`
}

// WriteTimeline writes the schedules of the candidates and of the best heuristic in Chrome's
// trace format, with a process for each policy and episode, and a thread for each job.
func WriteTimeline(ctx context.Context, w io.Writer, ev *experiments.Evaluation) error {
	best := ev.BestHeuristic()
	timeline := newTimelineWriter(w)
	firstProcess := 1
	for _, row := range ev.Rows {
		if row.Kind != experiments.Candidate && row != best {
			continue
		}
		for episode := range row.Allocations {
			allocations, err := allocationsByStart(ctx, ev, row, episode)
			if err != nil {
				return err
			}
			name := row.Name + ", " + ev.Test[episode].Name
			timeline.writeProcess(firstProcess+episode, name, ev.Test[episode].Jobs, allocations)
		}
		firstProcess += len(ev.Test)
	}
	return timeline.finish()
}

// A timelineWriter streams events. It keeps the first error for finish to return.
type timelineWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder
	events  int
	err     error
}

func newTimelineWriter(w io.Writer) *timelineWriter {
	out := bufio.NewWriter(w)
	t := &timelineWriter{out: out, encoder: json.NewEncoder(out)}
	t.writeText(`{"displayTimeUnit":"ms","traceEvents":[`)
	return t
}

// writeProcess writes the schedule of one episode. Each job's thread is named just before its first allocation.
func (t *timelineWriter) writeProcess(process int, name string, jobs []job.Job, allocations []env.Allocation) {
	if len(allocations) == 0 {
		return
	}
	t.writeName("process_name", process, 0, name)
	named := make([]bool, len(jobs))
	for _, a := range allocations {
		j := jobs[a.Job]
		thread := a.Job + 1
		if !named[a.Job] {
			named[a.Job] = true
			t.writeName("thread_name", process, thread, fmt.Sprintf("job %s (%s)", j.Record.ID, j.Class.Model.Name))
		}
		workerNodes, psNodes := a.Placement.Nodes()
		t.writeEvent(event{
			Name:     a.Placement.Shape().String(),
			Phase:    completePhase,
			Process:  process,
			Thread:   thread,
			Start:    microsecondsPerSecond * a.Start,
			Duration: microsecondsPerSecond*a.End - microsecondsPerSecond*a.Start,
			Args: map[string]any{
				"job_id":        j.Record.ID,
				"worker_nodes":  formatNodes(workerNodes),
				"ps_nodes":      formatNodes(psNodes),
				"assumed_curve": j.Class.Assumed,
			},
		})
	}
}

func (t *timelineWriter) writeName(key string, process, thread int, name string) {
	args := map[string]any{"name": name}
	t.writeEvent(event{Name: key, Phase: metadataPhase, Process: process, Thread: thread, Args: args})
}

func (t *timelineWriter) writeEvent(e event) {
	if t.events > 0 {
		t.writeText(",")
	}
	t.events++
	t.err = cmp.Or(t.err, t.encoder.Encode(e))
}

func (t *timelineWriter) writeText(text string) {
	_, err := t.out.WriteString(text)
	t.err = cmp.Or(t.err, err)
}

// finish ends the list of events, and returns the first error.
func (t *timelineWriter) finish() error {
	t.writeText("]}\n")
	return cmp.Or(t.err, t.out.Flush())
}
