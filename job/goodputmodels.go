package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job/goodput"
)

// Training holds the settings that say how the jobs of each model train.
type Training struct {
	Batch BatchMode `yaml:"batch,omitempty" help:"whether the batch size is the scheduler's to choose (default fixed)"`

	// A slowdown multiplies a model's own work, so no measurement of a step shows it.
	Slowdowns []ModelSlowdown `yaml:"slowdown,omitempty" help:"MODEL=X: its jobs have X times its profile's work"`

	Restarts []ModelRestart `yaml:"model-restart,omitempty" help:"MODEL=TIME: its restart time, in place of restart"`
}

// A BatchMode says who chooses batch sizes. The zero value means [FixedBatch].
type BatchMode string

// The values of [BatchMode].
const (
	FixedBatch    BatchMode = "fixed"    // A job keeps the batch size in its model's name.
	AdaptiveBatch BatchMode = "adaptive" // The scheduler chooses, for each model whose gradients were measured.
)

// Choices lists the values that the setting may have.
func (BatchMode) Choices() []string { return []string{string(FixedBatch), string(AdaptiveBatch)} }

// A ModelSlowdown is a factor on the work of a model, or of a network at every batch size.
type ModelSlowdown struct {
	Model  string
	Factor float64
}

// UnmarshalText reads MODEL=X.
func (s *ModelSlowdown) UnmarshalText(text []byte) error {
	const least, most = 0.001, 1000.0
	model, number, _ := strings.Cut(string(text), "=")
	factor, ok := table.Finite(strings.TrimSpace(number))
	if !ok || factor < least || factor > most {
		return fmt.Errorf("slowdown cannot be %.60q; write MODEL=X with X from %g to %g, as in bert=1.2",
			text, least, most)
	}
	*s = ModelSlowdown{Model: strings.TrimSpace(model), Factor: factor}
	return nil
}

// MarshalText is the inverse of [ModelSlowdown.UnmarshalText].
func (s ModelSlowdown) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s=%g", s.Model, s.Factor), nil
}

// A ModelRestart is the restart time of a model, or of a network at every batch size.
type ModelRestart struct {
	Model string
	Time  Seconds
}

// UnmarshalText reads MODEL=TIME.
func (r *ModelRestart) UnmarshalText(text []byte) error {
	const day = 86400
	model, time, _ := strings.Cut(string(text), "=")
	r.Model = strings.TrimSpace(model)
	if err := r.Time.UnmarshalText([]byte(strings.TrimSpace(time))); err != nil || r.Time <= 0 || r.Time > day {
		return fmt.Errorf("model-restart cannot be %.60q; write MODEL=TIME with a time above 0 "+
			"and up to a day, as in bert=2m", text)
	}
	return nil
}

// MarshalText is the inverse of [ModelRestart.UnmarshalText].
func (r ModelRestart) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s=%v", r.Model, r.Time), nil
}

// NetworkOf returns a model's name without its batch size.
func NetworkOf(model string) string {
	network, _, _ := strings.Cut(model, "/")
	return network
}

// Apply returns a catalog whose models train as the settings say. Of two entries for one model, the later counts.
func (t Training) Apply(models Catalog) (Catalog, error) {
	if t.Batch != AdaptiveBatch && len(t.Slowdowns)+len(t.Restarts) == 0 {
		return models, nil
	}
	if err := t.checkNames(models); err != nil {
		return nil, err
	}
	applied := Catalog{}
	curves := map[*goodput.Profile]*AdaptiveCurve{} // All batch sizes of a network share a curve.
	for key, m := range models {
		changed := *m
		if fixed, ok := m.Curve.(*fixedBatchCurve); ok && t.Batch == AdaptiveBatch {
			if curves[fixed.profile] == nil {
				curves[fixed.profile] = newAdaptiveCurve(fixed.network, fixed.profile, fixed.network.Stages())
			}
			changed.adapt(curves[fixed.profile], fixed.batch)
		}
		work := changed.Work
		for _, slowdown := range t.Slowdowns {
			if m.goesBy(slowdown.Model) {
				changed.Work = work * slowdown.Factor
			}
		}
		for _, restart := range t.Restarts {
			if m.goesBy(restart.Model) {
				changed.Restart = float64(restart.Time)
			}
		}
		applied[key] = &changed
	}
	return applied, nil
}

