package sweep

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

// These are the files of a sweep's results.
const (
	CSVFile    = "sweep.csv"  // This has the rows of all cells.
	PooledFile = "pooled.csv" // This is written only if there are several scenarios or origins.

	MarkdownFile = "sweep.md"
	LaTeXFile    = "sweep.tex"

	// The first plot is of scores relative to the subject's, and the second of the scores themselves.
	PlotFile        = "sweep.svg"
	PlotPDFFile     = "sweep.pdf"
	AbsoluteFile    = "sweep-absolute.svg"
	AbsolutePDFFile = "sweep-absolute.pdf"
)

var resultNames = []string{
	CSVFile, PooledFile, MarkdownFile, LaTeXFile, PlotFile, PlotPDFFile, AbsoluteFile, AbsolutePDFFile,
}

const (
	// Learned names the row of a cell's trained policy, which is the mean if there are several seeds.
	Learned = "learned"

	// SeedPrefix begins the name of the row of each of several seeds.
	SeedPrefix = "seed-"
)

// A Row is one policy in one cell. It is a row of sweep.csv.
type Row struct {
	Scenario string `csv:"scenario"`
	Setting  string `csv:"setting"`
	Value    string `csv:"value"`
	Policy   string `csv:"policy"`
	experiments.Measures

	// These fields tell how the cell's subject did against this row, as in an [experiments.Comparison].
	Change  stats.Optional      `csv:"change"`
	Low     stats.Optional      `csv:"change_low"`
	High    stats.Optional      `csv:"change_high"`
	Verdict experiments.Verdict `csv:"verdict"`

	// Folder holds the cell's own CSV files. Its path starts from the sweep's folder.
	Folder string `csv:"folder"`

	// Origin is the cell's rolling origin, as in 2/3, or is empty.
	Origin string `csv:"origin"`

	// Log numbers the distinct logs of the sweep from 1. Cells that play the same jobs share a number.
	Log int `csv:"log"`

	Role experiments.Role `csv:"role"`

	// SeedOf, in the row of a seed, names the row of the mean over seeds.
	SeedOf string `csv:"seed_of"`

	// Objective names the score in words. ScoreUnit is s if the score is a time, and is otherwise empty.
	Objective string `csv:"objective"`
	ScoreUnit string `csv:"score_unit"`
}

// timeObjectives lists the objectives whose scores are in seconds.
var timeObjectives = []env.ObjectiveName{env.JCT, env.P99, env.MinMakespan, env.Weighted}

// RowsOf returns the rows of the evaluation whose files are in a folder. They do not name their cell yet.
func RowsOf(ev *experiments.Evaluation, folder string) []Row {
	unit := ""
	if slices.Contains(timeObjectives, ev.Scenario.Measure) {
		unit = "s"
	}
	var rows []Row
	for _, row := range ev.Rows {
		seedOf := ""
		if mean := ev.MeanOf(row); mean != nil {
			seedOf = mean.Name
		}
		c, compared := ev.Comparison(ev.Subject(), row)
		if !compared {
			c = experiments.Comparison{Change: stats.None, Low: stats.None, High: stats.None}
		}
		rows = append(rows, Row{
			Policy:    row.Name,
			Measures:  row.Summary,
			Change:    c.Change,
			Low:       c.Low,
			High:      c.High,
			Verdict:   c.Verdict,
			Folder:    filepath.ToSlash(folder),
			Origin:    ev.Scenario.Origin.String(),
			Role:      ev.RoleOf(row),
			SeedOf:    seedOf,
			Objective: ev.Scenario.Objective().String(),
			ScoreUnit: unit,
		})
	}
	return rows
}

func (r Runner) resultFiles() *output.Batch {
	return &output.Batch{Dir: r.Dir, Names: resultNames, Force: true}
}

// Check reports a file that [Runner.Save] would have to replace, and that Allot did not write.
func (r Runner) Check() error {
	return r.resultFiles().Check()
}

// Save writes the rows, their tables, their pooled verdicts, and some plots, which are given by the names
// of their files. Unless it is forced to, it replaces an earlier table only if the rows have every cell
// of that table, from whatever build.
func (r Runner) Save(rows []Row, plots map[string]func(io.Writer) error, force bool) error {
	if err := r.Check(); err != nil {
		return err
	}
	path := filepath.Join(r.Dir, CSVFile)
	earlier, err := table.ReadBack[Row](path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !force && !hasEveryCell(rows, earlier) {
		return fmt.Errorf("%s %w, with cells that this sweep lacks; set `force` to replace it "+
			"(the new cells are kept and will not run again)", path, fault.ErrExists)
	}
	files := map[string]output.Content{
		CSVFile:      output.CSV(rows),
		MarkdownFile: func(w io.Writer) error { return WriteMarkdown(w, rows) },
		LaTeXFile:    func(w io.Writer) error { return WriteLaTeX(w, rows) },
	}
	maps.Copy(files, plots)
	if pools := Pools(rows); len(pools) > 0 {
		files[PooledFile] = output.CSV(PooledRows(pools))
	}
	return r.resultFiles().Save(files)
}

// hasEveryCell reports whether every cell of the earlier rows is also a cell of the new rows.
func hasEveryCell(rows, earlier []Row) bool {
	cells := map[string]bool{}
	for _, row := range rows {
		cells[keyIn(row.Folder)] = true
	}
	for _, row := range earlier {
		if !cells[keyIn(row.Folder)] {
			return false
		}
	}
	return true
}
