package traces

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/allot-sched/allot/internal/table"
)

// A phillyJob is an element of Philly's cluster_job_log.
type phillyJob struct {
	ID        string          `json:"jobid"`
	Status    string          `json:"status"`
	VC        string          `json:"vc"`
	User      string          `json:"user"`
	Submitted string          `json:"submitted_time"`
	Attempts  []phillyAttempt `json:"attempts"`
}

// A phillyAttempt is one run of a job.
type phillyAttempt struct {
	Start string `json:"start_time"`
	End   string `json:"end_time"`
	Nodes []struct {
		GPUs []string `json:"gpus"`
	} `json:"detail"`
}

// phillyLogFormat describes Philly's JSON log, in which a job's attempts have gaps between them.
var phillyLogFormat = &formatSpec{name: FormatPhilly, runsHaveGaps: true}

// phillyHeader names the cells of [phillyJob.row].
var phillyHeader = strings.Fields(`jobid status vc cluster user submitted_time
	start_time end_time duration running_since gpus`)

// openPhillyLog returns the jobs of Philly's JSON log as a table.
func openPhillyLog(name string, text io.Reader) (*table.Reader, error) {
	return openJSONRows(name, text, "", phillyHeader, (*phillyJob).row)
}

// row returns the job's cells. The job lasts for the sum of its attempts, at the most GPUs that any attempt had.
func (j *phillyJob) row() ([]string, error) {
	var (
		start, end, runningSince string
		duration                 float64
		gpus                     int
	)
	for _, attempt := range j.Attempts {
		if isMissing(attempt.Start) {
			continue
		}
		start = cmp.Or(start, attempt.Start)
		gpus = max(gpus, attempt.gpus())
		if isMissing(attempt.End) {
			runningSince = attempt.Start
			continue
		}
		seconds, err := attempt.seconds()
		if err != nil {
			return nil, fmt.Errorf("job %.60q has %w", j.ID, err)
		}
		duration += seconds
		end = attempt.End
		runningSince = ""
	}
	return []string{
		j.ID, j.Status, j.VC, j.VC, j.User, j.Submitted,
		start, end, formatNumber(duration), runningSince, strconv.Itoa(gpus),
	}, nil
}

// gpus returns the number of GPUs that the attempt held on all of its nodes.
func (a *phillyAttempt) gpus() int {
	gpus := 0
	for _, node := range a.Nodes {
		gpus += len(node.GPUs)
	}
	return gpus
}

// seconds returns the length of an attempt that has a start and an end.
func (a *phillyAttempt) seconds() (float64, error) {
	end, err := parsePhillyTime(a.End)
	if err != nil {
		return 0, err
	}
	start, err := parsePhillyTime(a.Start)
	if err != nil {
		return 0, err
	}
	return max(end-start, 0), nil
}

// parsePhillyTime returns a date and time as Unix time.
func parsePhillyTime(text string) (float64, error) {
	t, err := time.Parse(time.DateTime, strings.Replace(text, "T", " ", 1))
	if err != nil {
		return 0, fmt.Errorf("the time %.60q; write it as 2017-10-07 01:12:09", text)
	}
	return float64(t.Unix()), nil
}
