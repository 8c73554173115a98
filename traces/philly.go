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

// phillyJob is an element of Philly's cluster_job_log.
type phillyJob struct {
	ID        string `json:"jobid"`
	Status    string `json:"status"`
	VC        string `json:"vc"`
	User      string `json:"user"`
	Submitted string `json:"submitted_time"`
	Attempts  []struct {
		Start  string `json:"start_time"`
		End    string `json:"end_time"`
		Detail []struct {
			GPUs []string `json:"gpus"`
		} `json:"detail"`
	} `json:"attempts"`
}

var (
	// A job's attempts have gaps between them, so its last end says nothing of its duration.
	phillyLogFormat = &format{name: "philly", endIsLatest: true}
	phillyHeader    = strings.Fields("jobid status vc cluster user submitted_time start_time end_time duration running_since gpus")
)

func openPhillyLog(path string, text io.Reader) (*table.Reader, error) {
	return jsonRows(path, text, "", phillyHeader, (*phillyJob).cells)
}

// cells returns the job's row. It lasts the sum of its attempts, at the most GPUs that any had.
func (j *phillyJob) cells() (_ []string, err error) {
	unix := func(text string) float64 {
		at, bad := time.Parse(time.DateTime, strings.Replace(text, "T", " ", 1))
		if bad != nil && err == nil {
			err = fmt.Errorf("job %.60q has the time %.60q; write it as 2017-10-07 01:12:09", j.ID, text)
		}
		return float64(at.Unix())
	}
	var start, end, runningSince string
	duration, gpus := 0.0, 0
	for _, a := range j.Attempts {
		if missing(a.Start) {
			continue
		}
		start, runningSince = cmp.Or(start, a.Start), a.Start
		if !missing(a.End) {
			duration += max(unix(a.End)-unix(a.Start), 0)
			end, runningSince = a.End, ""
		}
		held := 0
		for _, node := range a.Detail {
			held += len(node.GPUs)
		}
		gpus = max(gpus, held)
	}
	return []string{
		j.ID, j.Status, j.VC, j.VC, j.User, j.Submitted, start, end, formatNumber(duration), runningSince, strconv.Itoa(gpus),
	}, err
}
