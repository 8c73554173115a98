package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"gonum.org/v1/gonum/stat"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/access"
	"github.com/allot-sched/allot/serve/api"
	"github.com/allot-sched/allot/serve/simulated"
)

// runSimulated schedules a simulated cluster until its jobs have finished or the context ends.
func (f *flags) runSimulated(ctx context.Context) error {
	policy, err := f.openPolicy()
	if err != nil {
		return err
	}
	episode, err := simulated.EpisodeOf(policy)
	if err != nil {
		return err
	}
	// The simulator gets a policy of its own, since the service closes its policy and may replace it.
	forSimulator, err := f.policy.Open()
	if err != nil {
		return err
	}
	defer forSimulator.Close()
	dir, err := f.simulationFolder()
	if err != nil {
		return err
	}
	cluster := simulated.New(episode, float64(time.Now().Unix()), f.apply)
	d, err := f.newDaemon(serve.Options{Cluster: cluster, Policy: policy, Dir: dir, Now: cluster.Now})
	if err != nil {
		return err
	}
	client, stop, err := d.privateClient()
	if err != nil {
		return err
	}
	defer stop()

	d.say(fmt.Sprintf("Simulating %d jobs on %d GPUs.", len(episode.Jobs), episode.Config.Capacity().GPUs))
	var jcts []float64
	err = d.serveDuring(ctx, func(ctx context.Context) (err error) {
		jcts, err = cluster.Play(ctx, simulated.Player{Step: d.Step, Client: client, Speed: f.fast})
		return err
	})
	if errors.Is(err, context.Canceled) {
		fmt.Printf("Stopped after %d of %d jobs. The files are in %s.\n", len(jcts), len(episode.Jobs), dir)
		return nil
	}
	if err != nil {
		return err
	}
	return f.summarise(episode, forSimulator, jcts, dir)
}

// simulationFolder returns the folder for a simulation's files. It must not hold those of a real cluster.
func (f *flags) simulationFolder() (string, error) {
	dir := cmp.Or(f.state, output.Fresh(filepath.Join("runs", "simulated")))
	for _, name := range []string{serve.StateFile, serve.SpeedsFile, serve.FinishedFolder} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return "", fmt.Errorf("--state: %s already has %s, and a simulation needs a folder of its own", dir, name)
		}
	}
	return dir, nil
}

// privateClient returns the client through which the simulated trainers report. It reaches a server of
// its own within the process, since trainers in fast time have no tokens and report faster than a job may.
func (d *daemon) privateClient() (client api.SchedulerClient, stop func(), err error) {
	const bufferBytes = 64 << 10
	listener := bufconn.Listen(bufferBytes)
	dial := func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }
	connection, err := grpc.NewClient("passthrough:///simulated", grpc.WithNoProxy(),
		grpc.WithContextDialer(dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, nil, err
	}
	server := d.receiver.Server(&access.Guard{}, 0)
	go server.Serve(listener) //nolint:errcheck // A listener in memory cannot fail.
	return api.NewSchedulerClient(connection), func() {
		connection.Close()
		server.Stop()
	}, nil
}

// summarise prints the mean JCT of a simulated cluster, beside that which the simulator gives the same jobs.
func (f *flags) summarise(episode *simulated.Episode, policy *serve.Policy, jcts []float64, dir string) error {
	expected, err := episode.SimulatorJCT(policy.Policy)
	if err != nil {
		return err
	}
	how := "under allotd"
	if !f.apply {
		how = "at their requests, since this was a dry run"
	}
	fmt.Printf("All %d jobs finished %s, with a mean JCT of %.0f s. The simulator gives the policy %.0f s.\n",
		len(jcts), how, stat.Mean(jcts, nil), expected)
	fmt.Printf("The finished jobs and their speeds are in %s.\n", dir)
	return nil
}
