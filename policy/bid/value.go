package bid

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// The network's output for a job's scarcity, s, predicts that a GPU-second
// given to the job will cost the other jobs 2**(scarcityScale*s) seconds of JCT.
const (
	scarcityScale = 4

	// A scarcity of noScarcity or less means that GPUs cost nothing. One above maxScarcity counts as maxScarcity.
	noScarcity  = -2
	maxScarcity = 3

	// scarcitySteps is the number of points in a value curve for each unit of scarcity.
	scarcitySteps = 8
)

// A valueCurve tells what the work of a class's jobs is worth at each scarcity. If a GPU-second costs the
// other jobs λ seconds, then a job that needs one second less at its peak speed lowers the total JCT by
//
//	value = the least (1 + λ*cost) / rate of any frontier point
//
// The numerator is the job's own second plus the cost of its GPUs, and the rate is the work that this buys.
type valueCurve [(maxScarcity-noScarcity)*scarcitySteps + 2]valuePoint

// A valuePoint has the logarithms, to base 2, of a value and of the rate of the frontier point that gives it.
type valuePoint struct {
	logValue, logRate float32
}

// priceOf returns the cost of a GPU-second to the other jobs that a scarcity stands for.
func priceOf(scarcity float64) float64 {
	return math.Exp2(scarcityScale * scarcity)
}

// newValueCurve returns the value curve of a frontier, given the index of its thriftiest point.
func newValueCurve(frontier []job.Point, thriftiest int) *valueCurve {
	curve := new(valueCurve)
	for i := 1; i < len(curve); i++ {
		price := priceOf(noScarcity + float64(i)/scarcitySteps)
		least := math.Inf(1)
		for k := thriftiest; k < len(frontier); k = frontier[k].Next {
			point := &frontier[k]
			if value := (1 + price*point.Cost) / point.Rate; value < least {
				least = value
				curve[i].logRate = float32(point.LogRate)
			}
		}
		curve[i].logValue = float32(math.Log2(least))
	}
	return curve
}

// at returns the point of a scarcity, by linear interpolation.
func (v *valueCurve) at(scarcity float32) valuePoint {
	const halfRange = (maxScarcity - noScarcity) / 2.0
	position := (clamp(scarcity-noScarcity-halfRange, halfRange) + halfRange) * scarcitySteps
	i := int(position)
	share := position - float32(i)
	below, above := v[i], v[i+1]
	return valuePoint{
		logValue: below.logValue + share*(above.logValue-below.logValue),
		logRate:  below.logRate + share*(above.logRate-below.logRate),
	}
}

// logWeight returns the LogWeight of the bid whose slope is the value, at the point that gives the value.
// The slope of a bid at a rate is 2**LogWeight * rate**(curvature-1).
func (v *valueCurve) logWeight(scarcity, curvature float32) float32 {
	point := v.at(scarcity)
	return point.logValue + (1-curvature)*point.logRate
}
