package traces

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// paiLayout is one of Alibaba PAI's tables, which come without their header.
func paiLayout(header string, required ...string) *table.Layout {
	names := strings.Split(header, ",")
	return &table.Layout{Required: required, Unheaded: func(cells []string) []string {
		if len(cells) == len(names) && slices.Contains([]string{"Terminated", "Failed", "Running", "Waiting"}, strings.TrimSpace(cells[3])) {
			return names
		}
		return nil
	}}
}

var (
	paiJobs = paiLayout("job_name,inst_id,user,status,start_time,end_time", "job_name", "start_time")

	paiTasks = paiLayout("job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type",
		"job_name", "task_name", "inst_num", "start_time", "end_time", "plan_gpu")
)

// paiTables returns the job table and the task table, given either or their folder.
func paiTables(path string) []string {
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	for _, name := range []string{"pai_job_table.csv", "pai_job_table.csv.gz"} {
		if exists(filepath.Join(path, name)) {
			path = filepath.Join(path, name)
		}
	}
	dir, name := filepath.Split(path)
	jobs, tasks := strings.Replace(name, "task_table", "job_table", 1), strings.Replace(name, "job_table", "task_table", 1)
	if jobs == tasks || !strings.Contains(name, "pai_") && !exists(dir+tasks) {
		return nil
	}
	return []string{dir + jobs, dir + tasks}
}

// paiRun is what a job's tasks add up to.
type paiRun struct {
	shape            job.Shape
	start, end       float64
	started, running bool
}

func (t *Trace) readPAI(jobTable, taskTable string, o Options, where filter) error {
	t.Path, t.Format = jobTable, "pai"
	runs, err := readPAITasks(taskTable, o)
	if err != nil {
		return err
	}
	rows, err := table.Open(jobTable, o.locale(), paiJobs)
	if err != nil {
		return err
	}
	defer rows.Close()
	name, user, submit := rows.Column("job_name"), rows.Column("user"), rows.Column("start_time")
	return t.readRows(rows, where, func() (job.Record, string) {
		run := runs[rows.Text(name)]
		if run == nil || !run.started {
			return job.Record{}, NeverStarted
		}
		r := job.Record{ID: rows.Text(name), User: rows.Text(user), Submit: rows.Time(submit), Request: run.shape, Logged: true}
		r.Duration, r.Queued = max(run.end-run.start, 0), max(run.start-r.Submit, 0)
		return r, whyNoJob(r, run.running)
	})
}

// readPAITasks counts a worker for each GPU, or part of one, of each instance.
func readPAITasks(path string, o Options) (map[string]*paiRun, error) {
	t, err := table.Open(path, o.locale(), paiTasks)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	name, role, instances := t.Column("job_name"), t.Column("task_name"), t.Column("inst_num")
	start, end, gpuPercent := t.Column("start_time"), t.Column("end_time"), t.Column("plan_gpu")
	runs := map[string]*paiRun{}
	for t.Next() {
		run := runs[t.Text(name)]
		if run == nil {
			run = &paiRun{start: math.Inf(1)}
			runs[strings.Clone(t.Text(name))] = run
		}
		if strings.EqualFold(t.Text(role), "ps") {
			run.shape.PS += t.Count(instances)
		} else if t.Text(gpuPercent) != "" {
			run.shape.Workers += t.Count(instances) * int(min(math.Ceil(t.Amount(gpuPercent)/100), table.MaxCount))
		}
		if t.Text(start) == "" {
			continue
		}
		run.start, run.started = min(run.start, t.Time(start)), true
		if t.Text(end) != "" {
			run.end = max(run.end, t.Time(end))
		} else if !strings.EqualFold(t.Text(role), "ps") { // a PS is stopped with its job, and may have no end of its own
			run.running = true
		}
	}
	return runs, t.Err()
}
