package traces

import (
	"fmt"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// noSource is the text that gives a field no source.
const noSource = "none"

// A source is where a field comes from. It is one operand, or two operands with an operator between them.
type source struct {
	left     operand
	right    operand
	operator operator

	// unit is the length in seconds of the unit in which a lone column writes plain numbers.
	unit float64

	// named tells that the user named this source.
	named bool
}

// unitUnstated is the unit of a source that does not say in which unit its numbers are.
const unitUnstated = 0

// An operator joins the operands of a source. Its value is the character with which it is written.
type operator byte

const (
	opNone     operator = 0
	opMultiply operator = '*'
	opDivide   operator = '/'
	opAdd      operator = '+'
	opSubtract operator = '-'
)

// An operand is a column, or a number if the column is absent.
type operand struct {
	column table.Column
	number float64

	// text is the column's name, or the number as it was written.
	text string
}

// noOperand is the right operand of a source that has no operator.
var noOperand = operand{column: table.Absent}

func (o operand) isColumn() bool { return o.column != table.Absent }

func columnOperand(h table.Header, c table.Column) operand {
	return operand{column: c, text: h.Names[c]}
}

// columnSource returns the source that is a column, or nil if the column is absent.
func columnSource(h table.Header, c table.Column) *source {
	if c == table.Absent {
		return nil
	}
	return &source{left: columnOperand(h, c), right: noOperand, unit: h.Unit(c)}
}

// productSource returns the source that is the product of two columns.
func productSource(h table.Header, left, right table.Column) *source {
	return &source{left: columnOperand(h, left), right: columnOperand(h, right), operator: opMultiply}
}

func (s *source) String() string {
	if s.operator == opNone {
		return s.left.text
	}
	return s.left.text + string(s.operator) + s.right.text
}

// isColumn reports whether there is a source, and the source is one column as it stands.
func (s *source) isColumn() bool {
	return s != nil && s.operator == opNone && s.left.isColumn()
}

// joinsColumns reports whether there is a source, and the source is two columns with the given operator.
func (s *source) joinsColumns(op operator) bool {
	return s != nil && s.operator == op && s.left.isColumn() && s.right.isColumn()
}

// apply returns the source's value, given the values of its operands.
func (s *source) apply(left, right float64) float64 {
	switch s.operator {
	case opMultiply:
		return left * right
	case opDivide:
		return left / right
	case opAdd:
		return left + right
	case opSubtract:
		return left - right
	}
	return left
}

// parseSource returns the source that a text describes, which is nil for "none".
func parseSource(h table.Header, text string) (*source, error) {
	if strings.EqualFold(text, noSource) {
		return nil, nil
	}
	if lone, ok := parseOperand(h, text); ok {
		if lone.isColumn() {
			return columnSource(h, lone.column), nil
		}
		return &source{left: lone, right: noOperand, unit: table.Second}, nil
	}
	// A column's name or a number may itself hold an operator's character, so every position is tried.
	for i := range len(text) {
		switch op := operator(text[i]); op {
		case opMultiply, opDivide, opAdd, opSubtract:
			left, leftOK := parseOperand(h, text[:i])
			right, rightOK := parseOperand(h, text[i+1:])
			if leftOK && rightOK {
				return &source{left: left, right: right, operator: op}, nil
			}
		}
	}
	return nil, fmt.Errorf("%w: %.60q is not a column, a number, or two of those joined by one of * / + -",
		fault.ErrColumn, text)
}

func parseOperand(h table.Header, text string) (operand, bool) {
	text = strings.TrimSpace(text)
	if x, ok := table.Finite(text); ok {
		return operand{column: table.Absent, number: x, text: text}, true
	}
	if c := h.Find(text); c != table.Absent {
		return columnOperand(h, c), true
	}
	return operand{}, false
}
