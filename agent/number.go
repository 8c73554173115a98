package agent

import (
	"fmt"
	"strconv"

	"github.com/allot-sched/allot/internal/table"
)

// A Number is a setting that may be left unset. The zero Number is unset and means the
// setting's default, so that 0 itself remains a value that a user can choose.
type Number struct {
	Value float64
	IsSet bool
}

// NumberOf returns a Number that is set to a value.
func NumberOf(value float64) Number {
	return Number{Value: value, IsSet: true}
}

// String returns the value in decimal, or an empty string if the number is unset.
func (n Number) String() string {
	if !n.IsSet {
		return ""
	}
	return strconv.FormatFloat(n.Value, 'f', -1, 64)
}

// MarshalText implements [encoding.TextMarshaler].
func (n Number) MarshalText() ([]byte, error) {
	return []byte(n.String()), nil
}

// MarshalYAML writes the number without quotes.
func (n Number) MarshalYAML() ([]byte, error) {
	return n.MarshalText()
}

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text unsets the number.
func (n *Number) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*n = Number{}
		return nil
	}
	value, ok := table.Finite(string(text))
	if !ok {
		return fmt.Errorf("%q is not a finite number", text)
	}
	*n = NumberOf(value)
	return nil
}
