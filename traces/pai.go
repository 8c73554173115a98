package traces

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Alibaba's PAI trace has a table of jobs, which says when each job was submitted, and a table of tasks,
// which says when and on what each job ran. Both tables are published without their headers.
var (
	paiJobLayout = paiLayout(
		"job_name,inst_id,user,status,start_time,end_time",
		"job_name", "start_time")

	paiTaskLayout = paiLayout(
		"job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type",
		"job_name", "task_name", "inst_num", "start_time", "end_time", "plan_gpu")
)

// paiStatuses lists the values of the column status.
var paiStatuses = []string{"Terminated", "Failed", "Running", "Waiting"}

// paiLayout returns the layout of one of PAI's tables. The header is assumed for a file that has none.
func paiLayout(header string, required ...string) *table.Layout {
	names := strings.Split(header, ",")
	status := slices.Index(names, "status")
	unheaded := func(cells []string) []string {
		if len(cells) == len(names) && slices.Contains(paiStatuses, strings.TrimSpace(cells[status])) {
			return names
		}
		return nil
	}
	return &table.Layout{Required: required, Unheaded: unheaded}
}

// paiFormat describes the table that a paiJoin makes.
var paiFormat = &formatSpec{
	name: FormatPAI,
	sources: sourceTexts{
		fieldID:     "job_name",
		fieldSubmit: "start_time",
		fieldStart:  "task_start",
		fieldEnd:    "task_end",
		fieldName:   noSource,
	},
}

// paiHeader names the cells of [paiJoin.nextRow].
var paiHeader = strings.Fields("job_name inst_id user status start_time task_start task_end gpus ps gpu_type")

// A paiRun is what the tasks of one job add up to.
type paiRun struct {
	shape   job.Shape
	gpuType string

	// start is the earliest start of a task, and end is the latest end. A missing time is 0, as it is in PAI's files.
	start float64
	end   float64

	// unfinished tells that some worker started and has no end.
	unfinished bool
}

// readPAI reads a trace from PAI's two tables.
func (tr *traceReader) readPAI(tables paiTables) (*Trace, error) {
	runs, err := readPAIRuns(tables.tasks, tr.locale())
	if err != nil {
		return nil, err
	}
	jobs, err := table.Open(tables.jobs, tr.locale(), paiJobLayout)
	if err != nil {
		return nil, err
	}
	defer jobs.Close()

	t := newTrace(tables.jobs)
	join := &paiJoin{
		jobs:     jobs,
		runs:     runs,
		skipped:  t.Skipped,
		name:     jobs.Column("job_name"),
		instance: jobs.Column("inst_id"),
		user:     jobs.Column("user"),
		status:   jobs.Column("status"),
		submit:   jobs.NumberColumn("start_time"),
	}
	err = tr.readRows(t, table.FromRows(t.Path, paiHeader, join.nextRow), paiFormat)

	// An error in the job table ends the rows early, and so may be the cause of any other error.
	if err := cmp.Or(jobs.Err(), err); err != nil {
		return nil, err
	}
	return t, nil
}

// A paiJoin makes a table that has a row for each of PAI's jobs, with what the job's tasks add up to.
type paiJoin struct {
	jobs *table.Reader

	// runs maps the name of each job to its run.
	runs map[string]*paiRun

	// skipped counts the jobs that are left out.
	skipped map[SkipReason]int

	// These are the columns of the job table.
	name, instance, user, status, submit table.Column
}

func (j *paiJoin) nextRow() (cells []string, line int, err error) {
	jobs := j.jobs
	for jobs.Next() {
		submit := paiTime(jobs, j.submit)
		run := j.runs[jobs.Text(j.name)]
		if run == nil || run.start == 0 {
			run = &paiRun{}
		} else if submit == 0 {
			j.skipped[NoSubmit]++
			continue
		}
		start, end := run.formatTimes()
		return []string{
			jobs.Text(j.name), jobs.Text(j.instance), jobs.Text(j.user), jobs.Text(j.status), formatNumber(submit),
			start, end, strconv.Itoa(run.shape.Workers), strconv.Itoa(run.shape.PS), run.gpuType,
		}, jobs.Line(), nil
	}
	return nil, jobs.Line(), io.EOF
}

// formatTimes returns the cells for the run's start and end. A cell is empty if its event has not happened.
func (r *paiRun) formatTimes() (start, end string) {
	if r.start > 0 {
		start = formatNumber(r.start)
	}
	if r.end > 0 && !r.unfinished {
		end = formatNumber(max(r.end, r.start))
	}
	return start, end
}

// addTimes extends the run to cover a task with the given start and end.
func (r *paiRun) addTimes(start, end float64, isPS bool) {
	if start == 0 {
		return
	}
	if r.start == 0 || start < r.start {
		r.start = start
	}
	r.end = max(r.end, end)

	// A parameter server is stopped with its job, and may have no end of its own.
	if end == 0 && !isPS {
		r.unfinished = true
	}
}

// paiTime returns a cell as a time, which is 0 if the cell has none.
func paiTime(rows *table.Reader, c table.Column) float64 {
	if isMissing(rows.Text(c)) {
		return 0
	}
	return max(rows.Time(c), 0)
}

// readPAIRuns reads the task table, and returns the run of each job by name.
// A job has a worker for each GPU, or part of a GPU, of each instance of its tasks.
func readPAIRuns(path string, locale table.Locale) (map[string]*paiRun, error) {
	tasks, err := table.Open(path, locale, paiTaskLayout)
	if err != nil {
		return nil, err
	}
	defer tasks.Close()
	var (
		name       = tasks.Column("job_name")
		role       = tasks.Column("task_name")
		gpuType    = tasks.Column("gpu_type")
		instances  = tasks.NumberColumn("inst_num")
		gpuPercent = tasks.NumberColumn("plan_gpu")
		start      = tasks.NumberColumn("start_time")
		end        = tasks.NumberColumn("end_time")
	)

	runs := map[string]*paiRun{}
	for tasks.Next() {
		run := runs[tasks.Text(name)]
		if run == nil {
			run = &paiRun{}
			runs[strings.Clone(tasks.Text(name))] = run
		}
		isPS := strings.EqualFold(tasks.Text(role), "ps")
		if isPS {
			run.shape.PS += tasks.Count(instances)
		} else if tasks.Text(gpuPercent) != "" {
			count := tasks.Count(instances)
			gpusEach := min(math.Ceil(tasks.Amount(gpuPercent)/100), table.MaxCount)
			run.shape.Workers += count * int(gpusEach)
			if run.gpuType == "" {
				run.gpuType = strings.Clone(tasks.Text(gpuType))
			}
		}
		run.addTimes(paiTime(tasks, start), paiTime(tasks, end), isPS)
	}
	return runs, tasks.Err()
}
