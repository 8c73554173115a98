package job

import "math"

// limits returns the smallest and the largest shape that a job may be given.
func (z *Sizer) limits(key classKey, request Shape) (least, most Shape) {
	if key.rigid && request != (Shape{}) {
		least, most = request, request
	} else {
		least, most = z.elasticLimits(key, request)
	}
	least.Workers = max(least.Workers, int(key.fewestWorkers))
	return least, most
}

// elasticLimits returns the range of an elastic job. That is the model's whole range,
// or a range around the request if the model is assumed. A limit that the record
// states takes the place of either.
func (z *Sizer) elasticLimits(key classKey, request Shape) (least, most Shape) {
	m := key.model
	least, most = m.Min(), m.Max
	if key.assumed {
		least = Shape{Workers: z.shrunk(request.Workers), PS: z.shrunk(request.PS)}
		most = Shape{Workers: z.grown(request.Workers, m.Max.Workers), PS: z.grown(request.PS, m.Max.PS)}
	}
	if key.minGPUs > 0 {
		least.Workers = int(key.minGPUs)
		most.Workers = max(most.Workers, least.Workers)
	}
	if key.maxGPUs > 0 {
		most.Workers = int(key.maxGPUs)
		if key.minGPUs == 0 {
			least.Workers = min(least.Workers, most.Workers)
		}
	}
	return least, most
}

// shrunk returns the fewest tasks to which a request for n tasks may shrink.
func (z *Sizer) shrunk(n int) int {
	return int(math.Ceil(float64(n) / z.ElasticRange))
}

// grown returns the most tasks to which a request for n tasks may grow. The model's limit
// stops growth, but never cuts the request itself.
func (z *Sizer) grown(n, limit int) int {
	return max(n, int(min(float64(n)*z.ElasticRange, float64(limit))))
}
