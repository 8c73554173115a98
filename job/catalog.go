package job

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrUnknownModel is wrapped by the error for a name that a catalog lacks.
var ErrUnknownModel = errors.New("unknown model")

// A Catalog holds models by name.
type Catalog map[string]*Model

// Names returns the models' names in order.
func (c Catalog) Names() []string { return slices.Sorted(maps.Keys(c)) }

// Find returns the model of a name, whatever its case. A model that has no batch
// size in its name serves for every one.
func (c Catalog) Find(name string) (*Model, error) {
	if m, ok := c[name]; ok {
		return m, nil
	}
	for _, known := range c.Names() {
		if strings.EqualFold(known, name) {
			return c[known], nil
		}
	}
	if network, _, _ := strings.Cut(name, "/"); c[network] != nil {
		return c[network], nil
	}
	return nil, fmt.Errorf("%w %.60q: give its speeds with `speeds`, leave it empty to assume a curve, or use one of %s",
		ErrUnknownModel, name, strings.Join(c.Names(), ", "))
}

// With returns c and the measured models, which replace any of the same name.
// Curves are then assumed from the measured models alone.
func (c Catalog) With(measured Catalog) Catalog {
	all := maps.Clone(measured)
	for name, m := range c {
		if all[name] == nil {
			named := *m
			named.Assumable = m.Assumable && len(measured) == 0
			all[name] = &named
		}
	}
	return all
}

// BatchName returns the name of a network's model at a global batch size.
func BatchName(network string, batch int) string { return fmt.Sprintf("%s/%d", network, batch) }
