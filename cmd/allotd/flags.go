package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/access"
	"github.com/allot-sched/allot/serve/kubernetes"
)

var (
	// schedulingKeys are the settings of a scenario that matter on any cluster.
	schedulingKeys = []string{
		"speeds", "gpu-type", "gpu-speed", "constant", "slot", "restart", "model-restart", "hold", "lengths",
		"max-wait", "restarts-per-day", "quota", "rigid", "pinned", "interactive", "objective", "weight",
		"gpu-price", "batch", "estimates", "report-noise", "curves",
	}

	// simulationKeys are the settings that describe a simulated cluster and its jobs.
	simulationKeys = []string{
		"nodes", "gpus-per-node", "cpus-per-node", "pool", "trace", "jobs", "gap", "typical", "models", "load",
		"elastic-range", "elastic-share", "workload-seed",
	}

	// kubernetesKeys are the flags that only a real cluster has.
	kubernetesKeys = []string{
		"kubeconfig", "lease", "lease-duration", "settle", "gpu-resource", "gpu-label", "tolerate",
	}
)

type flags struct {
	simulate bool
	fast     float64

	kubeconfig    string
	kubernetes    kubernetes.Options
	lease         string
	leaseDuration time.Duration

	apply       bool
	policy      serve.PolicySource
	state       string
	jobsPerFile int

	grpc, http string
	access     access.Options
	reportRate float64
}

func (f *flags) bind(c *cobra.Command) {
	set := c.Flags()
	set.BoolVar(&f.simulate, "simulate", false, "schedule a simulated cluster, until its jobs have finished")
	set.Float64Var(&f.fast, "fast", 2000, "with --simulate, the simulated `SECONDS` in a second; 0 for no limit")
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the cluster's `FILE` (default kubectl's, or the pod's own cluster)")
	set.BoolVar(&f.apply, "apply", false, "change the jobs; without it, only say what would be done")
	set.StringVar(&f.policy.Name, "policy", experiments.Builtin,
		"a `RUN`'s folder, which is read again when it changes; builtin; a heuristic's name; or exec:COMMAND")
	set.DurationVar(&f.policy.Timeout, "exec-timeout", experiments.ExecTimeout,
		"how long a scheduler in another process may take over one answer")
	set.StringVar(&f.state, "state", "",
		"the `DIR` for estimates, finished jobs and speeds (default "+liveFolder+
			"; with --simulate, a new one in runs/)")
	set.IntVar(&f.jobsPerFile, "jobs-per-file", 100, "finished jobs in each trace that is written to --state")

	set.StringVar(&f.grpc, "grpc", "127.0.0.1:6889", "the `ADDR` at which jobs report")
	set.StringVar(&f.http, "http", "127.0.0.1:6890", "the `ADDR` of the page, /healthz and /metrics")
	set.StringVar(&f.access.TLSCert, "tls-cert", "", "the PEM `FILE` of the certificate for --grpc and --http")
	set.StringVar(&f.access.TLSKey, "tls-key", "", "the PEM `FILE` of the certificate's private key")
	set.StringVar(&f.access.TokenKey, "token-key", "", "demand tokens, made with the key in this `FILE`")
	set.BoolVar(&f.access.Plaintext, "plaintext", false,
		"allow addresses beyond loopback without TLS or tokens, as TGS's trainers need")
	set.Float64Var(&f.reportRate, "report-rate", 20, "the `CALLS` that each job may make a second")

	set.StringVar(&f.lease, "lease", "allotd", "with --apply, the `[NAMESPACE/]NAME` by which copies elect a leader")
	set.DurationVar(&f.leaseDuration, "lease-duration", 15*time.Second, "how long to wait for a silent leader")
	set.DurationVar(&f.kubernetes.SettleTime, "settle", kubernetes.DefaultSettleTime,
		"how long a job that has lost pods gets no new ones, so that its operator can catch up")
	set.StringVar(&f.kubernetes.GPUResource, "gpu-resource", kubernetes.DefaultGPUResource,
		"the `RESOURCE` that counts GPUs")
	set.StringVar(&f.kubernetes.GPULabel, "gpu-label", kube.DefaultGPULabel, "the nodes' `LABEL` for their type of GPU")
	set.StringArrayVar(&f.kubernetes.Tolerated, "tolerate", nil,
		"the `KEY` of a taint that the jobs tolerate; nodes with other taints get no jobs")

	set.StringVar(&f.policy.Selection.Name, "scenario", "", strings.Join(experiments.Builtins, ", ")+
		" or a YAML `FILE`; the flags below override its settings (default the run's, or allreduce)")
	cli.BindSettings(c, &f.policy.Selection.Overrides, &experiments.Scenario{},
		slices.Concat(schedulingKeys, simulationKeys)...)
	set.Lookup("estimates").Usage = "oracle|online: whether speeds stay as on file, or are learned (default online)"
}

// check refuses flags that are out of range, or that would have no effect.
func (f *flags) check(c *cobra.Command) error {
	given := c.Flags().Changed
	if f.simulate {
		if i := slices.IndexFunc(kubernetesKeys, given); i >= 0 {
			return fmt.Errorf("--%s is for a real cluster, so it does not go with --simulate", kubernetesKeys[i])
		}
		f.apply = f.apply || !given("apply") // A simulated cluster can come to no harm.
	} else {
		keys := append([]string{"fast"}, simulationKeys...)
		if i := slices.IndexFunc(keys, given); i >= 0 {
			return fmt.Errorf("--%s describes a simulated cluster, so it needs --simulate", keys[i])
		}
	}
	if f.leaseDuration < 2*time.Second || f.leaseDuration%time.Second != 0 {
		return fmt.Errorf("--lease-duration is %v; it must be whole seconds, and at least 2s", f.leaseDuration)
	}
	return errors.Join(
		fault.OutOfRange("fast", f.fast, 0, 1e9),
		fault.OutOfRange("settle", job.Seconds(f.kubernetes.SettleTime.Seconds()), 0, 60),
		fault.OutOfRange("jobs-per-file", f.jobsPerFile, 1, 1_000_000),
		fault.OutOfRange("report-rate", f.reportRate, 0.001, 1e6),
	)
}

// openPolicy returns the policy that the flags name, unless it would ignore one of them.
func (f *flags) openPolicy() (*serve.Policy, error) {
	p, err := f.policy.Open()
	if err != nil {
		return nil, err
	}
	return p, cli.CheckEffects(f.policy.Selection.Overrides, p.Entrant, p.Scenario)
}
