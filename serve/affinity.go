package serve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/job"
)

// An Affinity says which types of GPU a job's pods accept. A type must meet all the
// rules of one of the alternatives. An affinity with no alternatives accepts every type.
type Affinity [][]TypeRule

// A TypeRule accepts the listed types or, if Excludes is true, all others. Types are spelt exactly as on the nodes.
type TypeRule struct {
	Types    []string
	Excludes bool
}

// Accepts reports whether the job's pods can be put on a type of GPU.
func (a Affinity) Accepts(gpuType string) bool {
	refuses := func(r TypeRule) bool { return slices.Contains(r.Types, gpuType) == r.Excludes }
	accepts := func(rules []TypeRule) bool { return !slices.ContainsFunc(rules, refuses) }
	return len(a) == 0 || slices.ContainsFunc(a, accepts)
}

var (
	errNoType  = errors.New("its node selector or node affinity rules out each type of GPU that it could otherwise use")
	errNoLabel = errors.New("its node selector names a type of GPU, but no node has the label that gives the type")
)

// reachable returns those of a job's classes to whose pools a change can be sure to bring the job's pods.
func (l *layout) reachable(o *Object, classes []*job.Class) ([]*job.Class, error) {
	if o.SelectedType != "" && l.typeOf(0) == "" {
		return nil, errNoLabel // A change can replace a selector, but cannot remove one.
	}
	accepted := 0
	for _, pool := range l.pools.List() {
		if o.Affinity.Accepts(pool.GPUType) {
			accepted++
		}
	}
	if accepted > 1 && !o.CanSelectNodes {
		return nil, fmt.Errorf("the node selector of a %s cannot be changed; create the job with one for a type of GPU",
			o.Kind)
	}
	classes = slices.DeleteFunc(classes, func(c *job.Class) bool { return !o.Affinity.Accepts(l.typeOf(c.Pool)) })
	if len(classes) == 0 {
		return nil, errNoType
	}
	return classes, nil
}
