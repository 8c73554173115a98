package traces

import (
	"fmt"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// A source is where a field comes from: one operand, or two with an operator between them.
type source struct {
	left, right operand
	operator    byte    // The operator is one of * / + -, or 0 if there is only the left operand.
	unit        float64 // These are the seconds in a unit of a lone column's plain numbers, or 0 if that is not stated.
	named       bool    // The user named this source.
}

// An operand is a column, or else a number.
type operand struct {
	column table.Column
	number float64
	text   string
}

func columnOperand(h table.Header, c table.Column) operand {
	return operand{column: c, text: h.Names[c]}
}

// columnSource returns the source that is a column, or nil if that is absent.
func columnSource(h table.Header, c table.Column) *source {
	if c == table.Absent {
		return nil
	}
	return &source{left: columnOperand(h, c), right: operand{column: table.Absent}, unit: h.Unit(c)}
}

func (s *source) String() string {
	if s.operator == 0 {
		return s.left.text
	}
	return s.left.text + string(s.operator) + s.right.text
}

// isColumn reports whether there is a source, and it is one column as it stands.
func (s *source) isColumn() bool { return s != nil && s.operator == 0 && s.left.column != table.Absent }

// parseSource returns the source that a text describes, which is nil for "none".
func parseSource(h table.Header, text string) (*source, error) {
	if strings.EqualFold(text, "none") {
		return nil, nil
	}
	if x, ok := table.Finite(text); ok {
		return &source{left: operand{table.Absent, x, text}, right: operand{column: table.Absent}, unit: 1}, nil
	}
	if c := h.Find(text); c != table.Absent {
		return columnSource(h, c), nil
	}
	for i, operator := range []byte(text) {
		if strings.IndexByte("*/+-", operator) < 0 {
			continue
		}
		left, leftOK := parseOperand(h, text[:i])
		right, rightOK := parseOperand(h, text[i+1:])
		if leftOK && rightOK {
			return &source{left: left, right: right, operator: operator}, nil
		}
	}
	return nil, fmt.Errorf("%w: %.60q is not a column, a number, or two of those joined by one of * / + -", fault.ErrColumn, text)
}

func parseOperand(h table.Header, text string) (operand, bool) {
	text = strings.TrimSpace(text)
	if x, ok := table.Finite(text); ok {
		return operand{table.Absent, x, text}, true
	}
	if c := h.Find(text); c != table.Absent {
		return columnOperand(h, c), true
	}
	return operand{}, false
}

// apply returns the source's value, given those of its operands.
func (s *source) apply(left, right float64) float64 {
	switch s.operator {
	case '*':
		return left * right
	case '/':
		return left / right
	case '+':
		return left + right
	case '-':
		return left - right
	}
	return left
}

// sources holds the source of each field, or nil.
type sources [fieldCount]*source

// findSources returns the sources that the user named, and for the other fields
// those that the format or the columns' names give.
func findSources(h table.Header, f *format, named mapping) (all sources, err error) {
	for i, spec := range fields {
		if text, ok := named[field(i)]; ok {
			if all[i], err = parseSource(h, text); err != nil {
				return all, fmt.Errorf("`column` %s: %w", spec.name(), err)
			}
			if all[i] != nil {
				all[i].named = true
			}
		} else if text, ok := f.sources[field(i)]; ok {
			all[i] = firstSource(h, text)
		} else {
			all[i] = columnSource(h, spec.find(h, spec.names))
		}
	}
	if _, ok := named[fieldGPUs]; !ok && h.Has(gpusEachColumns) && h.Has(replicaColumns) {
		each, replicas := columnOperand(h, h.Find(gpusEachColumns)), columnOperand(h, h.Find(replicaColumns))
		if gpus := all[fieldGPUs]; gpus == nil || gpus.left.column == replicas.column {
			all[fieldGPUs] = &source{left: each, right: replicas, operator: '*'}
		}
	}
	all.splitDifference(h)
	return all, nil
}

// firstSource returns the first of some sources, separated by bars, that a header has.
func firstSource(h table.Header, texts string) *source {
	for text := range strings.SplitSeq(texts, "|") {
		if s, err := parseSource(h, text); err == nil {
			return s
		}
	}
	return nil
}

// splitDifference takes a duration that is written END-START as an end and a start,
// so that jobs which lack one of them are seen never to have started, or still to run.
func (all *sources) splitDifference(h table.Header) {
	d := all[fieldDuration]
	if d == nil || d.operator != '-' || d.left.column == table.Absent || d.right.column == table.Absent {
		return
	}
	if fields[fieldEnd].hint.MatchString(d.left.text) && fields[fieldStart].hint.MatchString(d.right.text) {
		all[fieldEnd] = columnSource(h, d.left.column)
		all[fieldStart] = columnSource(h, d.right.column)
		all[fieldDuration] = nil
	}
}

// hasLength reports whether the sources tell how long jobs run.
func (all *sources) hasLength(f *format) bool {
	startAndEnd := all[fieldEnd] != nil && (all[fieldStart] != nil || all[fieldWait] != nil)
	return all[fieldDuration] != nil || all[fieldWork] != nil || startAndEnd || f.modelGivesWork
}
