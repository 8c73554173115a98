// Package seed derives random numbers from keys, such as a seed and an iteration. Allot
// makes a new generator from keys for each piece of work, so results do not depend on
// the order of the work, and a checkpoint has no generator state to save.
package seed

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
)

// These are the constants of the SplitMix64 generator.
const (
	splitMixIncrement   = 0x9e3779b97f4a7c15
	splitMixMultiplier1 = 0xbf58476d1ce4e5b9
	splitMixMultiplier2 = 0x94d049bb133111eb
)

// Mix hashes a sequence of keys into one key, with a step of SplitMix64 for each.
func Mix(keys ...uint64) uint64 {
	var h uint64
	for _, key := range keys {
		h = (h ^ key) + splitMixIncrement
		h = (h ^ h>>30) * splitMixMultiplier1
		h = (h ^ h>>27) * splitMixMultiplier2
		h ^= h >> 31
	}
	return h
}

// Text returns a key for a string, which is the string's FNV-1a hash.
func Text(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}

// Rand returns a generator whose output depends only on the keys.
func Rand(keys ...uint64) *rand.Rand {
	return rand.New(rand.NewPCG(Mix(keys...), 0))
}

// Uniform returns a uniformly distributed number that depends only on the keys. The number
// is the midpoint of one of 2**52 equal parts of the unit interval, and so is never 0 or 1.
func Uniform(keys ...uint64) float64 {
	const bits = 52
	return (float64(Mix(keys...)>>(64-bits)) + 0.5) / (1 << bits)
}

// LogNormal returns exp(sigma*z), where z is a standard normal number that depends only on
// the keys. It gets z from a uniform number u as sqrt(2) * erfinv(2u - 1).
func LogNormal(sigma float64, keys ...uint64) float64 {
	if sigma == 0 {
		return 1
	}
	u := Uniform(keys...)
	return math.Exp(sigma * math.Sqrt2 * math.Erfinv(2*u-1))
}
