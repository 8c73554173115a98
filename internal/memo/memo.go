// Package memo keeps the results of pure functions for many goroutines.
package memo

import "sync"

// limit is the number of results at which a map forgets them all, which bounds its memory.
const limit = 8192

// A Map holds results by their keys. The zero value is ready to use.
type Map[K comparable, V any] struct {
	mutex   sync.RWMutex
	results map[K]V
}

// Get returns the result for a key, and calls compute if there is none. Two goroutines
// may compute one result at the same time, and then both get that of the first to finish.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	m.mutex.RLock()
	result, ok := m.results[key]
	m.mutex.RUnlock()
	if ok {
		return result
	}
	result = compute()

	m.mutex.Lock()
	defer m.mutex.Unlock()
	if first, ok := m.results[key]; ok {
		return first
	}
	if m.results == nil || len(m.results) >= limit {
		m.results = map[K]V{}
	}
	m.results[key] = result
	return result
}
