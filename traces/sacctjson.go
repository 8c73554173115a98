package traces

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// slurmJob is an element of the jobs that sacct --json writes.
type slurmJob struct {
	ID                                           slurmValue `json:"job_id"`
	Name, User, Account, Partition, QOS, Cluster string
	Nodes                                        slurmValue `json:"allocation_nodes"`

	Array struct {
		Job  slurmValue `json:"job_id"`
		Task slurmValue `json:"task_id"`
	}
	State struct{ Current slurmValue }
	Time  struct{ Submission, Eligible, Start, End, Elapsed, Suspended, Limit slurmValue }
	TRES  struct{ Allocated, Requested []slurmResource }
}

type slurmResource struct {
	Type, Name string
	Count      slurmValue
}

// A slurmValue is a value as text, or is empty if it is not set. Versions of Slurm
// write one as it stands, as the first of a list, or as an object with a number.
type slurmValue string

func (v *slurmValue) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		var wrapped struct {
			Set, Infinite bool
			Number        slurmValue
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
		return json.Unmarshal(data, (*string)(v))
	}
	if text := string(data); text != "4294967294" && text != "4294967295" { // These stand for none and for no limit.
		*v = slurmValue(strings.TrimSuffix(text, ".0"))
	}
	return nil
}

var sacctJSONHeader = strings.Fields(`JobID JobName User Account Partition QOS Cluster State NNodes
	Submit Eligible Start End ElapsedRaw Suspended TimelimitRaw AllocTRES ReqTRES`)

// openSacctJSON returns the jobs of sacct --json as the table that sacct --parsable2 would have written.
func openSacctJSON(path string, text io.Reader) (*table.Reader, error) {
	return jsonRows(path, text, "jobs", sacctJSONHeader, func(j *slurmJob) ([]string, error) {
		id, t := string(j.ID), j.Time
		if j.Array.Task != "" && j.Array.Job != "" && j.Array.Job != "0" {
			id = fmt.Sprintf("%s_%s", j.Array.Job, j.Array.Task)
		}
		if t.Submission == "" {
			return nil, fmt.Errorf("job %.60q has no time.submission; is this the output of sacct --json?", id)
		}
		return []string{
			id, j.Name, j.User, j.Account, j.Partition, j.QOS, j.Cluster, string(j.State.Current), string(j.Nodes),
			string(t.Submission), string(t.Eligible), string(t.Start), string(t.End),
			string(t.Elapsed), string(t.Suspended), string(t.Limit),
			resourceList(j.TRES.Allocated), resourceList(j.TRES.Requested),
		}, nil
	})
}

func resourceList(resources []slurmResource) string {
	var items []string
	for _, r := range resources {
		items = append(items, strings.TrimSuffix(r.Type+"/"+r.Name, "/")+"="+string(r.Count))
	}
	return strings.Join(items, ",")
}
