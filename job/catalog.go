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

func (c Catalog) add(m *Model) { c[m.Name] = m }

// Names returns the models' names in sorted order.
func (c Catalog) Names() []string {
	return slices.Sorted(maps.Keys(c))
}

// Find returns the model of a name, whatever the name's case. If there is no model
// NETWORK/BATCH, the model NETWORK serves for every batch size.
func (c Catalog) Find(name string) (*Model, error) {
	if m, ok := c[name]; ok {
		return m, nil
	}
	names := c.Names()
	for _, known := range names {
		if strings.EqualFold(known, name) {
			return c[known], nil
		}
	}
	network, _, _ := strings.Cut(name, "/")
	if m := c[network]; m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%w %.60q: give its speeds with `speeds`, leave it empty to assume a curve, "+
		"or use one of %s", ErrUnknownModel, name, strings.Join(names, ", "))
}

// With returns a catalog of c's models and some measured models, which replace any of
// the same name. If there are measured models, only they remain [Model.Assumable].
func (c Catalog) With(measured Catalog) Catalog {
	all := Catalog{}
	maps.Copy(all, measured)
	for name, m := range c {
		if all[name] != nil {
			continue
		}
		kept := *m
		kept.Assumable = m.Assumable && len(measured) == 0
		all[name] = &kept
	}
	return all
}

// BatchName returns the name of a network's model at a global batch size.
func BatchName(network string, batch int) string {
	return fmt.Sprintf("%s/%d", network, batch)
}
