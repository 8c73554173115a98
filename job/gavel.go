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

const (
	defaultGavelGPU = "v100"

	// gavelScattered ends the names under which Gavel lists the speeds of jobs that are spread over nodes.
	gavelScattered = "_unconsolidated"
)

// gavelKey matches the key of a job type, such as ('ResNet-50 (batch size 64)', 4).
// Its groups are the network, the batch size if there is one, and the number of workers.
var gavelKey = regexp.MustCompile(`^\('(.+?)(?: \(batch size (\d+)\))?', ([1-9]\d{0,3})\)$`)

// gavelSpeeds are the speeds of one job type. Gavel lists them by the job type that
// shares the GPU, and the key "null" stands for no sharing.
type gavelSpeeds struct {
	Alone float64 `json:"null"`
}

// readGavel reads the speed at which each job type runs alone on each type of GPU.
// The speeds on the chosen type are listed once more, without a type.
func readGavel(path string, text io.Reader, gpuType string) ([]Measurement, error) {
	var byGPU map[string]map[string]gavelSpeeds
	if err := json.NewDecoder(text).Decode(&byGPU); err != nil {
		return nil, fmt.Errorf("%s: not Gavel's throughput JSON: %w", path, err)
	}
	gpuType = cmp.Or(gpuType, defaultGavelGPU)
	types := slices.Sorted(maps.Keys(byGPU))
	chosen := bestGPUName(types, gpuType)
	if chosen < 0 {
		known := strings.Join(types, ", ")
		return nil, fmt.Errorf("%s has no GPU type %q; set `gpu-type` to one of %s", path, gpuType, known)
	}
	points, err := gavelMeasurements(path, byGPU[types[chosen]], "")
	if err != nil {
		return nil, err
	}
	for i, name := range types {
		if strings.HasSuffix(name, gavelScattered) && i != chosen {
			continue
		}
		more, err := gavelMeasurements(path, byGPU[name], name)
		if err != nil {
			return nil, err
		}
		points = append(points, more...)
	}
	return points, nil
}

// gavelMeasurements returns the speeds of the job types on one type of GPU.
func gavelMeasurements(path string, jobTypes map[string]gavelSpeeds, gpuType string) ([]Measurement, error) {
	var points []Measurement
	for _, key := range slices.Sorted(maps.Keys(jobTypes)) {
		model, workers, ok := parseGavelKey(key)
		if !ok {
			return nil, fmt.Errorf("%s: the key %.80q should read like ('ResNet-50 (batch size 64)', 4)", path, key)
		}
		speed := jobTypes[key].Alone
		points = append(points, Measurement{Model: model, Workers: workers, Speed: speed, GPUType: gpuType})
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
