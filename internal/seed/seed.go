// Package seed derives random numbers from keys, such as a seed and an
// iteration. Nothing in Allot draws from a generator that it carries along, so
// results do not depend on the order of work and there is no state to save.
package seed

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
)

// Mix hashes keys into one, with SplitMix64's finaliser.
func Mix(keys ...uint64) (h uint64) {
	for _, k := range keys {
		h = (h ^ k) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

// Text returns the key of a string.
func Text(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}

// Rand returns a generator that depends only on the keys.
func Rand(keys ...uint64) *rand.Rand { return rand.New(rand.NewPCG(Mix(keys...), 0)) }

// Uniform returns a number in (0, 1).
func Uniform(keys ...uint64) float64 { return (float64(Mix(keys...)>>12) + 0.5) / (1 << 52) }

// LogNormal returns a factor whose logarithm is normal with deviation sigma.
func LogNormal(sigma float64, keys ...uint64) float64 {
	if sigma == 0 {
		return 1
	}
	return math.Exp(sigma * math.Sqrt2 * math.Erfinv(2*Uniform(keys...)-1))
}
