package traces

import (
	"fmt"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// sourceTexts maps some fields to their sources, as a user or a format writes them.
type sourceTexts map[field]string

func (t sourceTexts) has(f field) bool {
	_, ok := t[f]
	return ok
}

// parseColumnTerms parses terms of the form FIELD=SOURCE.
func parseColumnTerms(terms []string) (sourceTexts, error) {
	named := sourceTexts{}
	for _, term := range terms {
		name, text, _ := strings.Cut(term, "=")
		text = strings.TrimSpace(text)
		f, ok := fieldNamed(name)
		if !ok || text == "" {
			return nil, fmt.Errorf("`column` %s: write FIELD=SOURCE, where the source is a column, a*b, a-b, "+
				"a number or none, and the field is one of %s", term, listFields())
		}
		named[f] = text
	}
	return named, nil
}

// listFields returns the names of all fields, for a message.
func listFields() string {
	var names []string
	for f := range numFields {
		names = append(names, f.name())
	}
	return strings.Join(names, ", ")
}

// A sourceSet holds the source of each field of a table. The source is nil for a field that the table lacks.
type sourceSet [numFields]*source

// findSources returns the sources that the user named. For each other field, it returns the source that the
// format gives, or else the column with one of the field's usual names.
func findSources(h table.Header, format *formatSpec, named sourceTexts) (sourceSet, error) {
	var sources sourceSet
	for f := range numFields {
		switch {
		case named.has(f):
			s, err := parseSource(h, named[f])
			if err != nil {
				return sources, fmt.Errorf("`column` %s: %w", f.name(), err)
			}
			if s != nil {
				s.named = true
			}
			sources[f] = s
		case format.sources.has(f):
			sources[f] = firstSource(h, format.sources[f])
		default:
			sources[f] = columnSource(h, f.findColumn(h))
		}
	}
	if !named.has(fieldGPUs) {
		sources.multiplyGPUsByReplicas(h)
	}
	sources.splitDuration(h)
	return sources, nil
}

// firstSource returns the first of the given sources that a header has, or nil. The sources are separated by bars.
func firstSource(h table.Header, texts string) *source {
	for text := range strings.SplitSeq(texts, "|") {
		if s, err := parseSource(h, text); err == nil {
			return s
		}
	}
	return nil
}

// multiplyGPUsByReplicas takes the GPUs from a product such as gpus_per_node*nodes, if the table has both
// of those columns and has no total.
func (s *sourceSet) multiplyGPUsByReplicas(h table.Header) {
	perReplica := h.Find(gpusPerReplicaColumns)
	replicas := h.Find(replicaColumns)
	if perReplica == table.Absent || replicas == table.Absent {
		return
	}
	if s[fieldGPUs] == nil || s[fieldGPUs].left.column == replicas {
		s[fieldGPUs] = productSource(h, perReplica, replicas)
	}
}

// splitDuration takes a duration that is written END-START as an end and a start. A job that lacks the
// start is then seen never to have started, and a job that lacks the end is seen to be still running.
func (s *sourceSet) splitDuration(h table.Header) {
	duration := s[fieldDuration]
	if !duration.joinsColumns(opSubtract) {
		return
	}
	isEnd := fieldSpecs[fieldEnd].hint.MatchString(duration.left.text)
	isStart := fieldSpecs[fieldStart].hint.MatchString(duration.right.text)
	if isEnd && isStart {
		s[fieldEnd] = columnSource(h, duration.left.column)
		s[fieldStart] = columnSource(h, duration.right.column)
		s[fieldDuration] = nil
	}
}

// hasStart reports whether the sources tell when jobs started.
func (s *sourceSet) hasStart() bool {
	return s[fieldStart] != nil || s[fieldWait] != nil
}

// hasLength reports whether the sources, or the format's models, tell how long jobs run.
func (s *sourceSet) hasLength(format *formatSpec) bool {
	hasStartAndEnd := s.hasStart() && s[fieldEnd] != nil
	return s[fieldDuration] != nil || s[fieldWork] != nil || hasStartAndEnd || format.modelGivesWork
}
