package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const defaultGavelGPU = "v100"

// gavelKey matches the key of a job type, such as ('ResNet-50 (batch size 64)', 4).
// Its groups are the network, the batch size if there is one, and the number of workers.
var gavelKey = regexp.MustCompile(`^\('(.+?)(?: \(batch size (\d+)\))?', ([1-9]\d{0,3})\)$`)

// gavelSpeeds are the speeds of one job type. Gavel lists them by the job type that
// shares the GPU, and the key "null" stands for no sharing.
type gavelSpeeds struct {
	Alone float64 `json:"null"`
}

// readGavel reads the speed at which each job type runs alone on one type of GPU.
func readGavel(path string, text io.Reader, gpuType string) ([]Measurement, error) {
	var byGPU map[string]map[string]gavelSpeeds
	if err := json.NewDecoder(text).Decode(&byGPU); err != nil {
		return nil, fmt.Errorf("%s: not Gavel's throughput JSON: %w", path, err)
	}
	gpuType = cmp.Or(gpuType, defaultGavelGPU)
	jobTypes, ok := byGPU[gpuType]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(byGPU)), ", ")
		return nil, fmt.Errorf("%s has no GPU type %q; set `gpu-type` to one of %s", path, gpuType, known)
	}
	var points []Measurement
	for _, key := range slices.Sorted(maps.Keys(jobTypes)) {
		model, workers, ok := parseGavelKey(key)
		if !ok {
			return nil, fmt.Errorf("%s: the key %.80q should read like ('ResNet-50 (batch size 64)', 4)", path, key)
		}
		points = append(points, Measurement{Model: model, Workers: workers, Speed: jobTypes[key].Alone})
	}
	return points, nil
}

// parseGavelKey returns the model and the number of workers that a job type's key names.
func parseGavelKey(key string) (model string, workers int, ok bool) {
	groups := gavelKey.FindStringSubmatch(key)
	if groups == nil {
		return "", 0, false
	}
	model = groups[1]
	if batch, err := strconv.Atoi(groups[2]); err == nil {
		model = BatchName(model, batch)
	}
	workers, err := strconv.Atoi(groups[3])
	return model, workers, err == nil
}
