// Package heuristic has the published schedulers that a learned policy is
// compared with.
//
// Each follows its paper's rule, adapted to elastic jobs. Where a rule leaves a
// constant open, or could use more of what a learned policy sees, it has a
// [Knob], so that it can be fitted to training episodes and compete at full
// strength.
package heuristic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/bid"
)

// Constants are the values of a heuristic's knobs, by name.
type Constants map[string]float64

// A Knob is a constant and the values worth trying. A switch has 0 and 1.
type Knob struct {
	Name    string
	Default float64
	Values  []float64

	// Matters, if set, tells in which settings the knob has any effect.
	Matters func(env.Config) bool
}

// A Heuristic is a family of policies.
type Heuristic struct {
	Name  string
	Knobs []Knob

	// Replica marks a copy of DL2's own baseline, faults included. It serves
	// to check the simulator and to compare with that paper.
	Replica bool

	// StandsForToday marks the scheduler that stands in for a cluster as it is run
	// now. It never preempts, so the limit on waiting, which would, does not bind it.
	StandsForToday bool

	build func(Constants, float64) policy.Policy
}

// Tuned is the name of the bid policy with constants in place of its network.
const Tuned = "tuned"

var onOrOff = []float64{0, 1}

func lengthsUnknown(c env.Config) bool { return c.Lengths != env.Known }

// All lists the heuristics.
var All = []Heuristic{
	{Name: "fifo", StandsForToday: true, build: func(Constants, float64) policy.Policy { return policy.Func(FIFO) }},
	{Name: "srtf", build: func(Constants, float64) policy.Policy { return policy.Func(SRTF) }},
	{Name: "drf", Knobs: drfKnobs, build: newDRF},
	{Name: "tetris", Knobs: tetrisKnobs, build: newTetris},
	{Name: "optimus", Knobs: optimusKnobs, build: newOptimus},
	{Name: "tiresias", Knobs: tiresiasKnobs, build: newTiresias},
	{Name: "afs", Knobs: afsKnobs, build: newAFS},
	{Name: "pollux-fixed-batch", Knobs: polluxKnobs, build: newPollux},
	{Name: "hesrpt", Knobs: heSRPTKnobs, build: newHeSRPT},
	{Name: Tuned, Knobs: tunedKnobs, build: func(c Constants, gpuPrice float64) policy.Policy { return NewTuned(c, gpuPrice) }},
	{Name: "drf-dl2", Replica: true, build: func(Constants, float64) policy.Policy { return &dl2DRF{} }},
	{Name: "fifo-dl2", Replica: true, build: func(Constants, float64) policy.Policy { return &dl2FIFO{} }},
	{Name: "optimus-dl2", Replica: true, build: func(Constants, float64) policy.Policy { return &dl2Optimus{} }},
}

var tunedKnobs = []Knob{
	{Name: "urgency", Default: bid.DefaultUrgency, Values: []float64{-1, -0.5, 0, 0.15, 0.3, 0.5, 0.75, 1, 1.5}},
	{Name: "curvature", Default: bid.DefaultCurvature, Values: []float64{0.1, 0.25, 0.4, 0.6, 0.8, 0.95}},
	{Name: "inertia", Default: bid.DefaultInertia, Values: []float64{0.01, 0.03, 0.1, 0.2, 0.4, 1}, Matters: func(c env.Config) bool { return c.Restart > 0 }},
}

// NewTuned returns the tuned heuristic with all of its constants.
func NewTuned(c Constants, gpuPrice float64) *bid.Tuned {
	return &bid.Tuned{Urgency: c["urgency"], Curvature: c["curvature"], Inertia: c["inertia"], GPUPrice: gpuPrice}
}

// Find returns the heuristic of a name.
func Find(name string) (Heuristic, error) {
	var names []string
	for _, h := range All {
		if names = append(names, h.Name); strings.EqualFold(h.Name, name) {
			return h, nil
		}
	}
	return Heuristic{}, fmt.Errorf("there is no heuristic %q; use one of %s", name, strings.Join(names, ", "))
}

// Complete returns the given constants, with defaults for the other knobs.
func (h Heuristic) Complete(given Constants) Constants {
	all := Constants{}
	for _, k := range h.Knobs {
		all[k.Name] = k.Default
	}
	maps.Copy(all, given)
	return all
}

// Check reports whether a knob exists and a value is within those it may take.
func (h Heuristic) Check(knob string, value float64) error {
	var names []string
	for _, k := range h.Knobs {
		if names = append(names, k.Name); k.Name != knob {
			continue
		}
		if least, most := slices.Min(k.Values), slices.Max(k.Values); value < least || value > most {
			return fmt.Errorf("%s.%s must be from %g to %g", h.Name, knob, least, most)
		}
		return nil
	}
	return fmt.Errorf("%s has no constant %q; it has [%s]", h.Name, knob, strings.Join(names, ", "))
}

// New returns the heuristic's policy. Constants that are not given have their defaults.
func (h Heuristic) New(c Constants, gpuPrice float64) policy.Policy {
	return h.build(h.Complete(c), gpuPrice)
}

// Defaults returns every heuristic's default constants, by name.
func Defaults() map[string]Constants {
	all := map[string]Constants{}
	for _, h := range All {
		all[h.Name] = h.Complete(nil)
	}
	return all
}
