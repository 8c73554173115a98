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

// A Catalog holds models by name. A model that was measured on a named type of GPU is
// held under the key NAME@TYPE, beside any model of that name that has no type.
type Catalog map[string]*Model

// typeMark stands between the name and the GPU type in a catalog's key.
const typeMark = "@"

func (c Catalog) add(m *Model) { c[m.Name] = m }

// AddOn adds a model whose speeds hold on a type of GPU. An empty type means no particular type.
func (c Catalog) AddOn(gpuType string, m *Model) {
	if gpuType == "" {
		c.add(m)
		return
	}
	c[m.Name+typeMark+gpuKey(gpuType)] = m
}

// typeOf returns the GPU type in one of the catalog's keys, or "" if the key has none.
func (c Catalog) typeOf(key string) string {
	if gpuType, ok := strings.CutPrefix(key, c[key].Name+typeMark); ok {
		return gpuType
	}
	return ""
}

// nameOf returns one of the catalog's keys without its GPU type.
func (c Catalog) nameOf(key string) string {
	if c.typeOf(key) != "" {
		return c[key].Name
	}
	return key
}

// GPUTypes returns, in sorted order, the types on which the model of an exact name was measured.
func (c Catalog) GPUTypes(name string) []string {
	var types []string
	for key, m := range c {
		if m.Name == name && c.typeOf(key) != "" {
			types = append(types, c.typeOf(key))
		}
	}
	slices.Sort(types)
	return types
}

// On returns the model of an exact name as it was measured on a type of GPU, or nil if it was not.
func (c Catalog) On(name, gpuType string) *Model {
	types := c.GPUTypes(name)
	if i := bestGPUName(types, gpuType); i >= 0 {
		return c[name+typeMark+types[i]]
	}
	return nil
}

// ChooseGPUType makes the speeds on one type serve wherever no type is named.
// It fails if the catalog has speeds by type, and none on that type.
func (c Catalog) ChooseGPUType(gpuType string) error {
	var known []string
	found := false
	for _, name := range c.Names() {
		known = append(known, c.GPUTypes(name)...)
		if m := c.On(name, gpuType); m != nil {
			c[name] = m
			found = true
		}
	}
	if found || len(known) == 0 {
		return nil
	}
	slices.Sort(known)
	return fmt.Errorf("there are no speeds on the GPU type %q; set `gpu-type` to one of %s",
		gpuType, strings.Join(slices.Compact(known), ", "))
}

// Names returns the models' names in sorted order.
func (c Catalog) Names() []string {
	var names []string
	for key := range c {
		names = append(names, c.nameOf(key))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// named returns the model of an exact name that has no type, or else that of the first type, or else nil.
func (c Catalog) named(name string) *Model {
	if m, ok := c[name]; ok {
		return m
	}
	if types := c.GPUTypes(name); len(types) > 0 {
		return c[name+typeMark+types[0]]
	}
	return nil
}

// untyped returns a model that [Catalog.Find] gave, or nil if that model has only speeds by type.
func (c Catalog) untyped(m *Model) *Model {
	if c[m.Name] == nil && len(c.GPUTypes(m.Name)) > 0 {
		return nil
	}
	return m
}

// Find returns the model of a name, whatever the name's case. If there is no model
// NETWORK/BATCH, the model NETWORK serves for every batch size. Of a model that has
// only speeds by type, Find returns those on the first type.
func (c Catalog) Find(name string) (*Model, error) {
	if m := c.named(name); m != nil {
		return m, nil
	}
	names := c.Names()
	for _, known := range names {
		if strings.EqualFold(known, name) {
			return c.named(known), nil
		}
	}
	network, _, _ := strings.Cut(name, "/")
	if m := c.named(network); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%w %.60q: give its speeds with `speeds`, leave it empty to assume a curve, "+
		"or use one of %s", ErrUnknownModel, name, strings.Join(names, ", "))
}

// With returns a catalog of c's models and some measured models, which replace any of
// the same name, on every type. If there are measured models, only they remain [Model.Assumable].
func (c Catalog) With(measured Catalog) Catalog {
	all := Catalog{}
	maps.Copy(all, measured)
	replaced := measured.Names()
	for key, m := range c {
		if slices.Contains(replaced, c.nameOf(key)) {
			continue
		}
		kept := *m
		kept.Assumable = m.Assumable && len(measured) == 0
		all[key] = &kept
	}
	return all
}

// BatchName returns the name of a network's model at a global batch size.
func BatchName(network string, batch int) string {
	return fmt.Sprintf("%s/%d", network, batch)
}
