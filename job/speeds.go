package job

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// SpeedOptions settle what a file of speeds may leave open.
type SpeedOptions struct {
	// GPUType names the GPU whose speeds serve where no type is named. For Gavel's file the default is v100.
	GPUType string

	// Decimal is the decimal mark of a file whose numbers leave the mark ambiguous.
	Decimal DecimalMark

	// Gradients keeps what [AdaptiveBatch] needs of Pollux's profiles.
	Gradients bool
}

// A DecimalMark is the character between the whole part of a number and its fraction.
// The zero value leaves a file to show its own mark.
type DecimalMark string

// The values of [DecimalMark].
const (
	DecimalPoint DecimalMark = "point"
	DecimalComma DecimalMark = "comma"
)

// Choices lists the values that the setting may have.
func (DecimalMark) Choices() []string { return []string{string(DecimalPoint), string(DecimalComma)} }

// Check returns a [*fault.SettingError] if an option has a value that it cannot have.
func (o SpeedOptions) Check() error {
	switch o.Decimal {
	case "", DecimalPoint, DecimalComma:
		return nil
	}
	return fault.InSetting("decimal", "it must be %s or %s", DecimalPoint, DecimalComma)
}

func (o SpeedOptions) locale() table.Locale {
	return table.Locale{Decimal: table.DecimalMark(o.Decimal)}
}

// ReadSpeeds reads measured speeds and returns their models, with the number of
// failed measurements that it left out. The path is one of:
//
//   - a speed CSV, with the columns model, ps, workers and speed, and perhaps gpu and batch_size;
//   - DL2's config_speed.txt;
//   - Gavel's JSON;
//   - ElasticFlow's table of a network's throughputs;
//   - a folder of such tables or of speed CSVs;
//   - a folder of Pollux's profiles.
func ReadSpeeds(path string, o SpeedOptions) (models Catalog, failed int, err error) {
	if folders := polluxFolders(path); len(folders) > 0 {
		models, err = readPollux(folders, o.locale())
		return models, 0, err
	}
	points, err := readAllMeasurements(path, o)
	if err != nil {
		return nil, 0, err
	}
	models = Catalog{}
	for _, group := range ByModel(points) {
		leftOut, err := models.addMeasured(group)
		if err != nil {
			return nil, 0, fmt.Errorf("%s, model %s: %w", path, group[0].Model, err)
		}
		failed += leftOut
	}
	if len(models) == 0 {
		return nil, 0, fmt.Errorf("%s: no speed above 0 was found", path)
	}
	return models, failed, nil
}

// ReadAllSpeeds is like [ReadSpeeds] for several paths, among which may be Sia's profiles. Where two paths
// have speeds of one model on one type of GPU, those of the later path count.
func ReadAllSpeeds(paths []string, o SpeedOptions) (models Catalog, failed int, err error) {
	models, paths, err = readNetworks(paths, o)
	if err != nil {
		return nil, 0, err
	}
	for _, path := range paths {
		more, leftOut, err := ReadSpeeds(path, o)
		if err != nil {
			return nil, 0, err
		}
		maps.Copy(models, more)
		failed += leftOut
	}
	if o.GPUType != "" {
		err = models.ChooseGPUType(o.GPUType)
	}
	return models, failed, err
}

// ReadMeasurements reads the rows of any source that [ReadSpeeds] takes, except
// Pollux's profiles, whose speeds depend on placement. The rows are those of one type of GPU.
func ReadMeasurements(path string, o SpeedOptions) ([]Measurement, error) {
	points, err := readAllMeasurements(path, o)
	if err != nil || len(points) == 0 {
		return nil, err
	}
	groups, types := byGPUType(points)
	if i := bestGPUName(types, o.GPUType); i >= 0 {
		return groups[types[i]], nil
	}
	if types[0] == "" || len(types) == 1 && o.GPUType == "" {
		return groups[types[0]], nil
	}
	return nil, fmt.Errorf("%s: set `gpu-type` to one of %s", path, strings.Join(types, ", "))
}

// readAllMeasurements reads the rows of a file, or of a folder's files, for every type of GPU.
func readAllMeasurements(path string, o SpeedOptions) ([]Measurement, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return readSpeedFile(path, o)
	}
	var points []Measurement
	for _, entry := range entries {
		if !isVisibleCSV(entry.Name()) {
			continue
		}
		more, err := readSpeedFile(filepath.Join(path, entry.Name()), o)
		if err != nil {
			return nil, err
		}
		points = append(points, more...)
	}
	if len(points) == 0 {
		return nil, fmt.Errorf("%s: the folder holds neither CSV files of speeds nor Pollux's profiles", path)
	}
	return points, nil
}

// isVisibleCSV reports whether a file's name ends in .csv or .csv.gz, and does not begin with a dot.
func isVisibleCSV(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	return filepath.Ext(name) == ".csv" && !strings.HasPrefix(name, ".")
}

var (
	speedLayout       = &table.Layout{Required: []string{"model", "workers|gpus", "speed"}}
	elasticFlowLayout = &table.Layout{Required: []string{"global_batch_size"}}
)

// readSpeedFile reads one file, whose first byte or header shows its format.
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
	rows, err := table.NewReader(path, text, o.locale(), speedLayout, elasticFlowLayout)
	if err != nil {
		return nil, err
	}
	if rows.Layout == elasticFlowLayout {
		network, _, _ := strings.Cut(filepath.Base(path), ".")
		return readElasticFlow(rows, network)
	}
	return readSpeedCSV(rows)
}

// readSpeedCSV reads a table with a row for each measurement.
func readSpeedCSV(rows *table.Reader) ([]Measurement, error) {
	var (
		model   = rows.Column("model")
		ps      = rows.NumberColumn("ps")
		workers = rows.NumberColumn("workers|gpus")
		speed   = rows.NumberColumn("speed")
		gpuType = rows.Column("gpu|gpu_type")
		batch   = rows.NumberColumn("batch_size")
	)
	var points []Measurement
	for rows.Next() {
		p := Measurement{
			Model:   rows.Name(model),
			PS:      rows.Count(ps),
			Workers: rows.Count(workers),
			Speed:   rows.Number(speed),
			GPUType: rows.Name(gpuType),
		}
		if p.Model == "" {
			rows.Reject(model, "name the model")
		} else if p.Workers == 0 {
			rows.Reject(workers, "a measurement needs at least one worker")
		} else if size := rows.Count(batch); size > 0 && !strings.Contains(p.Model, "/") {
			p.Model = BatchName(p.Model, size)
		}
		points = append(points, p)
	}
	return points, rows.Err()
}

// readElasticFlow reads a table with a row for each batch size and a column for each number of GPUs.
func readElasticFlow(rows *table.Reader, network string) ([]Measurement, error) {
	type speedColumn struct {
		column table.Column
		gpus   int
	}
	batch := rows.NumberColumn("global_batch_size")
	var speeds []speedColumn
	for i, name := range rows.Header().Names {
		if gpus, err := strconv.Atoi(name); err == nil && gpus > 0 {
			speeds = append(speeds, speedColumn{column: rows.Use(table.Column(i), true), gpus: gpus})
		}
	}
	var points []Measurement
	for rows.Next() {
		for _, speed := range speeds {
			if rows.Text(speed.column) == "" {
				continue
			}
			points = append(points, Measurement{
				Model:   BatchName(network, rows.Count(batch)),
				Workers: speed.gpus,
				Speed:   rows.Number(speed.column),
			})
		}
	}
	return points, rows.Err()
}
