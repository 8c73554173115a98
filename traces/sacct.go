package traces

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// These columns list a job's resources. ReqGRES, which Slurm had before 20.11, lists those of each node.
const (
	resourceColumns = "AllocTRES|AllocGRES|ReqTRES|ReqGRES"
	nodeColumns     = "NNodes|AllocNodes|ReqNodes"
)

var sacctSources = map[field]string{
	fieldID: "JobID|JobIDRaw", fieldUser: "User|UID", fieldGPUs: resourceColumns, fieldTimeLimit: "Timelimit|TimelimitRaw",
}

var sacctFormat = &format{name: "sacct", slurm: true, sources: sacctSources, layout: table.Layout{
	Required: []string{"JobID|JobIDRaw"},
	Lacks: func(h table.Header) []string {
		// Any table may have a job_id. One is sacct's if it lists resources, or spells it so and has no other sizes.
		if h.Has(resourceColumns) || hasSacctID(h) && !h.Has(fields[fieldGPUs].names+"|model|duration|work") {
			return nil
		}
		return []string{"AllocTRES"}
	},
	Unheaded:  unheadedSacct,
	Separator: sacctSeparator,
	FreeText:  "JobName|Constraints|SubmitLine|Comment|AdminComment|SystemComment|Extra|WorkDir|Container|StdIn|StdOut|StdErr",
	Checks: map[string]func(string) bool{
		"JobID|JobIDRaw":            isJobID,
		"Submit|Eligible|Start|End": isSacctTime,
		"Elapsed|Suspended|Timelimit|CPUTime|TotalCPU|UserCPU|SystemCPU|Planned|Reserved":    isSacctLength,
		"ElapsedRaw|TimelimitRaw|NNodes|AllocNodes|NCPUS|AllocCPUS|ReqCPUS|UID|GID|Priority": isSacctCount,
		"State":             isSacctState,
		"AllocTRES|ReqTRES": isResourceList,
		"ExitCode":          regexp.MustCompile(`^(\d+:\d+)?$`).MatchString,
		"Constraints":       regexp.MustCompile(`^([^|\s]+(\|[^|\s]+)*)?$`).MatchString,
		"User|Group":        regexp.MustCompile(`^[\w.@\\$-]*$`).MatchString,
		"Partition":         regexp.MustCompile(`^[\w.,+-]*$`).MatchString,
	},
}}

// These tell whether a cell can be one of a kind that sacct writes.
var (
	isJobID        = regexp.MustCompile(`^\d+([_+][\d\[\],%.:-]+)?(\.\S+)?$`).MatchString
	isSacctTime    = regexp.MustCompile(`^(\d{4}-\d\d-\d\d[T ][\d:]+|\d+|Unknown|None)$`).MatchString
	isSacctLength  = regexp.MustCompile(`^((\d+-)?\d+(:\d\d){1,2}(\.\d+)?|UNLIMITED|Partition_Limit|INVALID|)$`).MatchString
	isSacctCount   = regexp.MustCompile(`^([\d.]+[KM]?|UNLIMITED|Partition_Limit|)$`).MatchString
	isSacctState   = regexp.MustCompile(`^[A-Z_]{4,}( by \d+)?\+?$`).MatchString
	isResourceList = regexp.MustCompile(`^(\S+=\S+)?$`).MatchString
)

func hasSacctID(h table.Header) bool {
	return slices.Contains(h.Names, "JobID") || slices.Contains(h.Names, "JobIDRaw")
}

var aroundJobID = regexp.MustCompile(`JobID(?:Raw)?([^\w\s"]+)[A-Z]|[a-z]([^\w\s"]+)JobID(?:Raw)?\s*$`)

// sacctSeparator returns what --delimiter has put beside JobID in a header, unless that is a usual separator.
func sacctSeparator(line string) string {
	match := aroundJobID.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	if separator := cmp.Or(match[1], match[2]); !slices.Contains([]string{",", ";", "|"}, separator) {
		return separator
	}
	return ""
}

// Without a header, sacct's fields must be these nine, or those that Open XDMoD exports.
var (
	nineFields  = strings.Fields("JobID User Partition Submit Start End Elapsed State AllocTRES")
	xdmodFields = strings.Fields(`JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End
		Elapsed ExitCode State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName`)
)

