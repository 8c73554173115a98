package job

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// SpeedOptions settle what a file of speeds may leave open.
type SpeedOptions struct {
	// GPUType names the GPU whose speeds are taken from Gavel's file. The default is v100.
	GPUType string

	// Decimal is the decimal mark of a file whose numbers leave the mark ambiguous.
	Decimal DecimalMark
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
//   - a speed CSV, with the columns model, ps, workers and speed;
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
	points, err := ReadMeasurements(path, o)
	if err != nil {
		return nil, 0, err
	}
	models = Catalog{}
	for _, group := range ByModel(points) {
		name := group[0].Model
		clean, leftOut := Clean(group)
		failed += leftOut
		if len(clean) == 0 {
			continue
		}
		t, err := NewTable(clean)
		if err != nil {
			return nil, 0, fmt.Errorf("%s, model %s: %w", path, name, err)
		}
		models.add(measuredModel(name, t))
	}
	if len(models) == 0 {
		return nil, 0, fmt.Errorf("%s: no speed above 0 was found", path)
	}
	return models, failed, nil
}

// ReadMeasurements reads the rows of any source that [ReadSpeeds] takes, except
// Pollux's profiles, whose speeds depend on placement.
func ReadMeasurements(path string, o SpeedOptions) ([]Measurement, error) {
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
	)
	var points []Measurement
	for rows.Next() {
		p := Measurement{
			Model:   rows.Name(model),
			PS:      rows.Count(ps),
			Workers: rows.Count(workers),
			Speed:   rows.Number(speed),
		}
		if p.Model == "" {
			rows.Reject(model, "name the model")
		} else if p.Workers == 0 {
			rows.Reject(workers, "a measurement needs at least one worker")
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

var errDL2Line = errors.New("write (model, mode, batch size, PS, workers, [speed of each worker], ...)")

// readDL2Speeds reads a file with a measurement on each line.
func readDL2Speeds(path string) ([]Measurement, error) {
	var points []Measurement
	err := table.EachLine(path, func(line string, _ bool) error {
		p, ok := parseDL2Line(line)
		if !ok {
			return errDL2Line
		}
		points = append(points, p)
		return nil
	})
	return points, err
}

// parseDL2Line parses a Python tuple of the model, mode, batch size, PS and workers,
// followed by a list of each worker's speed. The job's speed is the sum of that list.
func parseDL2Line(line string) (p Measurement, ok bool) {
	// These are the positions of the fields. The comma before the list makes an empty last field.
	const (
		modelField   = 0
		psField      = 3
		workersField = 4
		numFields    = 6
	)
	head, rest, _ := strings.Cut(line, "[")
	list, _, closed := strings.Cut(rest, "]")
	fields := strings.Split(head, ",")
	if !closed || len(fields) != numFields {
		return Measurement{}, false
	}
	p.Model = strings.Trim(fields[modelField], `('" `)
	_, err := fmt.Sscan(fields[psField]+" "+fields[workersField], &p.PS, &p.Workers)
	if err != nil || p.PS < 0 || p.Workers < 1 || max(p.PS, p.Workers) > MaxTasks {
		return Measurement{}, false
	}
	for text := range strings.SplitSeq(list, ",") {
		speed, ok := table.Finite(strings.TrimSpace(text))
		if !ok {
			return Measurement{}, false
		}
		p.Speed += speed
	}
	return p, true
}
