// Package registry keeps things by name, so that a setting or a stored policy can
// refer to something that another module defines.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Registry holds values of one kind by name. It is safe for concurrent use.
type Registry[T any] struct {
	kind   string
	mutex  sync.RWMutex
	values map[string]T
}

// New returns a registry that starts with some values. The kind names them in messages.
func New[T any](kind string, values map[string]T) *Registry[T] {
	r := &Registry[T]{kind: kind, values: map[string]T{}}
	maps.Copy(r.values, values)
	return r
}

// Add registers a value. Like database/sql's Register, it panics if the name is
// taken, since that is a mistake in the program and not in its input.
func (r *Registry[T]) Add(name string, value T) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if _, taken := r.values[name]; taken || name == "" || name != strings.ToLower(name) {
		panic(fmt.Sprintf("allot: the %s %q is registered already, or its name is not in lower case", r.kind, name))
	}
	r.values[name] = value
}

// Find returns the value of a name.
func (r *Registry[T]) Find(name string) (T, error) {
	r.mutex.RLock()
	value, ok := r.values[name]
	r.mutex.RUnlock()
	if !ok {
		return value, fmt.Errorf("this program has no %s %.60q; it has [%s]", r.kind, name, strings.Join(r.Names(), ", "))
	}
	return value, nil
}

// Names returns the registered names in order.
func (r *Registry[T]) Names() []string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return slices.Sorted(maps.Keys(r.values))
}
