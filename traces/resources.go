package traces

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// resourceColumns holds the columns of sacct's output from which the GPUs of a job are counted.
type resourceColumns struct {
	// lists holds the columns that list resources, with the best first.
	lists []table.Column

	// perNode is the list that gives the resources of each node, and nodes counts the nodes.
	// Either column may be absent.
	perNode table.Column
	nodes   table.Column

	// parsed holds what the first maxParsedLists different lists have said. Most jobs ask for what others have.
	parsed map[string]listedGPUs
}

// listedGPUs holds the results of [resourceGPUs].
type listedGPUs struct {
	gpus    int
	gpuType string
}

const maxParsedLists = 4096

// findResourceColumns finds the columns that give the GPUs in a table, and marks them as in use.
func findResourceColumns(rows *table.Reader) resourceColumns {
	h := rows.Header()
	r := resourceColumns{lists: h.FindAll(sacctResourceColumns), perNode: h.Find("ReqGRES"), nodes: table.Absent}
	for _, c := range r.lists {
		rows.Use(c, false)
	}
	if r.perNode != table.Absent {
		r.nodes = rows.NumberColumn(sacctNodeColumns)
	}
	return r
}

// gpus returns the number and the type of the GPUs in the current row, from the first list that has any GPUs.
func (r *resourceColumns) gpus(rows *table.Reader) (gpus int, gpuType string) {
	for _, c := range r.lists {
		gpus, gpuType = r.cachedGPUs(rows, c)
		if gpus == 0 {
			continue
		}
		list := rows.Text(c)
		if c != r.perNode || strings.HasPrefix(list, "PER_JOB:") {
			return gpus, gpuType
		}
		perTaskOrSocket := strings.HasPrefix(list, "PER_") && !strings.HasPrefix(list, "PER_NODE:")
		if r.nodes == table.Absent || perTaskOrSocket {
			rows.Reject(c, fmt.Sprintf("that is for each node or task, whose number is not given; "+
				"export NNodes or AllocTRES too, or set %s if every job has one", columnSetting(fieldGPUs, "ReqGRES")))
		}
		return gpus * rows.Count(r.nodes), gpuType
	}
	return 0, ""
}

// cachedGPUs is like [resourceGPUs], but does not parse a list again.
func (r *resourceColumns) cachedGPUs(rows *table.Reader, c table.Column) (gpus int, gpuType string) {
	if listed, ok := r.parsed[rows.Text(c)]; ok {
		return listed.gpus, listed.gpuType
	}
	gpus, gpuType = resourceGPUs(rows, c)
	if len(r.parsed) < maxParsedLists {
		r.parsed[strings.Clone(rows.Text(c))] = listedGPUs{gpus, strings.Clone(gpuType)}
	}
	return gpus, gpuType
}

// resourceGPUs returns the number and the type of the GPUs in a list of resources. In a list such as
// cpu=8,gres/gpu=2,gres/gpu:a100=2, the counts for each type repeat the untyped count. Older versions
// of Slurm write gpu:a100:2. If the list has several types, the result joins them with "+".
func resourceGPUs(rows *table.Reader, c table.Column) (gpus int, gpuType string) {
	var untyped, typed int
	for item := range strings.SplitSeq(rows.Text(c), ",") {
		suffix, isGPU := cutGPUName(item)
		if !isGPU {
			continue
		}
		typeSuffix, count, ok := cutGPUCount(suffix)
		if !ok {
			rows.Reject(c, "the count of GPUs is not a whole number")
		}
		if typeSuffix == "" {
			untyped += count
			continue
		}
		typed += count
		if gpuType != "" {
			gpuType += "+"
		}
		gpuType += typeSuffix[len(":"):]
	}
	return cmp.Or(untyped, typed), gpuType
}

// cutGPUName reports whether an item in a list of resources counts GPUs, and returns the text after the
// name of the resource. For gres/gpu:a100=2, that text is ":a100=2".
func cutGPUName(item string) (suffix string, isGPU bool) {
	prefix, suffix, found := strings.Cut(item, "gpu")
	if !found || !isResourcePrefix(strings.TrimSpace(prefix)) {
		return "", false
	}
	if suffix != "" && suffix[0] != '=' && suffix[0] != ':' {
		// The item is another resource, such as gres/gpumem.
		return "", false
	}
	// The indices of the devices may follow, as in gpu:2(IDX:0-1).
	suffix, _, _ = strings.Cut(suffix, "(")
	return suffix, true
}

// isResourcePrefix reports whether Slurm may write s before the name of a resource.
func isResourcePrefix(s string) bool {
	if s == "" || s == "gres/" || s == "gres:" {
		return true
	}
	return strings.HasPrefix(s, "PER_") && strings.HasSuffix(s, ":")
}

// cutGPUCount splits a text such as ":a100=2" into ":a100" and 2. The count is 1 if the text gives none.
// The result ok is false if an equals sign is followed by something other than a count.
func cutGPUCount(s string) (typeSuffix string, count int, ok bool) {
	const countBits = 20
	end := strings.LastIndexAny(s, "=:")
	if end < 0 {
		return s, 1, true
	}
	n, err := strconv.ParseUint(s[end+1:], 10, countBits)
	if err != nil {
		return s, 1, s[end] != '='
	}
	return s[:end], int(n), true
}
