package traces

import (
	"cmp"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

var (
	paiFormat = &format{name: "pai", sources: map[field]string{
		fieldID: "job_name", fieldSubmit: "start_time", fieldStart: "task_start", fieldEnd: "task_end", fieldName: "none",
	}}
	paiHeader = strings.Fields("job_name inst_id user status start_time task_start task_end gpus ps gpu_type")
)

// paiTables returns the job table and the task table, given either or their folder.
// Each may be plain, gzipped, or the archive in which it was published.
func paiTables(path string) (jobs, tasks string, ok bool) {
	endings := []string{".csv", ".csv.gz", ".tar.gz"}
	existing := func(stem, otherwise string) string {
		for _, ending := range endings {
			if _, err := os.Stat(stem + ending); err == nil {
				return stem + ending
			}
		}
		return otherwise
	}
	path = existing(filepath.Join(path, "pai_job_table"), path)
	dir, name := filepath.Split(path)
	sibling := func(from, to string) string {
		other := dir + strings.Replace(name, from, to, 1)
		if _, err := os.Stat(other); err == nil {
			return other
		}
		return existing(dir+"pai_"+to, other)
	}
	jobs, tasks = sibling("task_table", "job_table"), sibling("job_table", "task_table")
	_, err := os.Stat(tasks)
	return jobs, tasks, jobs != tasks && (err == nil || strings.Contains(name, "pai_"))
}

// paiRun is what a job's tasks add up to. Its times are 0 if they are missing, as PAI's own are.
type paiRun struct {
	shape      job.Shape
	start, end float64
	unended    bool
	gpuType    string
}

func (t *Trace) readPAI(jobTable, taskTable string, r *request) error {
	t.Path = jobTable
	runs, err := readPAITasks(taskTable, r.locale())
	if err != nil {
		return err
	}
	jobs, err := table.Open(jobTable, r.locale(), paiJobs)
	if err != nil {
		return err
	}
	defer jobs.Close()
	name, instance, user := jobs.Column("job_name"), jobs.Column("inst_id"), jobs.Column("user")
	status, submit := jobs.Column("status"), jobs.NumberColumn("start_time")
	joined := table.FromRows(jobTable, paiHeader, func() ([]string, int, error) {
		for jobs.Next() {
			run, submitted := runs[jobs.Text(name)], paiTime(jobs, submit)
			if run == nil || run.start == 0 {
				run = &paiRun{}
			} else if submitted == 0 {
				t.Skipped[NoSubmit]++
				continue
			}
			start, end := "", ""
			if run.start > 0 {
				start = formatNumber(run.start)
			}
			if run.end > 0 && !run.unended {
				end = formatNumber(max(run.end, run.start))
			}
			return []string{
				jobs.Text(name), jobs.Text(instance), jobs.Text(user), jobs.Text(status), formatNumber(submitted),
				start, end, strconv.Itoa(run.shape.Workers), strconv.Itoa(run.shape.PS), run.gpuType,
			}, jobs.Line(), nil
		}
		return nil, jobs.Line(), io.EOF
	})
	err = t.readRows(joined, paiFormat, r)
	return cmp.Or(jobs.Err(), err)
}

func paiTime(t *table.Reader, c table.Column) float64 {
	if missing(t.Text(c)) {
		return 0
	}
	return max(t.Time(c), 0)
}

// readPAITasks counts a worker for each GPU, or part of one, of each instance.
func readPAITasks(path string, locale table.Locale) (map[string]*paiRun, error) {
	t, err := table.Open(path, locale, paiTasks)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	name, role, gpuType := t.Column("job_name"), t.Column("task_name"), t.Column("gpu_type")
	instances, gpuPercent := t.NumberColumn("inst_num"), t.NumberColumn("plan_gpu")
	startColumn, endColumn := t.NumberColumn("start_time"), t.NumberColumn("end_time")
	runs := map[string]*paiRun{}
	for t.Next() {
		run := runs[t.Text(name)]
		if run == nil {
			run = &paiRun{}
			runs[strings.Clone(t.Text(name))] = run
		}
		isPS := strings.EqualFold(t.Text(role), "ps")
		if isPS {
			run.shape.PS += t.Count(instances)
		} else if t.Text(gpuPercent) != "" {
			run.shape.Workers += t.Count(instances) * int(min(math.Ceil(t.Amount(gpuPercent)/100), table.MaxCount))
			run.gpuType = cmp.Or(run.gpuType, strings.Clone(t.Text(gpuType)))
		}
		start, end := paiTime(t, startColumn), paiTime(t, endColumn)
		if start == 0 {
			continue
		}
		run.start = min(cmp.Or(run.start, start), start)
		run.end = max(run.end, end)
		run.unended = run.unended || end == 0 && !isPS // A PS is stopped with its job, and may have no end of its own.
	}
	return runs, t.Err()
}
