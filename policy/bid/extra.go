package bid

import (
	"fmt"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/registry"
)

// A Feature computes one more input of the network for a job. It is called for
// every job in every round, from several goroutines at once during training, so
// it should be quick and keep no state. Its value must be finite. Networks learn
// best from values between about -1 and 1.
type Feature func(obs *env.Observation, j *env.Job) float32

var extraFeatures = registry.New[Feature]("feature", nil)

// RegisterFeature makes a feature available by name, so that a setting or a stored
// policy can refer to it. RegisterFeature panics if f is nil, or if the name is
// taken or is not in lower case.
func RegisterFeature(name string, f Feature) {
	if f == nil {
		panic(fmt.Sprintf("allot: the feature %q is nil", name))
	}
	extraFeatures.Add(name, f)
}

// FindFeatures returns the registered features of some names, in the order of the names.
func FindFeatures(names []string) ([]Feature, error) {
	var features []Feature
	for _, name := range names {
		f, err := extraFeatures.Find(name)
		if err != nil {
			return nil, err
		}
		features = append(features, f)
	}
	return features, nil
}

// writeExtra writes the extra features of each job's row.
func (w *rowWriter) writeExtra(rows []float32, obs *env.Observation) error {
	for k, feature := range w.extra {
		for i, j := range obs.Jobs {
			value := feature(obs, j)
			if !finite(value) {
				return fmt.Errorf("extra feature %d of %d is %g for job %s; a feature must be a finite number",
					k+1, len(w.extra), value, j.ID)
			}
			rows[i*w.width+w.builtin+k] = value
		}
	}
	return nil
}
