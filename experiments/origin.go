package experiments

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/traces"
)

const (
	// maxOrigins limits the number of rolling origins, each of which needs its own training.
	maxOrigins = 100

	// minOriginJobs is the fewest jobs that a test part may have at a rolling origin.
	minOriginJobs = 10

	// noOrigin is how a user writes the zero Origin.
	noOrigin = "none"
)

// An Origin is the point in a log at which training ends and testing begins. With rolling origins, the log ends in
// several consecutive test parts, as [traces.Episode.SplitAt] cuts them, and an origin is the start of one part.
// All that is learned at an origin comes from the jobs before it, and the jobs after its test part play no role.
//
// The zero value is the usual split, which tests on the last 20% of the log.
type Origin struct {
	Part  int // Part counts from 1.
	Parts int
}

// IsSet reports whether the origin is a rolling origin, rather than the usual split.
func (o Origin) IsSet() bool {
	return o != Origin{}
}

// String returns the origin as in 2/3. The zero value is empty.
func (o Origin) String() string {
	if !o.IsSet() {
		return ""
	}
	return fmt.Sprintf("%d/%d", o.Part, o.Parts)
}

// MarshalText implements [encoding.TextMarshaler].
func (o Origin) MarshalText() ([]byte, error) {
	return []byte(o.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (o *Origin) UnmarshalText(text []byte) error {
	if string(text) == noOrigin {
		*o = Origin{}
		return nil
	}
	before, after, _ := strings.Cut(string(text), "/")
	part, partErr := strconv.Atoi(before)
	parts, partsErr := strconv.Atoi(after)
	*o = Origin{Part: part, Parts: parts}
	if partErr != nil || partsErr != nil || !o.isValid() {
		return fmt.Errorf("origin cannot be %q; write 2/3 for the second of three parts, with at most %d parts, or %s",
			text, maxOrigins, noOrigin)
	}
	return nil
}

func (o Origin) isValid() bool {
	return 1 <= o.Part && o.Part <= o.Parts && o.Parts <= maxOrigins
}

// split returns the jobs before the origin, and the origin's test part.
func (o Origin) split(whole traces.Episode) (train, test traces.Episode, err error) {
	if !o.IsSet() {
		train, test = whole.Split()
		if len(test.Jobs) == 0 {
			err = fmt.Errorf("with %d jobs, the test split (the last 20%%) is empty; add jobs, or set `split: all`",
				len(whole.Jobs))
		}
		return train, test, err
	}
	if !o.isValid() {
		return train, test, fault.InSetting("origin", "there is no part %d of %d", o.Part, o.Parts)
	}
	train, test = whole.SplitAt(o.Part, o.Parts)
	if len(test.Jobs) < minOriginJobs {
		err = fmt.Errorf("%d jobs are too few for %d origins: each test part would have %d jobs, and needs %d",
			len(whole.Jobs), o.Parts, len(test.Jobs), minOriginJobs)
	}
	return train, test, err
}

// AtOrigins returns a copy of the scenario for each of a number of rolling origins, the earliest first.
func (s Scenario) AtOrigins(count int) ([]Scenario, error) {
	if count < 1 || count > maxOrigins {
		return nil, fmt.Errorf("`origins` is %d; it must be from 1 to %d", count, maxOrigins)
	}
	if err := s.checkRollable("origins"); err != nil {
		return nil, err
	}
	all := make([]Scenario, count)
	for i := range all {
		all[i] = s
		all[i].Origin = Origin{Part: i + 1, Parts: count}
	}
	return all, nil
}

// checkRollable refuses a scenario that is not split by time. The error names the setting that asked for origins.
func (s Scenario) checkRollable(setting string) error {
	switch {
	case len(s.TestTrace) > 0:
		return fault.InSetting(setting, "a `test-trace` is tested whole, so it has no origins; give the log as `trace`")
	case len(s.Trace) == 0:
		return fault.InSetting(setting, "generated jobs have no earlier and later parts; "+
			"give a log with `trace`, or test on more `episodes`")
	case s.Split == SplitAll:
		return fault.InSetting(setting, "`split: all` holds out no jobs; set `split: time`")
	}
	return nil
}
