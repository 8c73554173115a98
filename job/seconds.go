package job

import (
	"fmt"
	"strconv"
	"time"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// MaxSpan is the longest time, in seconds, that a trace may span, a job last or a setting name.
const MaxSpan = 20 * 365 * 24 * 3600

// Seconds is a length of time in a setting. As text it is a number of seconds,
// or has units as in 90s and 1h30m.
type Seconds float64

// String returns the time as a number of seconds, as in 90s.
func (s Seconds) String() string {
	return strconv.FormatFloat(float64(s), 'f', -1, 64) + "s"
}

// MarshalText implements [encoding.TextMarshaler].
func (s Seconds) MarshalText() ([]byte, error) {
	return []byte(s.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Seconds) UnmarshalText(text []byte) error {
	seconds, ok := table.Finite(string(text))
	if !ok {
		d, err := time.ParseDuration(string(text))
		if err != nil {
			return fmt.Errorf("%q is not a length of time; write the likes of 90s, 20m or 1h30m", text)
		}
		seconds = d.Seconds()
	}
	if seconds > MaxSpan {
		return fmt.Errorf("%s is more than 20 years, which is %w", text, fault.ErrLimit)
	}
	*s = Seconds(seconds)
	return nil
}
