package traces

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// setting returns a setting and its value as messages write them.
func setting(name, value string) string { return "`" + name + ": " + value + "`" }

func columnSetting(f field, source string) string {
	return setting("column", fields[f].name()+"="+source)
}

func listColumns(h table.Header) string { return fmt.Sprintf("%.1000s", strings.Join(h.Names, ", ")) }

var errNoHeader = errors.New(
	"the header is missing; add a first line that names the columns (with sacct, leave out --noheader)")

// explainHeader says what the row that came closest to a header lacks, and which flags would supply it.
func explainHeader(e *table.HeaderError, f *format, named mapping) error {
	h, values := e.Header, 0
	for _, name := range h.Names {
		if startsWithDigit(name) {
			values++
		}
	}
	if values >= 2 {
		return errNoHeader
	}
	all, err := findSources(h, &format{}, named)
	if err == nil {
		err = all.checkComplete(h, &format{slurm: hasSacctID(h)}, named)
	} else {
		err = fmt.Errorf("%w; the columns are %s", err, listColumns(h))
	}
	if err == nil { // The table would do, but it is not of the format that was asked for.
		err = fmt.Errorf("for the format %s, %w", f.name, e)
	}
	return err
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// checkComplete reports the fields that are needed and have no source, with the flags that would give them one.
func (all *sources) checkComplete(h table.Header, f *format, named mapping) error {
	var missing, flags []string
	suggest := func(f field) {
		flags = append(flags, columnSetting(f, cmp.Or(all.likelyColumn(h, f), "COLUMN")))
	}
	if all[fieldSubmit] == nil {
		missing = append(missing, "submit")
		suggest(fieldSubmit)
	}
	if !all.hasLength(f) {
		missing = append(missing, "duration or work")
		has := func(f field) bool { return all[f] != nil || all.likelyColumn(h, f) != "" }
		for _, f := range []field{fieldStart, fieldEnd} {
			if has(fieldStart) && has(fieldEnd) && all[f] == nil {
				suggest(f)
			}
		}
		if !has(fieldStart) || !has(fieldEnd) {
			suggest(fieldDuration)
		}
	}
	advice := ""
	if _, waived := named[fieldGPUs]; !waived && all.lacksGPUs(h) {
		missing = append(missing, "gpus")
		var source string
		source, advice = all.likelyGPUs(h, f)
		flags = append(flags, columnSetting(fieldGPUs, source))
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: add one named %s, or say where it is, as in %s%s. The columns are %s", fault.ErrColumn,
		strings.Join(missing, ", and one named "), strings.Join(flags, " "), advice, listColumns(h))
}

// lacksGPUs reports whether jobs' sizes are not given, or may be in a column that was not recognised.
// Only a job with a model can do without a size.
func (all *sources) lacksGPUs(h table.Header) bool {
	return all[fieldGPUs] == nil && (all[fieldModel] == nil || all.likelyColumn(h, fieldGPUs) != "")
}

// likelyGPUs returns the likeliest source of the GPUs, and any further advice.
func (all *sources) likelyGPUs(h table.Header, f *format) (source, advice string) {
	if column := all.likelyColumn(h, fieldGPUs); column != "" {
		if all[fieldModel] != nil {
			advice = " (or " + columnSetting(fieldGPUs, "none") + " to let each job's model choose)"
		}
		return column, advice
	}
	source, advice = "1", " if every job has one GPU"
	if c := h.Find(replicaColumns); c != table.Absent {
		source, advice = h.Names[c]+"*N", " for whole nodes of N GPUs"
	}
	if f.slurm {
		advice += ". From sacct, export AllocTRES; " + slurmGPUAdvice
	}
	return source, advice
}

const slurmGPUAdvice = "Slurm records GPUs there only if AccountingStorageTRES in slurm.conf includes gres/gpu"

// notCounts matches the names of columns that tell something else of GPUs than their number.
var notCounts = hint("type|model|kind|spec|mem|util|time|hour|sec|ids?$|name")

// likelyColumn returns the name of a column that is not in use and may give a field, or "".
func (all *sources) likelyColumn(h table.Header, f field) string {
	used := map[table.Column]bool{}
	for _, s := range all {
		if s != nil {
			used[s.left.column], used[s.right.column] = true, true
		}
	}
	for c, name := range h.Names {
		if !used[table.Column(c)] && fields[f].hint.MatchString(name) && (f != fieldGPUs || !notCounts.MatchString(name)) {
			return name
		}
	}
	return ""
}
