// Package approx has logarithms and exponentials that are several times as
// fast as those of package math. All are continuous and rising.
package approx

import "math"

// Log2 returns log2(x) to within 0.0003, for x above 0.
func Log2(x float64) float64 {
	bits := math.Float64bits(x)
	m := math.Float64frombits(bits&(1<<52-1)|1023<<52) - 1
	return float64(int(bits>>52)-1023) + m*(1.4380676+m*(-0.6747666+m*(0.3170001-m*0.0803011)))
}

// Exp2 returns 2**x to five digits, for x from -1000 to 1000.
func Exp2(x float64) float64 {
	exponent := int(x + 1023)
	f := x + 1023 - float64(exponent)
	return math.Float64frombits(uint64(exponent)<<52) * (1 + f*0.6930179 + f*f*(0.2414047+f*(0.0520826+f*0.0134948)))
}

// RoughLog2 is log2 at the powers of 2 and straight between them, which is within 0.09.
func RoughLog2(x float32) float32 { return float32(int32(math.Float32bits(x))-127<<23) / (1 << 23) }

// RoughExp2 is the inverse of RoughLog2, for x from -126 to 127.
func RoughExp2(x float32) float32 { return math.Float32frombits(uint32(int32(x*(1<<23)) + 127<<23)) }
