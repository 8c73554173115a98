package traces

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

const (
	// sacctIDColumns hold the id of a job.
	sacctIDColumns = "JobID|JobIDRaw"

	// sacctResourceColumns list the resources of a job, with the best column first.
	// ReqGRES, which Slurm had before 20.11, lists the resources of each node.
	sacctResourceColumns = "AllocTRES|AllocGRES|ReqTRES|ReqGRES"

	// sacctNodeColumns count the nodes of a job.
	sacctNodeColumns = "NNodes|AllocNodes|ReqNodes"
)

// sacctFormat describes the output of Slurm's sacct command.
var sacctFormat = &formatSpec{
	name:  FormatSacct,
	slurm: true,
	sources: sourceTexts{
		fieldID:        sacctIDColumns,
		fieldUser:      "User|UID",
		fieldGPUs:      sacctResourceColumns,
		fieldTimeLimit: "Timelimit|TimelimitRaw",
	},
	layout: table.Layout{
		Required:  []string{sacctIDColumns},
		Lacks:     sacctLacks,
		Unheaded:  sacctDefaultHeader,
		Separator: sacctSeparator,
		FreeText: "JobName|Constraints|SubmitLine|Comment|AdminComment|SystemComment|Extra|WorkDir|Container|" +
			"StdIn|StdOut|StdErr",
		Checks: sacctChecks,
	},
}

// sacctChecks tells, for the columns whose cells have a fixed form, whether a cell has that form.
var sacctChecks = map[string]func(cell string) bool{
	sacctIDColumns:              isSacctID,
	"Submit|Eligible|Start|End": isSacctTime,

	"Elapsed|Suspended|Timelimit|CPUTime|TotalCPU|UserCPU|SystemCPU|Planned|Reserved":    isSacctDuration,
	"ElapsedRaw|TimelimitRaw|NNodes|AllocNodes|NCPUS|AllocCPUS|ReqCPUS|UID|GID|Priority": isSacctCount,

	"State":             isSacctState,
	"AllocTRES|ReqTRES": isResourceList,
	"ExitCode":          regexp.MustCompile(`^(\d+:\d+)?$`).MatchString,
	"Constraints":       regexp.MustCompile(`^([^|\s]+(\|[^|\s]+)*)?$`).MatchString,
	"User|Group":        regexp.MustCompile(`^[\w.@\\$-]*$`).MatchString,
	"Partition":         regexp.MustCompile(`^[\w.,+-]*$`).MatchString,
}

// These functions report whether a cell can be a value of each kind, as sacct writes it.
var (
	isSacctID      = regexp.MustCompile(`^\d+([_+][\d\[\],%.:-]+)?(\.\S+)?$`).MatchString
	isSacctTime    = regexp.MustCompile(`^(\d{4}-\d\d-\d\d[T ][\d:]+|\d+|Unknown|None)$`).MatchString
	isSacctCount   = regexp.MustCompile(`^([\d.]+[KM]?|UNLIMITED|Partition_Limit|)$`).MatchString
	isSacctState   = regexp.MustCompile(`^[A-Z_]{4,}( by \d+)?\+?$`).MatchString
	isResourceList = regexp.MustCompile(`^(\S+=\S+)?$`).MatchString

	isSacctDuration = regexp.MustCompile(
		`^((\d+-)?\d+(:\d\d){1,2}(\.\d+)?|UNLIMITED|Partition_Limit|INVALID|)$`).MatchString
)

// sacctLacks returns the column that a header needs in order to be sacct's, or nil if the header is sacct's.
// Any table may have a column job_id. A table is sacct's if it lists resources, or if it spells JobID as
// sacct does and has none of the columns with which other tables give the size or the length of a job.
func sacctLacks(h table.Header) []string {
	if h.Has(sacctResourceColumns) {
		return nil
	}
	if hasSacctID(h) && !h.Has(fieldSpecs[fieldGPUs].names+"|model|duration|work") {
		return nil
	}
	return []string{"AllocTRES"}
}

