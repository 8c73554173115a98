package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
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
	Change  stats.Optional `csv:"change"`
	Low     stats.Optional `csv:"change_low"`
	High    stats.Optional `csv:"change_high"`
	Verdict string         `csv:"verdict"`

	Folder string `csv:"folder"` // with the cell's own CSV files
}

// A Runner runs sweeps in a folder. Cells and trained policies are kept there
// under a hash of all their inputs and the build of Allot, so nothing that is finished runs again, and
// nothing stale is used.
type Runner struct {
	Dir      string
	Hardware agent.Hardware
	Say      func(string)

	build string // Tests set this to act as another build.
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

// A sweep's results are a table with the rows of all cells, and a plot of them.
const (
	CSVFile  = "sweep.csv"
	PlotFile = "sweep.svg"
)

func (r Runner) results() *output.Batch {
	return &output.Batch{Dir: r.Dir, Names: []string{CSVFile, PlotFile}, Force: true}
}

// Check reports a file that [Runner.Save] would have to replace, and that Allot did not write.
func (r Runner) Check() error { return r.results().Check() }

// Save writes the rows, and the plot that a function draws of them. It replaces an
// earlier table only if it has every cell of that one, from whatever build, or is forced to.
func (r Runner) Save(rows []Row, plot func(io.Writer, []Row) error, force bool) error {
	if err := r.Check(); err != nil {
		return err
	}
	path := filepath.Join(r.Dir, CSVFile)
	earlier, err := table.ReadBack[Row](path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	cells := map[string]bool{}
	for _, row := range rows {
		cells[withoutBuild(row.Folder)] = true
	}
	if !force && slices.ContainsFunc(earlier, func(old Row) bool { return !cells[withoutBuild(old.Folder)] }) {
		return fmt.Errorf("%s %w, with cells that this sweep lacks; set `force` to replace it "+
			"(the new cells are kept and will not run again)", path, fault.ErrExists)
	}
	return r.results().Save(map[string]output.Content{
		CSVFile:  output.CSV(rows),
		PlotFile: func(w io.Writer) error { return plot(w, rows) },
	})
}

// folder returns the name under which this build keeps what follows from some inputs.
func (r Runner) folder(inputs string) string { return inputs + "-" + cmp.Or(r.build, build.ID()) }

func withoutBuild(folder string) string {
	inputs, _, _ := strings.Cut(folder, "-")
	return inputs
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
	candidates, keys, err := r.candidates(ctx, p, c, w)
	if err != nil {
		return nil, "", err
	}
	if !reflect.DeepEqual(c.Test, c.Train) {
		if w, err = c.Test.Load(); err != nil {
			return nil, "", err
		}
	}
	folder := filepath.Join("cells", r.folder(hash(p.Against, w.Scenario.Base, w.Fingerprint(), keys)))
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
			versus = experiments.Comparison{Change: stats.None, Low: stats.None, High: stats.None}
		}
		rows = append(rows, Row{Policy: row.Name, Measures: row.Summary, Change: versus.Change, Low: versus.Low, High: versus.High, Verdict: versus.Verdict, Folder: filepath.ToSlash(folder)})
	}
	if len(p.Seeds) > 0 {
		rows[0].Policy = Learned
	}
	if err := ev.WriteCSV(filepath.Dir(done)); err != nil {
		return nil, "", err
	}
	return rows, ev.Verdict(), output.Write(done, output.CSV(rows))
}

// candidates returns the policies of a cell, and a key of the inputs of each.
func (r Runner) candidates(
	ctx context.Context, p *Plan, c Cell, training *experiments.Workload,
) (all []experiments.Entrant, keys []string, err error) {
	problem, err := training.Problem()
	if err != nil {
		return nil, nil, err
	}
	for _, c.Options.Seed = range p.Seeds {
		key, err := trainingKey(problem, c.Options)
		if err != nil {
			return nil, nil, err
		}
		learned, err := r.train(ctx, problem, c.Options, key)
		if err != nil {
			return nil, nil, err
		}
		problem.Fitted = learned.Constants // Every seed would fit the heuristics alike.
		all = append(all, experiments.Learned(fmt.Sprintf("seed-%d", c.Options.Seed), learned))
		keys = append(keys, key)
	}
	for _, name := range p.Policies {
		e, err := experiments.OpenEntrant(name, c.Test.Base, experiments.ExecTimeout)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, e)
		keys = append(keys, hash(e.Name, filesIn(e.Name), policyKey(e.Learned)))
	}
	return all, keys, nil
}

// policyKey returns a key of a stored policy, which may be nil.
func policyKey(p *agent.Policy) string {
	if p == nil {
		return ""
	}
	return hash(p.Weights, p.GPUPrice, p.NoPrior, p.Inputs, p.Constants)
}

func trainingKey(problem *agent.Problem, o agent.Options) (string, error) {
	var start *agent.Policy
	var err error
	if o.Init != "" {
		start, err = agent.LoadPolicy(o.Init)
	}
	return hash(problem.Fingerprints(), o.Learning, o.Budget, policyKey(start)), err
}

func (r Runner) train(ctx context.Context, problem *agent.Problem, o agent.Options, key string) (*agent.Policy, error) {
	o.Dir = filepath.Join(r.Dir, "runs", r.folder(key))
	o.Resume = true
	o.Hardware = cmp.Or(r.Hardware, o.Hardware)
	done := filepath.Join(o.Dir, "finished")
	if _, err := os.Stat(done); err == nil {
		return agent.LoadPolicy(o.Dir)
	}
	learned, err := agent.Train(ctx, problem, o)
	if err != nil {
		return nil, err
	}
	return learned, output.Write(done, output.Bytes(nil))
}
