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

// gavelKey matches the likes of ('ResNet-50 (batch size 64)', 4).
var gavelKey = regexp.MustCompile(`^\('(.+?)(?: \(batch size (\d+)\))?', ([1-9]\d{0,3})\)$`)

// readGavel reads the speed at which each job type runs alone on one type of GPU.
func readGavel(path string, text io.Reader, gpuType string) (points []Measurement, err error) {
	var file map[string]map[string]struct {
		Alone float64 `json:"null"`
	}
	if err := json.NewDecoder(text).Decode(&file); err != nil {
		return nil, fmt.Errorf("%s: not Gavel's throughput JSON: %w", path, err)
	}
	gpuType = cmp.Or(gpuType, "v100")
	jobs, ok := file[gpuType]
	if !ok {
		return nil, fmt.Errorf("%s has no GPU type %q; set `gpu-type` to one of %s", path, gpuType, strings.Join(slices.Sorted(maps.Keys(file)), ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(jobs)) {
		parts := gavelKey.FindStringSubmatch(key)
		if parts == nil {
			return nil, fmt.Errorf("%s: the key %.80q should read like ('ResNet-50 (batch size 64)', 4)", path, key)
		}
		p := Measurement{Model: parts[1], Speed: jobs[key].Alone}
		if batch, err := strconv.Atoi(parts[2]); err == nil {
			p.Model = BatchName(p.Model, batch)
		}
		p.Workers, _ = strconv.Atoi(parts[3]) // gavelKey matched digits
		points = append(points, p)
	}
	return points, nil
}