// hasSacctID reports whether a header has a column of ids that is spelled exactly as sacct spells it.
func hasSacctID(h table.Header) bool {
	return slices.Contains(h.Names, "JobID") || slices.Contains(h.Names, "JobIDRaw")
}

// besideJobID captures the punctuation after JobID in a header, or the punctuation before a JobID that comes last.
var besideJobID = regexp.MustCompile(`JobID(?:Raw)?([^\w\s"]+)[A-Z]|[a-z]([^\w\s"]+)JobID(?:Raw)?\s*$`)

// sacctSeparator returns the separator that sacct's --delimiter has put in the line of a header.
// It returns "" if the line shows no separator, or shows one that every table may have.
func sacctSeparator(line string) string {
	match := besideJobID.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	separator := cmp.Or(match[1], match[2])
	if separator == "," || separator == ";" || separator == "|" {
		return ""
	}
	return separator
}

// Output of sacct that has no header must have the basic columns, or the columns that Open XDMoD exports.
var (
	sacctBasicHeader = strings.Fields("JobID User Partition Submit Start End Elapsed State AllocTRES")

	sacctXDMoDHeader = strings.Fields(`JobID JobIDRaw Cluster Partition QOS Account Group GID User UID
		Submit Eligible Start End Elapsed ExitCode State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES
		Timelimit NodeList JobName`)
)

// sacctDefaultHeader returns the header that fits the first row of a table without a header, or nil if none fits.
func sacctDefaultHeader(cells []string) []string {
	// XDMoD's last column is the job's name, which may hold any number of separators.
	if len(cells) >= len(sacctXDMoDHeader) && fitsSacctHeader(cells, sacctXDMoDHeader) {
		return sacctXDMoDHeader
	}
	// With --parsable, a row ends in a separator, and so has one more cell.
	extra := len(cells) - len(sacctBasicHeader)
	if (extra == 0 || extra == 1) && fitsSacctHeader(cells, sacctBasicHeader) {
		return sacctBasicHeader
	}
	return nil
}

// fitsSacctHeader reports whether the cells of a row have the forms that a header calls for.
func fitsSacctHeader(cells, header []string) bool {
	cell := func(name string) string {
		return strings.TrimSpace(cells[slices.Index(header, name)])
	}
	return isSacctID(cell("JobID")) &&
		startsWithDigit(cell("Submit")) &&
		isSacctTime(cell("Start")) &&
		isSacctTime(cell("End")) &&
		isSacctDuration(cell("Elapsed")) &&
		isSacctState(cell("State")) &&
		isResourceList(cell("AllocTRES"))
}

// bindSlurm adjusts the sources to the conventions of sacct. It finds the columns that list resources,
// unless the user has said where the GPUs are.
func (p *parser) bindSlurm(named sourceTexts) {
	h := p.rows.Header()
	if limit := p.sources[fieldTimeLimit]; limit.isColumn() && limit.left.column == h.Find("TimelimitRaw") {
		limit.unit = table.Minute
	}
	if named.has(fieldGPUs) {
		return
	}
	p.resources = findResourceColumns(p.rows)
	if r := p.resources; len(r.lists) == 1 && r.perNode != table.Absent && r.nodes != table.Absent {
		// The GPUs come from ReqGRES alone. This source shows the user that they are multiplied by the nodes.
		p.sources[fieldGPUs] = productSource(h, r.perNode, r.nodes)
	}
}

// parseMinutesAndSeconds parses the MM:SS in which sacct writes a time of under an hour.
func parseMinutesAndSeconds(text string) (float64, bool) {
	if len(text) != len("MM:SS") || text[2] != ':' {
		return 0, false
	}
	minutes, minutesErr := strconv.ParseUint(text[:2], 10, 8)
	seconds, secondsErr := strconv.ParseUint(text[3:], 10, 8)
	return float64(minutes*table.Minute + seconds), minutesErr == nil && secondsErr == nil
}
