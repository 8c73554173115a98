package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
)

// Learned is the name of the trained policy's row: the mean, if there are several seeds.
const Learned = "learned"

// A Row is one policy in one cell: a row of sweep.csv.
type Row struct {
	Scenario string `csv:"scenario"`
	Setting  string `csv:"setting"`
	Value    string `csv:"value"`
	Policy   string `csv:"policy"`
	experiments.Measures

	// How the cell's subject did against this row.
	Change  experiments.Optional `csv:"change"`
	Low     experiments.Optional `csv:"change_low"`
	High    experiments.Optional `csv:"change_high"`
	Verdict string               `csv:"verdict"`

	Folder string `csv:"folder"` // with the cell's own CSV files
}

// A Runner runs sweeps in a folder. Cells and trained policies are kept there
// under a hash of all their inputs, so nothing that is finished runs again, and
// nothing stale is used.
type Runner struct {
	Dir      string
	Hardware agent.Hardware
	Say      func(string)
}

// Run returns the rows of all cells.
func (r Runner) Run(ctx context.Context, p *Plan) (all []Row, err error) {
	for i, c := range p.Cells {
		title := fmt.Sprintf("[%d/%d] %s", i+1, len(p.Cells), c.Scenario)
		if c.Setting != "" {
			title += fmt.Sprintf(", %s %s", c.Setting, c.Value)
		}
		rows, verdict, err := r.cell(ctx, p, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", title, err)
		}
		r.Say(title + ": " + verdict)
		for _, row := range rows {
			row.Scenario, row.Setting, row.Value = c.Scenario, c.Setting, c.Value
			all = append(all, row)
		}
	}
	return all, nil
}

// CSVFile has the rows of all cells.
const CSVFile = "sweep.csv"

// Save writes the rows. It replaces an earlier table only if it has every cell
// of that one, or is forced to.
func (r Runner) Save(rows []Row, force bool) error {
	path := filepath.Join(r.Dir, CSVFile)
	earlier, err := table.ReadBack[Row](path)
	lost := func(old Row) bool {
		return !slices.ContainsFunc(rows, func(row Row) bool { return row.Folder == old.Folder })
	}
	if !force && !errors.Is(err, fs.ErrNotExist) && (err != nil || slices.ContainsFunc(earlier, lost)) {
		return fmt.Errorf("%s %w, with cells that this sweep lacks; pass --force to replace it (the new cells are kept and will not run again)", path, output.ErrExists)
	}
	return output.WriteCSV(path, rows)
}

func hash(inputs ...any) string { return fmt.Sprintf("%016x", seed.Text(fmt.Sprintf("%+v", inputs))) }

// filesIn returns a key of the files that a command names, so that an edited
// scheduler is run again.
func filesIn(command string) (keys []uint64) {
	for word := range strings.FieldsSeq(strings.TrimPrefix(command, "exec:")) {
		if data, err := os.ReadFile(strings.Trim(word, `"'`)); err == nil {
			keys = append(keys, seed.Text(string(data)))
		}
	}
	return keys
}

func (r Runner) cell(ctx context.Context, p *Plan, c Cell) (rows []Row, verdict string, err error) {
	w, err := c.Train.Load()
	if err != nil {
		return nil, "", err
	}
	candidates, err := r.candidates(ctx, p, c, w)
	if err != nil {
		return nil, "", err
	}
	if !reflect.DeepEqual(c.Test, c.Train) {
		if w, err = c.Test.Load(); err != nil {
			return nil, "", err
		}
	}
	inputs := []any{p.Against, w.Scenario.Base, w.Fingerprint()}
	for _, e := range candidates {
		if inputs = append(inputs, e.Name, filesIn(e.Name)); e.Learned != nil {
			inputs = append(inputs, e.Learned.Weights)
		}
	}
	folder := filepath.Join("cells", hash(inputs...))
	done := filepath.Join(r.Dir, folder, "cell.csv")
	if rows, err := table.ReadBack[Row](done); !errors.Is(err, fs.ErrNotExist) {
		return rows, "finished earlier.", err
	}
	ev, err := w.Compare(ctx, candidates, p.Against, experiments.Options{Threads: r.Hardware.Threads, NoCurves: true})
	if err != nil {
		return nil, "", err
	}
	for _, row := range ev.Rows {
		versus, compared := ev.Comparison(ev.Subject(), row)
		if !compared {
			versus = experiments.Comparison{Change: table.None, Low: table.None, High: table.None}
		}
		rows = append(rows, Row{Policy: row.Name, Measures: row.Summary, Change: versus.Change, Low: versus.Low, High: versus.High, Verdict: versus.Verdict, Folder: filepath.ToSlash(folder)})
	}
	if len(p.Seeds) > 0 {
		rows[0].Policy = Learned
	}
	if err = os.MkdirAll(filepath.Dir(done), 0o777); err == nil {
		err = ev.WriteCSV(filepath.Dir(done))
	}
	if err == nil {
		err = output.WriteCSV(done, rows)
	}
	return rows, ev.Verdict(), err
}

func (r Runner) candidates(ctx context.Context, p *Plan, c Cell, training *experiments.Workload) (all []experiments.Entrant, err error) {
	problem, err := training.Problem()
	if err != nil {
		return nil, err
	}
	for _, c.Options.Seed = range p.Seeds {
		learned, err := r.train(ctx, problem, c.Options)
		if err != nil {
			return nil, err
		}
		// Every seed would fit the heuristics alike.
		problem.Fitted = learned.Constants
		all = append(all, experiments.Learned(fmt.Sprintf("seed-%d", c.Options.Seed), learned))
	}
	for _, name := range p.Policies {
		e, err := experiments.OpenEntrant(name, c.Test.Base, experiments.ExecTimeout)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

func (r Runner) train(ctx context.Context, problem *agent.Problem, o agent.Options) (*agent.Policy, error) {
	start := ""
	if o.Init != "" {
		init, err := agent.LoadPolicy(o.Init)
		if err != nil {
			return nil, err
		}
		start = hash(init.Weights)
	}
	o.Dir, o.Resume = filepath.Join(r.Dir, "runs", hash(problem.Fingerprints(), o.Learning, o.Budget, start)), true
	if r.Hardware != (agent.Hardware{}) {
		o.Hardware = r.Hardware
	}
	done := filepath.Join(o.Dir, "finished")
	if _, err := os.Stat(done); err == nil {
		return agent.LoadPolicy(o.Dir)
	}
	learned, err := agent.Train(ctx, problem, o)
	if err != nil {
		return nil, err
	}
	return learned, output.WriteBytes(done, nil)
}
