package traces

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A slurmJob is an element of the list of jobs that sacct --json writes.
type slurmJob struct {
	ID        slurmValue `json:"job_id"`
	Name      string
	User      string
	Account   string
	Partition string
	QOS       string
	Cluster   string
	Nodes     slurmValue `json:"allocation_nodes"`

	Array struct {
		Job  slurmValue `json:"job_id"`
		Task slurmValue `json:"task_id"`
	}
	State struct {
		Current slurmValue
	}
	Time struct {
		Submission slurmValue
		Eligible   slurmValue
		Start      slurmValue
		End        slurmValue
		Elapsed    slurmValue
		Suspended  slurmValue
		Limit      slurmValue
	}
	TRES struct {
		Allocated []slurmResource
		Requested []slurmResource
	}
}

// A slurmResource is an element of a job's list of resources.
type slurmResource struct {
	Type  string
	Name  string
	Count slurmValue
}

// A slurmValue is a value as text, and is empty if the value is not set. Different versions of Slurm write
// a value as it stands, as the first element of a list, or as an object that holds a number.
type slurmValue string

// Slurm writes these numbers for a value that is not set, and for a limit that is infinite.
const (
	slurmNoValue  = "4294967294"
	slurmInfinite = "4294967295"
)

func (v *slurmValue) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		var wrapped struct {
			Set      bool
			Infinite bool
			Number   slurmValue
		}
		err := json.Unmarshal(data, &wrapped)
		if wrapped.Set && !wrapped.Infinite {
			*v = wrapped.Number
		}
		return err
	case '[':
		var list []slurmValue
		err := json.Unmarshal(data, &list)
		if len(list) > 0 {
			*v = list[0]
		}
		return err
	case '"', 'n':
		// The value is a string or null.
		return json.Unmarshal(data, (*string)(v))
	}
	if text := string(data); text != slurmNoValue && text != slurmInfinite {
		*v = slurmValue(strings.TrimSuffix(text, ".0"))
	}
	return nil
}

// sacctJSONHeader names the cells of [slurmJob.row].
var sacctJSONHeader = strings.Fields(`JobID JobName User Account Partition QOS Cluster State NNodes
	Submit Eligible Start End ElapsedRaw Suspended TimelimitRaw AllocTRES ReqTRES`)

// openSacctJSON returns the jobs of sacct --json as the table that sacct --parsable2 would have written.
func openSacctJSON(name string, text io.Reader) (*table.Reader, error) {
	return openJSONRows(name, text, "jobs", sacctJSONHeader, (*slurmJob).row)
}

// id returns the job's id, which is JOB_TASK for a task of an array.
func (j *slurmJob) id() string {
	if j.Array.Task != "" && j.Array.Job != "" && j.Array.Job != "0" {
		return fmt.Sprintf("%s_%s", j.Array.Job, j.Array.Task)
	}
	return string(j.ID)
}

// row returns the job's cells.
func (j *slurmJob) row() ([]string, error) {
	t := j.Time
	if t.Submission == "" {
		return nil, fmt.Errorf("job %.60q has no time.submission; is this the output of sacct --json?", j.id())
	}
	return []string{
		j.id(), j.Name, j.User, j.Account, j.Partition, j.QOS, j.Cluster, string(j.State.Current), string(j.Nodes),
		string(t.Submission), string(t.Eligible), string(t.Start), string(t.End),
		string(t.Elapsed), string(t.Suspended), string(t.Limit),
		formatResources(j.TRES.Allocated), formatResources(j.TRES.Requested),
	}, nil
}

// formatResources returns a list of resources in the form cpu=8,gres/gpu=2.
func formatResources(resources []slurmResource) string {
	var items []string
	for _, r := range resources {
		name := strings.TrimSuffix(r.Type+"/"+r.Name, "/")
		items = append(items, name+"="+string(r.Count))
	}
	return strings.Join(items, ",")
}
