// Package approx has a logarithm and an exponential that are several times as
// fast as those of package math. Both are continuous and rising, and good to
// about four digits.
package approx

import "math"

// Log2 returns about log2(x), for x above 0.
func Log2(x float64) float64 {
	bits := math.Float64bits(x)
	m := math.Float64frombits(bits&(1<<52-1)|1023<<52) - 1
	return float64(int(bits>>52)-1023) + m*(1.4380676+m*(-0.6747666+m*(0.3170001-m*0.0803011)))
}

// Exp2 returns about 2**x, for x from -1000 to 1000.
func Exp2(x float64) float64 {
	exponent := int(x + 1023)
	f := x + 1023 - float64(exponent)
	return math.Float64frombits(uint64(exponent)<<52) * (1 + f*0.6930179 + f*f*(0.2414047+f*(0.0520826+f*0.0134948)))
}