// checkNames refuses a setting for a model that the catalog lacks.
func (t Training) checkNames(models Catalog) error {
	all := slices.Collect(maps.Values(models))
	lacks := func(name string) bool {
		return !slices.ContainsFunc(all, func(m *Model) bool { return m.goesBy(name) })
	}
	for _, slowdown := range t.Slowdowns {
		if lacks(slowdown.Model) {
			return fault.InSetting("slowdown", "%w %.60q", ErrUnknownModel, slowdown.Model)
		}
	}
	for _, restart := range t.Restarts {
		if lacks(restart.Model) {
			return fault.InSetting("model-restart", "%w %.60q", ErrUnknownModel, restart.Model)
		}
	}
	return nil
}

// goesBy reports whether a name is that of the model or of its network.
func (m *Model) goesBy(name string) bool {
	return strings.EqualFold(name, m.Name) || strings.EqualFold(name, NetworkOf(m.Name))
}

// adapt leaves the model's batch size to the scheduler. Its work is then counted in progress.
func (m *Model) adapt(curve *AdaptiveCurve, statedBatch int) {
	m.Curve = curve
	m.Batches = curve.Profile.Limits
	m.StatedBatch = statedBatch
	m.Max.Workers = m.Batches.MostGPUs(m.Batches.MaxBatch)
	m.Work = curve.Network.Progress(0, len(curve.Network.Epochs))
}

// BuiltinNetworks returns the networks of Pollux's and Sia's evaluations, as formulas
// that were fitted to their profiles on three types of GPU. Their models are named NETWORK/BATCH.
func BuiltinNetworks() Catalog {
	models := Catalog{}
	for _, n := range goodput.Builtin() {
		models.addNetwork(n, false)
	}
	return models
}

// polluxGPUType is the type of GPU on which the profiles that name none were measured.
const polluxGPUType = "t4"

// addNetwork adds a model of a network for each of its batch sizes and each of its types of GPU.
func (c Catalog) addNetwork(n *goodput.Network, assumable bool) {
	profiles := n.Profiles()
	for _, gpuType := range slices.Sorted(maps.Keys(profiles)) {
		for _, batch := range n.Batches {
			curve := newFixedBatchCurve(n, profiles[gpuType], batch)
			m := &Model{
				Name:      BatchName(n.Name, batch),
				Worker:    gpuOnly,
				Max:       Shape{Workers: curve.profile.MostGPUs(batch)},
				Curve:     curve,
				Work:      n.Steps(0, len(n.Epochs), batch),
				Assumable: assumable,
			}
			c.AddOn(gpuType, m)
			if gpuType == goodput.AnyType {
				c.AddOn(polluxGPUType, m)
			}
		}
	}
}

// readNetworks reads the folders of profiles among some paths, and returns the other paths. It reads them only
// if gradients are wanted or a folder has Sia's profiles. Otherwise [readPollux] follows Pollux's own rules.
func readNetworks(paths []string, o SpeedOptions) (models Catalog, others []string, err error) {
	var folders []string
	wanted := o.Gradients
	for _, path := range paths {
		more, typed := goodput.Folders(path)
		folders = append(folders, more...)
		wanted = wanted || typed
		if len(more) == 0 {
			others = append(others, path)
		}
	}
	models = Catalog{}
	if !wanted {
		return models, paths, nil
	}
	networks, err := goodput.Read(folders, string(o.Decimal))
	for _, n := range networks {
		models.addNetwork(n, true)
	}
	return models, others, err
}
