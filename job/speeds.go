package job

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// SpeedOptions settle what a file of speeds may leave open.
type SpeedOptions struct {
	GPUType string // which of Gavel's; v100 if empty
	Decimal string // "point" or "comma", if the file does not show it
}

// Check returns a [*fault.SettingError] if an option has a value that it cannot have.
func (o SpeedOptions) Check() error {
	if o.Decimal != "" && o.Decimal != "point" && o.Decimal != "comma" {
		return fault.InSetting("decimal", "it must be point or comma")
	}
	return nil
}

// ReadSpeeds reads measured speeds and returns their models, with the number of
// failed measurements that it left out. The path is one of:
//
//   - a speed CSV, with the columns model, ps, workers and speed;
//   - DL2's config_speed.txt;
//   - Gavel's JSON;
//   - ElasticFlow's table of a network's throughputs;
//   - a folder of such tables or of speed CSVs;
//   - a folder of Pollux's profiles.
func ReadSpeeds(path string, o SpeedOptions) (models Catalog, failed int, err error) {
	if networks := polluxFolders(path); len(networks) > 0 {
		models, err := readPollux(networks, table.Locale{Decimal: o.Decimal})
		return models, 0, err
	}
	points, err := ReadMeasurements(path, o)
	if err != nil {
		return nil, 0, err
	}
	models = Catalog{}
	for _, group := range ByModel(points) {
		name := group[0].Model
		clean, n := Clean(group)
		if failed += n; len(clean) == 0 {
			continue
		}
		t, err := NewTable(clean)
		if err != nil {
			return nil, 0, fmt.Errorf("%s, model %s: %w", path, name, err)
		}
		models[name] = measuredModel(name, t)
	}
	if len(models) == 0 {
		return nil, 0, fmt.Errorf("%s: no speed above 0 was found", path)
	}
	return models, failed, nil
}

// ByModel groups measurements by model, whatever its case, in order of name.
func ByModel(points []Measurement) (groups [][]Measurement) {
	byName := map[string][]Measurement{}
	for _, p := range points {
		name := strings.ToLower(p.Model)
		byName[name] = append(byName[name], p)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[name])
	}
	return groups
}

// ReadMeasurements reads the rows of any source that [ReadSpeeds] takes, but
// for Pollux's profiles, which depend on placement.
func ReadMeasurements(path string, o SpeedOptions) (points []Measurement, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return readSpeedFile(path, o)
	}
	for _, e := range entries {
		if name := strings.TrimSuffix(strings.ToLower(e.Name()), ".gz"); filepath.Ext(name) == ".csv" && name[0] != '.' {
			more, err := readSpeedFile(filepath.Join(path, e.Name()), o)
			if err != nil {
				return nil, err
			}
			points = append(points, more...)
		}
	}
	if len(points) == 0 {
		return nil, fmt.Errorf("%s: the folder holds neither CSV files of speeds nor Pollux's profiles", path)
	}
	return points, nil
}

var (
	speedLayout       = &table.Layout{Required: []string{"model", "workers|gpus", "speed"}}
	elasticFlowLayout = &table.Layout{Required: []string{"global_batch_size"}}
)

func readSpeedFile(path string, o SpeedOptions) ([]Measurement, error) {
	text, err := table.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	switch text.FirstByte() {
	case '(':
		return readDL2Speeds(path)
	case '{':
		return readGavel(path, text, o.GPUType)
	}
	t, err := table.NewReader(path, text, table.Locale{Decimal: o.Decimal}, speedLayout, elasticFlowLayout)
	if err != nil {
		return nil, err
	}
	if t.Layout == elasticFlowLayout {
		network, _, _ := strings.Cut(filepath.Base(path), ".")
		return readElasticFlow(t, network)
	}
	return readSpeedCSV(t)
}

func readSpeedCSV(t *table.Reader) (points []Measurement, err error) {
	model, ps, workers, speed := t.Column("model"), t.NumberColumn("ps"), t.NumberColumn("workers|gpus"), t.NumberColumn("speed")
	for t.Next() {
		p := Measurement{t.Name(model), t.Count(ps), t.Count(workers), t.Number(speed)}
		if p.Model == "" {
			t.Reject(model, "name the model")
		} else if p.Workers == 0 {
			t.Reject(workers, "a measurement needs at least one worker")
		}
		points = append(points, p)
	}
	return points, t.Err()
}

// readElasticFlow reads a row for each batch size and a column for each GPU count.
func readElasticFlow(t *table.Reader, network string) (points []Measurement, err error) {
	batch := t.NumberColumn("global_batch_size")
	var counts []int
	var columns []table.Column
	for c, name := range t.Header().Names {
		if gpus, err := strconv.Atoi(name); err == nil && gpus > 0 {
			counts = append(counts, gpus)
			columns = append(columns, t.Use(table.Column(c), true))
		}
	}
	for t.Next() {
		for i, c := range columns {
			if t.Text(c) != "" {
				points = append(points, Measurement{Model: BatchName(network, t.Count(batch)), Workers: counts[i], Speed: t.Number(c)})
			}
		}
	}
	return points, t.Err()
}

// readDL2Speeds reads a Python tuple from each line: the model, mode, batch
// size, PS and workers, then a list of each worker's speed.
func readDL2Speeds(path string) (points []Measurement, err error) {
	err = table.EachLine(path, func(line string, _ bool) error {
		bad := errors.New("write (model, mode, batch size, PS, workers, [speed of each worker], ...)")
		head, rest, _ := strings.Cut(line, "[")
		list, _, closed := strings.Cut(rest, "]")
		fields := strings.Split(head, ",")
		if !closed || len(fields) != 6 {
			return bad
		}
		p := Measurement{Model: strings.Trim(fields[0], `('" `)}
		if _, err := fmt.Sscan(fields[3]+" "+fields[4], &p.PS, &p.Workers); err != nil || p.PS < 0 || p.Workers < 1 || max(p.PS, p.Workers) > MaxTasks {
			return bad
		}
		for s := range strings.SplitSeq(list, ",") {
			speed, ok := table.Finite(strings.TrimSpace(s))
			if !ok {
				return bad
			}
			p.Speed += speed
		}
		points = append(points, p)
		return nil
	})
	return points, err
}
