package traces

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Write writes records in Allot's format.
func Write(w io.Writer, records []job.Record) error {
	type row struct {
		ID        string  `csv:"job_id"`
		Submit    float64 `csv:"submit"`
		Duration  string  `csv:"duration"`
		Work      string  `csv:"work"`
		Model     string  `csv:"model"`
		Workers   string  `csv:"gpus"`
		PS        string  `csv:"ps"`
		MinGPUs   string  `csv:"min_gpus"`
		MaxGPUs   string  `csv:"max_gpus"`
		User      string  `csv:"user"`
		Start     string  `csv:"start"`
		Account   string  `csv:"account"`
		Partition string  `csv:"partition"`
		State     string  `csv:"state"`
		TimeLimit string  `csv:"time_limit"`
		Name      string  `csv:"job_name"`
		GPUType   string  `csv:"gpu_type"`
	}
	unlessZero := func(x float64) string {
		if x == 0 {
			return ""
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	rows, err := make([]row, 0, 1024), table.Write(w, []row{})
	for chunk := range slices.Chunk(records, cap(rows)) { // all rows at once would double the memory
		rows = rows[:0]
		for _, r := range chunk {
			start := ""
			if r.Logged {
				start = cmp.Or(unlessZero(r.Submit+r.Queued), "0")
			}
			rows = append(rows, row{
				ID: r.ID, Submit: r.Submit, Duration: unlessZero(r.Duration), Work: unlessZero(r.Work), Model: r.Model, User: r.User, Start: start,
				Workers: unlessZero(float64(r.Request.Workers)), PS: unlessZero(float64(r.Request.PS)),
				MinGPUs: unlessZero(float64(r.MinGPUs)), MaxGPUs: unlessZero(float64(r.MaxGPUs)),
				Account: r.Account, Partition: r.Partition, State: r.State, TimeLimit: unlessZero(r.TimeLimit), Name: r.Name, GPUType: r.GPUType,
			})
		}
		if err == nil {
			err = table.Append(w, rows)
		}
	}
	return err
}