func unheadedSacct(cells []string) []string {
	fits := func(names []string) bool {
		cell := func(name string) string { return strings.TrimSpace(cells[slices.Index(names, name)]) }
		return isJobID(cell("JobID")) && startsWithDigit(cell("Submit")) && isSacctTime(cell("Start")) &&
			isSacctTime(cell("End")) && isSacctLength(cell("Elapsed")) && isSacctState(cell("State")) &&
			isResourceList(cell("AllocTRES"))
	}
	switch n := len(cells); {
	case n >= len(xdmodFields) && fits(xdmodFields):
		return xdmodFields
	case (n == len(nineFields) || n == len(nineFields)+1) && fits(nineFields):
		return nineFields
	}
	return nil
}

// bindSlurm finds the columns that list resources, unless the user has said where the GPUs are.
func (p *parser) bindSlurm(named mapping) {
	h := p.rows.Header()
	if limit := p.sources[fieldTimeLimit]; limit.isColumn() && limit.left.column == h.Find("TimelimitRaw") {
		limit.unit = 60
	}
	if _, ok := named[fieldGPUs]; ok {
		return
	}
	for name := range strings.SplitSeq(resourceColumns, "|") {
		if c := p.rows.Column(name); c != table.Absent {
			p.resources = append(p.resources, c)
		}
	}
	if p.perNode = h.Find("ReqGRES"); p.perNode != table.Absent {
		p.nodes = p.rows.NumberColumn(nodeColumns)
	}
	if len(p.resources) == 1 && p.perNode != table.Absent && p.nodes != table.Absent {
		p.sources[fieldGPUs] = &source{left: columnOperand(h, p.perNode), right: columnOperand(h, p.nodes), operator: '*'}
	}
}

// slurmGPUs returns the job's GPUs and their type, from the first list of resources that has any.
func (p *parser) slurmGPUs() (gpus int, gpuType string) {
	for _, c := range p.resources {
		if gpus, gpuType = resourceGPUs(p.rows, c); gpus == 0 {
			continue
		}
		text := p.rows.Text(c)
		if c != p.perNode || strings.HasPrefix(text, "PER_JOB:") {
			return gpus, gpuType
		}
		if p.nodes == table.Absent || strings.HasPrefix(text, "PER_") && !strings.HasPrefix(text, "PER_NODE:") {
			p.rows.Reject(c, fmt.Sprintf("that is for each node or task, whose number is not given; export NNodes or AllocTRES too, "+
				"or set %s if every job has one", columnSetting(fieldGPUs, "ReqGRES")))
		}
		return gpus * p.rows.Count(p.nodes), gpuType
	}
	return 0, ""
}

// resourceGPUs counts the GPUs in the likes of cpu=8,gres/gpu=2,gres/gpu:a100=2, in which the
// typed counts repeat the plain one, or of the older gpu:a100:2. Several types are joined by +.
func resourceGPUs(t *table.Reader, c table.Column) (gpus int, gpuType string) {
	plain, typed := 0, 0
	for item := range strings.SplitSeq(t.Text(c), ",") {
		before, rest, found := strings.Cut(item, "gpu")
		if !found || rest != "" && rest[0] != '=' && rest[0] != ':' || !isResourcePrefix(strings.TrimSpace(before)) {
			continue
		}
		rest, _, _ = strings.Cut(rest, "(") // The likes of (IDX:0-1) may follow.
		name, count := rest, uint64(1)
		if end := strings.LastIndexAny(rest, "=:"); end >= 0 {
			if n, err := strconv.ParseUint(rest[end+1:], 10, 20); err == nil {
				name, count = rest[:end], n
			} else if rest[end] == '=' {
				t.Reject(c, "the count of GPUs is not a whole number")
			}
		}
		if name == "" {
			plain += int(count)
			continue
		}
		typed += int(count)
		if gpuType != "" {
			gpuType += "+"
		}
		gpuType += name[1:]
	}
	return cmp.Or(plain, typed), gpuType
}

func isResourcePrefix(s string) bool {
	return s == "" || s == "gres/" || s == "gres:" || strings.HasPrefix(s, "PER_") && strings.HasSuffix(s, ":")
}

// minutesAndSeconds reads the MM:SS in which sacct writes a time of under an hour.
func minutesAndSeconds(text string) (float64, bool) {
	if len(text) != len("MM:SS") || text[2] != ':' {
		return 0, false
	}
	digits, err := strconv.ParseUint(text[:2]+text[3:], 10, 16)
	return float64(digits/100*60 + digits%100), err == nil
}
