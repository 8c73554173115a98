package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/explain"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// These are the files of a survey of bids.
const (
	bidsCSVFile = "bids.csv"
	bidsSVGFile = "bids.svg"
	bidsPDFFile = "bids.pdf"
)

type explainFlags struct {
	decideFlags // A snapshot is answered just as allot decide answers it.

	at       string
	episode  string
	jobs     []string
	json     bool
	features []string
	out      outputFlags

	shown map[string]bool // This has the ids of the jobs that --job has selected in some round.
}

func explainCommand() *cobra.Command {
	f := explainFlags{shown: map[string]bool{}}
	c := &cobra.Command{
		Use:   "explain --policy RUN [SNAPSHOT.json]",
		Short: "Show why each job got what it did, or plot how a policy bids",
		Long: `With a snapshot or with --at, print each job's allocation, why it got no more, its bid and its features.
With neither, play the test jobs, and plot how the policy's bids vary with its features.`,
		Example: `  allot explain --policy runs/mine cluster.json
  allot explain --policy runs/mine --at 2h --episode 3
  allot explain --policy runs/mine --out results/bids`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	flags := c.Flags()
	f.policies.bind(c)
	flags.StringVar(&f.at, "at", "", "explain the decision that stands at this `TIME` of an evaluation")
	flags.StringVar(&f.episode, "episode", "1", "the `NAME` or the number of the test episode for --at")
	flags.StringArrayVar(&f.jobs, "job", nil, "show only the job with this `ID`; repeat it for more")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON in place of the tables")
	flags.StringSliceVar(&f.features, "feature", explain.MainFeatures, "the `NAMES` of the features to plot")
	f.out.bind(c, "the plots' `DIR` (default a new one under results/)")
	flags.StringVar(&f.emit, "emit", "", "keep to each job's manifest, as allot decide --emit `KIND` does")
	f.scenario.bind(c)
	for _, ofPlots := range []string{"out", "feature"} {
		for _, ofRounds := range []string{"at", "job", "json"} {
			c.MarkFlagsMutuallyExclusive(ofPlots, ofRounds)
		}
	}
	c.PreRunE = func(_ *cobra.Command, args []string) error {
		return cmp.Or(
			refuseUnless(f.at != "", "--at", c, "episode"),
			refuseUnless(len(args) > 0, "a snapshot", c, "emit"),
			refuseUnless(len(args) == 0, "plots of the test jobs", c, "feature"),
		)
	}
	return c
}

func (f *explainFlags) run(ctx context.Context, args []string) error {
	e, s, err := f.policies.openOne(&f.scenario)
	if err != nil {
		return err
	}
	switch {
	case len(args) > 0 && (f.at != "" || f.out.path != ""):
		return errors.New("a snapshot is explained by itself; leave out --at and --out")
	case len(args) > 0:
		return f.withSnapshots(e, s, args[0], func(d *decide.Decider, source string, snapshots io.Reader) error {
			return f.explainSnapshots(e, d, source, snapshots)
		})
	case f.at == "" && (f.json || len(f.jobs) > 0):
		return errors.New("--job and --json are for one decision; name a snapshot, or a time with --at")
	}
	w, err := s.Load()
	if err != nil {
		return err
	}
	showing, err := w.Show(ctx, e)
	if err != nil {
		return err
	}
	if f.at != "" {
		return f.explainMoment(ctx, showing)
	}
	return f.plotBids(ctx, showing)
}

// explainSnapshots explains each snapshot of a stream. The decider has the entrant's policy.
func (f *explainFlags) explainSnapshots(
	e experiments.Entrant, decider *decide.Decider, source string, snapshots io.Reader,
) error {
	count := 0
	for snapshot, err := range decide.Snapshots(snapshots) {
		count++
		var round *explain.Round
		if err == nil {
			round, err = explain.Snapshot(*decider, e, snapshot)
		}
		if err != nil {
			return fmt.Errorf("%s, snapshot %d: %w", source, count, err)
		}
		if err := f.print(round); err != nil {
			return err
		}
	}
	if count == 0 {
		return fmt.Errorf("%s: there is no snapshot", source)
	}
	return f.checkJobsShown()
}

func (f *explainFlags) explainMoment(ctx context.Context, showing *experiments.Showing) error {
	var at job.Seconds
	if err := at.UnmarshalText([]byte(f.at)); err != nil {
		return fmt.Errorf("--at: %w", err)
	}
	episode, err := findEpisode(showing.Test, f.episode)
	if err != nil {
		return err
	}
	round, err := explain.Moment(ctx, showing, episode, float64(at))
	if err != nil {
		return err
	}
	if err := f.print(round); err != nil {
		return err
	}
	return f.checkJobsShown()
}

// findEpisode returns the index of the episode with a name, or else with a number that counts from 1.
func findEpisode(episodes []traces.Episode, text string) (int, error) {
	if i := slices.IndexFunc(episodes, func(e traces.Episode) bool { return e.Name == text }); i >= 0 {
		return i, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > len(episodes) {
		return 0, fmt.Errorf("--episode %s: name a test episode, such as %s, or give a number from 1 to %d",
			text, episodes[0].Name, len(episodes))
	}
	return number - 1, nil
}

// print prints the explanation of a round, for the jobs that the flags select.
func (f *explainFlags) print(round *explain.Round) error {
	overview := round.Overview()
	if len(f.jobs) > 0 {
		round.Jobs = slices.DeleteFunc(round.Jobs, func(j explain.Job) bool { return !slices.Contains(f.jobs, j.ID) })
		if len(round.Jobs) == 0 {
			return nil
		}
		for _, j := range round.Jobs {
			f.shown[j.ID] = true
		}
	}
	if f.json {
		return json.NewEncoder(stdout).Encode(round)
	}
	say(overview)
	for _, cells := range round.Tables() {
		say("")
		printTable(cells)
	}
	say("")
	return nil
}

// checkJobsShown returns an error if some job that the flags select was in no round.
func (f *explainFlags) checkJobsShown() error {
	missing := slices.DeleteFunc(slices.Clone(f.jobs), func(id string) bool { return f.shown[id] })
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("--job %s: no such job is in the cluster then", strings.Join(missing, ", "))
}

func (f *explainFlags) plotBids(ctx context.Context, showing *experiments.Showing) error {
	s := showing.Scenario
	names := []string{bidsCSVFile, bidsSVGFile, bidsPDFFile}
	files, release, err := f.out.claim("results/"+s.Base+"-bids", f.scenario.Inputs(s), names)
	if err != nil {
		return err
	}
	defer release()

	bins, err := explain.Survey(ctx, showing, f.features)
	if errors.Is(err, explain.ErrNoBids) {
		return fmt.Errorf("%s makes no bids to plot; to see one of its decisions, name a snapshot or give --at",
			showing.Entrant().Name)
	}
	if err != nil {
		return err
	}
	figure := report.BidsFigure(bins)
	err = files.Save(map[string]output.Content{
		bidsCSVFile: output.CSV(bins),
		bidsSVGFile: figure.WriteSVG,
		bidsPDFFile: figure.WritePDF,
	})
	if err != nil {
		return err
	}
	say(fmt.Sprintf("Wrote %s, %s and %s.", filepath.Join(files.Dir, bidsSVGFile), bidsPDFFile, bidsCSVFile))
	return nil
}
