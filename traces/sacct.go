package traces

import (
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

const tresColumn = "AllocTRES|ReqTRES|AllocGRES|ReqGRES"

// Without a header, sacct's fields must be those that Allot's manual asks for,
// or those that Open XDMoD exports.
var (
	manualFields = strings.Fields("jobid user partition submit start end elapsed state alloctres")
	xdmodFields  = strings.Fields(`jobid jobidraw cluster partition qos account group gid user uid submit eligible start end
		elapsed exitcode state nnodes ncpus reqcpus reqmem reqtres alloctres timelimit nodelist jobname`)
)

var sacctLayout = &table.Layout{
	Required: []string{"JobID|JobIDRaw", "Submit", "Elapsed|ElapsedRaw|End", tresColumn},
	FreeText: "JobName|SubmitLine|Comment",
	Unheaded: func(cells []string) []string {
		numeric := func(i int) bool { return strings.IndexAny(strings.TrimSpace(cells[i]), "0123456789") == 0 }
		switch n := len(cells); {
		case n >= len(xdmodFields) && numeric(0) && numeric(10) && numeric(14):
			return xdmodFields
		case (n == len(manualFields) || n == len(manualFields)+1) && numeric(0) && numeric(3) && numeric(6):
			return manualFields
		}
		return nil
	},
}

func parseSacct(t *table.Reader) parser {
	id, user, state := t.Column("JobID|JobIDRaw"), t.Column("User"), t.Column("State")
	submit, start, end, elapsed := t.Column("Submit"), t.Column("Start"), t.Column("End"), t.Column("Elapsed|ElapsedRaw")
	if elapsed == table.Absent && start == table.Absent {
		t.Failf("%w: add Elapsed or Start to sacct's --format", table.ErrColumn)
	}
	var tres []table.Column
	for name := range strings.SplitSeq(tresColumn, "|") {
		tres = append(tres, t.Column(name))
	}
	seen := map[uint64]bool{} // exports of adjacent periods share the jobs that span both
	return func() (r job.Record, skip string) {
		r.ID, r.User = t.Name(id), t.Name(user)
		status := strings.ToUpper(t.Text(state))
		switch {
		case strings.Contains(r.ID, "."):
			return r, JobStep
		case start != table.Absent && missing(t.Text(start)), status == "PENDING":
			return r, NeverStarted
		case end != table.Absent && missing(t.Text(end)), status == "RUNNING", status == "SUSPENDED":
			return r, StillRunning
		}
		if r.Submit = t.Time(submit); start != table.Absent {
			r.Queued, r.Logged = max(t.Time(start)-r.Submit, 0), true
		}
		if elapsed != table.Absent {
			r.Duration = sacctElapsed(t, elapsed)
		} else if r.Duration = t.Time(end) - t.Time(start); r.Duration < 0 {
			t.Reject(end, "it is before the start; export Elapsed too")
		}
		for _, c := range tres {
			if t.Text(c) != "" {
				r.Request.Workers = tresGPUs(t, c)
				break
			}
		}
		key := seed.Mix(seed.Text(r.ID), uint64(r.Submit), uint64(r.Queued))
		switch {
		case r.Duration == 0:
			return r, ZeroLength
		case r.Request.Workers == 0:
			return r, NoGPU
		case seen[key]:
			return r, Repeated
		}
		seen[key] = true
		return r, ""
	}
}

// sacctElapsed reads [D-][HH:]MM:SS, in which two parts mean minutes and seconds.
func sacctElapsed(t *table.Reader, c table.Column) float64 {
	if minutes, seconds, ok := strings.Cut(t.Text(c), ":"); ok && len(minutes) == 2 && len(seconds) == 2 {
		if n, err := strconv.ParseUint(minutes+seconds, 10, 16); err == nil {
			return float64(n/100*60 + n%100)
		}
	}
	return t.Duration(c)
}

// tresGPUs counts the GPUs in the likes of cpu=8,gres/gpu=2,gres/gpu:a100=2, in
// which the typed counts repeat the plain one, or of the older gpu:a100:2.
func tresGPUs(t *table.Reader, c table.Column) (gpus int) {
	for item := range strings.SplitSeq(t.Text(c), ",") {
		item = strings.TrimPrefix(strings.TrimSpace(item), "gres/")
		if !strings.HasPrefix(item, "gpu=") && !strings.HasPrefix(item, "gpu:") {
			continue
		}
		n, err := strconv.ParseUint(item[strings.LastIndexAny(item, "=:")+1:], 10, 20)
		if err != nil {
			t.Reject(c, "the count of GPUs is not a whole number")
		}
		if strings.HasPrefix(item, "gpu=") {
			return int(n)
		}
		gpus += int(n)
	}
	return gpus
}
