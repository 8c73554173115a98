package traces

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// setting returns a setting and its value as messages write them.
func setting[T ~string](name string, value T) string {
	return "`" + name + ": " + string(value) + "`"
}

// columnSetting returns the setting that gives a field a source, as messages write it.
func columnSetting(f field, source string) string {
	return setting("column", f.name()+"="+source)
}

// listColumns returns the names of the columns, cut to a length that suits a message.
func listColumns(h table.Header) string {
	return fmt.Sprintf("%.1000s", strings.Join(h.Names, ", "))
}

var errNoHeader = errors.New(
	"the header is missing; add a first line that names the columns (with sacct, leave out --noheader)")

// explainHeader says what the row that came closest to a header lacks, and which settings would supply that.
func explainHeader(e *table.HeaderError, requested *formatSpec, named sourceTexts) error {
	h := e.Header
	if looksLikeValues(h.Names) {
		return errNoHeader
	}
	sources, err := findSources(h, &formatSpec{}, named)
	if err != nil {
		return fmt.Errorf("%w; the columns are %s", err, listColumns(h))
	}
	if err := sources.checkComplete(h, &formatSpec{slurm: hasSacctID(h)}, named); err != nil {
		return err
	}
	// The table has every field that is needed, but is not of the format that was asked for.
	return fmt.Errorf("for the format %s, %w", requested.name, e)
}

// looksLikeValues reports whether at least two cells start with a digit, which the names of columns seldom do.
func looksLikeValues(cells []string) bool {
	values := 0
	for _, cell := range cells {
		if startsWithDigit(cell) {
			values++
		}
	}
	return values >= 2
}

func startsWithDigit(s string) bool {
	return s != "" && s[0] >= '0' && s[0] <= '9'
}

// checkComplete reports the fields that are needed and have no source, with the settings that would give them one.
func (s *sourceSet) checkComplete(h table.Header, format *formatSpec, named sourceTexts) error {
	var missing, suggestions []string
	if s[fieldSubmit] == nil {
		missing = append(missing, "submit")
		suggestions = append(suggestions, s.suggest(h, fieldSubmit))
	}
	if !s.hasLength(format) {
		missing = append(missing, "duration or work")
		suggestions = append(suggestions, s.suggestLength(h)...)
	}
	if !named.has(fieldGPUs) && s.lacksGPUs(h) {
		missing = append(missing, "gpus")
		suggestions = append(suggestions, s.suggestGPUs(h, format))
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: add one named %s, or say where it is, as in %s. The columns are %s",
		fault.ErrColumn, strings.Join(missing, ", and one named "), strings.Join(suggestions, " "), listColumns(h))
}

// suggest returns the setting that would take a field from its likeliest column.
func (s *sourceSet) suggest(h table.Header, f field) string {
	return columnSetting(f, cmp.Or(s.likelyColumn(h, f), "COLUMN"))
}

// suggestLength returns the settings that would give jobs a length. It suggests a start and an end if the
// table seems to have both, and a duration otherwise.
func (s *sourceSet) suggestLength(h table.Header) []string {
	var suggestions []string
	for _, f := range []field{fieldStart, fieldEnd} {
		if s[f] != nil {
			continue
		}
		if s.likelyColumn(h, f) == "" {
			return []string{s.suggest(h, fieldDuration)}
		}
		suggestions = append(suggestions, s.suggest(h, f))
	}
	return suggestions
}

// lacksGPUs reports whether the jobs' sizes are not given, or may be in a column that was not recognised.
// Only a job with a model can do without a size.
func (s *sourceSet) lacksGPUs(h table.Header) bool {
	return s[fieldGPUs] == nil && (s[fieldModel] == nil || s.likelyColumn(h, fieldGPUs) != "")
}

const slurmGPUAdvice = "Slurm records GPUs there only if AccountingStorageTRES in slurm.conf includes gres/gpu"

// suggestGPUs returns the setting that would take the GPUs from their likeliest source, with any further advice.
func (s *sourceSet) suggestGPUs(h table.Header, format *formatSpec) string {
	if column := s.likelyColumn(h, fieldGPUs); column != "" {
		advice := columnSetting(fieldGPUs, column)
		if s[fieldModel] != nil {
			advice += " (or " + columnSetting(fieldGPUs, noSource) + " to let each job's model choose)"
		}
		return advice
	}
	advice := columnSetting(fieldGPUs, "1") + " if every job has one GPU"
	if c := h.Find(replicaColumns); c != table.Absent {
		advice = columnSetting(fieldGPUs, h.Names[c]+"*N") + " for whole nodes of N GPUs"
	}
	if format.slurm {
		advice += ". From sacct, export AllocTRES; " + slurmGPUAdvice
	}
	return advice
}

// notGPUCount matches the names of columns that tell something about GPUs other than their number.
var notGPUCount = namePattern("type|model|kind|spec|mem|util|time|hour|sec|ids?$|name")

// likelyColumn returns the name of a column that is not in use and may give a field, or "" if there is none.
func (s *sourceSet) likelyColumn(h table.Header, f field) string {
	for c, name := range h.Names {
		if s.usesColumn(table.Column(c)) || !fieldSpecs[f].hint.MatchString(name) {
			continue
		}
		if f == fieldGPUs && notGPUCount.MatchString(name) {
			continue
		}
		return name
	}
	return ""
}

// usesColumn reports whether any field comes from a column.
func (s *sourceSet) usesColumn(c table.Column) bool {
	return slices.ContainsFunc(s[:], func(src *source) bool {
		return src != nil && (src.left.column == c || src.right.column == c)
	})
}
