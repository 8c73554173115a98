package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/gym"
	"github.com/allot-sched/allot/settings"
)

func gymCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "gym",
		Short: "Serve the simulator to the Python package, which runs this command itself",
		Long:  "Standard input must be a socket, on which the protocol of package policy/gym is spoken.",
	}
	c.AddCommand(gymServeCommand(), gymEvalCommand())
	return c
}

// gymFlags are those that both commands of allot gym have.
type gymFlags struct {
	given []settings.Assignment
}

func (f *gymFlags) bind(c *cobra.Command) {
	cli.BindSettings(c, &f.given, &gym.Settings{})
}

// open returns the connection to the agent, and the settings that the flags give.
func (f *gymFlags) open() (conn *os.File, s gym.Settings, err error) {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&fs.ModeSocket == 0 {
		return nil, s, errors.New("this command is for the Python package allot, which gives it a socket; " +
			"see docs/python.md")
	}
	err = settings.Apply(f.given, &s)
	return os.Stdin, s, err
}

type gymServeFlags struct {
	gym      gymFlags
	scenario scenarioFlags
	server   gym.Server
}

func gymServeCommand() *cobra.Command {
	var f gymServeFlags
	c := &cobra.Command{
		Use:   "serve",
		Short: "Step environments over the training jobs",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	f.gym.bind(c)
	c.Flags().IntVar(&f.server.Envs, "envs", 1, "environments that step together")
	c.Flags().IntVar(&f.server.MaxSteps, "max-episode-steps", 0, "truncate each episode after `N` steps")
	c.Flags().IntVar(&f.server.Threads, "threads", 0, "threads to use (default all cores)")
	f.scenario.bind(c)
	return c
}

func (f *gymServeFlags) run(*cobra.Command, []string) error {
	conn, spaces, err := f.gym.open()
	if err != nil {
		return err
	}
	s, err := f.scenario.Open()
	if err != nil {
		return err
	}
	w, err := s.Load()
	if err != nil {
		return err
	}
	problem, err := w.Problem()
	if err != nil {
		return err
	}
	server := f.server
	server.Settings = spaces
	server.Config = problem.Config
	server.Train = problem.Parts
	server.Notes = w.Notes
	return server.Serve(conn)
}

type gymEvalFlags struct {
	gym  gymFlags
	eval evalFlags
	name string
}

// gymEvalCommand returns allot eval, with the agent as its first candidate.
func gymEvalCommand() *cobra.Command {
	var f gymEvalFlags
	c := f.eval.command()
	c.Use = "eval"
	c.Short = "Play an agent on the held-out jobs, as allot eval plays a policy"
	c.Example = ""
	c.Args = cobra.NoArgs
	c.RunE = interruptible(f.run)
	c.Flags().StringVar(&f.name, "name", "", "the name of the agent's row")
	f.gym.bind(c)
	return c
}

func (f *gymEvalFlags) run(ctx context.Context, _ []string) error {
	conn, spaces, err := f.gym.open()
	if err != nil {
		return err
	}
	if strings.TrimSpace(f.name) == "" {
		return errors.New("--name must not be blank")
	}
	if f.eval.origins != 1 {
		return errors.New("--origins would test the agent on jobs that it trained on; " +
			"train and test an agent for each --origin")
	}
	others, s, err := f.eval.scenario.OpenEntrants(f.eval.policies.names, f.eval.policies.timeout)
	if err != nil {
		return err
	}
	f.eval.out.path = f.eval.out.folder("results/" + s.Base)
	agent, err := gym.NewAgent(conn, spaces, s.GPUPrice, f.eval.out.path)
	if err != nil {
		return err
	}
	entrant := experiments.Entrant{Name: f.name, InTurn: true, New: func() policy.Policy { return agent }}

	// The evaluation ends if the agent's process has gone.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		agent.KeepAlive(ctx)
		cancel()
	}()
	return f.eval.runWith(ctx, slices.Insert(others, 0, entrant), s)
}
