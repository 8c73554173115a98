// Package registry keeps values by name, so that a setting or a stored policy can refer
// to something that another module defines, such as an objective or a network.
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
	kind string

	mutex  sync.RWMutex
	values map[string]T
}

// New returns a registry that starts with the given values, which may be nil.
// The kind is the word that messages use for a value, such as "objective".
func New[T any](kind string, values map[string]T) *Registry[T] {
	r := &Registry[T]{kind: kind, values: map[string]T{}}
	maps.Copy(r.values, values)
	return r
}

// Add registers a value under a name. It panics if the name is taken, is empty or is not
// in lower case, since that is a mistake in the program and not in the program's input.
func (r *Registry[T]) Add(name string, value T) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	_, isTaken := r.values[name]
	isValid := name != "" && name == strings.ToLower(name)
	if isTaken || !isValid {
		panic(fmt.Sprintf("allot: the %s %q is registered already, or its name is not in lower case", r.kind, name))
	}
	r.values[name] = value
}

// Find returns the value that is registered under a name, or an error that lists the registered names.
func (r *Registry[T]) Find(name string) (T, error) {
	r.mutex.RLock()
	value, ok := r.values[name]
	r.mutex.RUnlock()
	if !ok {
		known := strings.Join(r.Names(), ", ")
		return value, fmt.Errorf("this program has no %s %.60q; it has [%s]", r.kind, name, known)
	}
	return value, nil
}

// Names returns the registered names in alphabetical order.
func (r *Registry[T]) Names() []string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return slices.Sorted(maps.Keys(r.values))
}
