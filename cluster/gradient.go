package cluster

// gradient returns the gradient of a job's log-likelihood with respect to the weights, over ln 2. It
// goes backward through the forecast that was just made. The likelihood is the product of
// 1 - hazard over the stages that the job outlived, times the hazard of the stage in which it finished.
func (e *evidence) gradient(j *trackedJob, all []submission, outcome *submission) (gradient weights) {
	// These are the derivatives with respect to the pooled and the blurred counts.
	var byPooled, byBlurred, throughBlur [stages]tally
	for stage := j.stage; stage <= min(outcome.lastLeft(), e.to-1); stage++ {
		byHazard := -1 / (1 - j.forecast.hazards[stage])
		if stage == outcome.stage {
			byHazard = 1 / j.forecast.hazards[stage]
		}
		rough := e.rough[stage]
		hazard := e.pooled[stage].hazard(rough, e.blur)
		if j.limit > 0 && stage == j.limitStage {
			gradient[weightAtLimit] = byHazard * (1 - hazard) * e.atLimit * (1 - e.atLimit)
			byHazard *= 1 - e.atLimit
		}
		byFinished := byHazard / (e.pooled[stage].left + e.blur)
		byPooled[stage] = tally{finished: byFinished, left: -byFinished * hazard}
		gradient[weightBlur] += byFinished * (rough - hazard) * e.blur

		byFinished *= e.blur / (e.blurred[stage].left + e.base)
		byBlurred[stage] = tally{finished: byFinished, left: -byFinished * rough}
		gradient[weightBase] += byFinished * (priorHazard - rough) * e.base
	}
	// The blur is symmetric, so it is its own transpose.
	blurStages(throughBlur[e.from:e.to], byBlurred[e.from:e.to])

	var byLeftUpTo [stages]float64
	sum := 0.0
	for stage := range stages {
		byPooled[stage] = byPooled[stage].plus(1, throughBlur[stage])
		sum += byPooled[stage].left
		byLeftUpTo[stage] = sum
	}
	for i, g := range j.groups {
		byWeight := 0.0
		for stage, t := range g.tallies[:g.reached] {
			byWeight += byPooled[stage].left*t.left + byPooled[stage].finished*t.finished
		}
		gradient[weightLevel+g.level] = byWeight * e.groupWeights[i]
		gradient[weightScatter] += byWeight * e.groupWeights[i] * g.scatter
	}
	for number, weight := range j.neighbours(all) {
		other := &all[number]
		byWeight := byLeftUpTo[other.lastLeft()]
		if other.finished {
			byWeight += byPooled[other.stage].finished
		}
		addNeighbourGradient(&gradient, byWeight*weight, &all[j.number], other, j.number-number)
	}
	return gradient
}

// addNeighbourGradient takes the derivative with respect to the logarithm of the weight of a
// neighbour that came so many jobs earlier, and passes it on to the terms of that logarithm.
func addNeighbourGradient(gradient *weights, derivative float64, own, other *submission, lag int) {
	gradient[weightNeighbour] += derivative
	gradient[weightLag] += derivative * logLag[lag]
	gradient[weightGap] += derivative * logGap(own, other)
	for t := range own.traits {
		if own.traits[t] != other.traits[t] {
			gradient[weightDiffers+t] += derivative
		}
	}
}
