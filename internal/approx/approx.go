// Package approx has approximate logarithms and exponentials that are several times as
// fast as those of package math. All of them are continuous and increasing.
//
// Each function uses the fact that a positive floating-point number is 2**e * (1+m),
// with 0 <= m < 1, and that its bits hold e plus a bias, followed by the digits of m.
package approx

import "math"

// These constants describe the bits of a float64 and of a float32.
const (
	fractionBits64 = 52
	fractionMask64 = 1<<fractionBits64 - 1
	bias64         = 1023
	bitsOfOne64    = bias64 << fractionBits64

	fractionBits32 = 23
	bias32         = 127
	bitsOfOne32    = bias32 << fractionBits32
)

// Log2 returns log2(x) to within 0.0003, for x above 0. It computes e + log2(1+m), with
// a polynomial for the second term that is exact at m = 0 and m = 1.
func Log2(x float64) float64 {
	bits := math.Float64bits(x)
	e := int(bits>>fractionBits64) - bias64
	m := math.Float64frombits(bits&fractionMask64|bitsOfOne64) - 1
	return float64(e) + m*(1.4380676+m*(-0.6747666+m*(0.3170001-m*0.0803011)))
}

// Exp2 returns 2**x to five digits, for x from -1000 to 1000. With f the fractional part
// of x, it computes 2**floor(x) * 2**f, with a polynomial for the second factor that is
// exact at f = 0 and f = 1.
func Exp2(x float64) float64 {
	biasedExponent := int(x + bias64) // The sum is positive, so the conversion rounds down.
	f := x + bias64 - float64(biasedExponent)
	power := math.Float64frombits(uint64(biasedExponent) << fractionBits64)
	return power * (1 + f*0.6930179 + f*f*(0.2414047+f*(0.0520826+f*0.0134948)))
}

// RoughLog2 returns log2(x) to within 0.09, for x above 0. It computes e + m, which is
// exact at the powers of 2 and linear between them.
func RoughLog2(x float32) float32 {
	fixedPoint := int32(math.Float32bits(x)) - bitsOfOne32
	return float32(fixedPoint) / (1 << fractionBits32)
}

// RoughExp2 is the inverse of [RoughLog2], for x from -126 to 127.
func RoughExp2(x float32) float32 {
	fixedPoint := int32(x * (1 << fractionBits32))
	return math.Float32frombits(uint32(fixedPoint + bitsOfOne32))
}
