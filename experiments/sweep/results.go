package sweep

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

// A sweep's results are a table with the rows of all cells, a plot of them and,
// if there are several scenarios or origins, a table of pooled verdicts.
const (
	CSVFile    = "sweep.csv"
	PlotFile   = "sweep.svg"
	PooledFile = "pooled.csv"
)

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
}

// RowsOf returns the rows of the evaluation whose files are in a folder. They do not name their cell yet.
func RowsOf(ev *experiments.Evaluation, folder string) []Row {
	var rows []Row
	for _, row := range ev.Rows {
		c, compared := ev.Comparison(ev.Subject(), row)
		if !compared {
			c = experiments.Comparison{Change: stats.None, Low: stats.None, High: stats.None}
		}
		rows = append(rows, Row{
			Policy:   row.Name,
			Measures: row.Summary,
			Change:   c.Change,
			Low:      c.Low,
			High:     c.High,
			Verdict:  c.Verdict,
			Folder:   filepath.ToSlash(folder),
			Origin:   ev.Scenario.Origin.String(),
			Role:     ev.RoleOf(row),
		})
	}
	return rows
}

func (r Runner) resultFiles() *output.Batch {
	return &output.Batch{Dir: r.Dir, Names: []string{CSVFile, PlotFile, PooledFile}, Force: true}
}

// Check reports a file that [Runner.Save] would have to replace, and that Allot did not write.
func (r Runner) Check() error {
	return r.resultFiles().Check()
}

// Save writes the rows, their pooled verdicts, and the plot that a function draws of them. Unless it is forced to,
// it replaces an earlier table only if the rows have every cell of that table, from whatever build.
func (r Runner) Save(rows []Row, plot func(io.Writer, []Row) error, force bool) error {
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
		CSVFile:  output.CSV(rows),
		PlotFile: func(w io.Writer) error { return plot(w, rows) },
	}
	if pools := Pools(rows); len(pools) > 0 {
		files[PooledFile] = output.CSV(PooledRows(pools))
	}
	return r.resultFiles().Save(files)
}

// hasEveryCell reports whether every cell of the earlier rows is also a cell of the new rows.
func hasEveryCell(rows, earlier []Row) bool {
	cells := map[string]bool{}
	for _, row := range rows {
		cells[withoutBuild(row.Folder)] = true
	}
	for _, row := range earlier {
		if !cells[withoutBuild(row.Folder)] {
			return false
		}
	}
	return true
}
