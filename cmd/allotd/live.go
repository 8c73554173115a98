package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/kubernetes"
)

// liveFolder is the default of --state.
const liveFolder = "allotd-state"

// Tests replace these, to play hours of jobs in seconds. A nil clock is the real one.
var (
	liveClock    func() float64
	stepInterval = time.Second
)

// runLive schedules a Kubernetes cluster until the context ends.
func (f *flags) runLive(ctx context.Context) error {
	klog.SetLogger(logr.Discard()) // The service says in its own words what client-go would log.
	policy, err := f.openPolicy()
	if err != nil {
		return err
	}
	cluster, err := f.connect()
	if err != nil {
		return err
	}
	d, err := f.newDaemon(serve.Options{
		Cluster: cluster, Policy: policy, Dir: cmp.Or(f.state, liveFolder), Now: liveClock,
	})
	if err != nil {
		return err
	}
	if !f.apply {
		d.say("This is a dry run. Give `apply` to let allotd change jobs.")
	}

	// The cluster outlives the service, so that the lease is given up only when the state has been saved.
	clusterCtx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	disconnected := make(chan error)
	go func() { disconnected <- cluster.Run(clusterCtx) }()
	err = d.serveDuring(ctx, func(ctx context.Context) error {
		const stepsPerSlot = 4 // Only a very short slot needs more than a step a second.
		slot := time.Duration(float64(policy.Config.Slot) * float64(time.Second))
		d.Run(ctx, min(stepInterval, slot/stepsPerSlot))
		return nil
	})
	disconnect()
	return errors.Join(err, <-disconnected)
}

// connect returns the cluster that the flags name.
func (f *flags) connect() (*kubernetes.Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; name one with --kubeconfig, or try --simulate")
	}
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	options := f.kubernetes
	if f.apply {
		namespace, _, err := loader.Namespace()
		if err != nil {
			return nil, fmt.Errorf("--kubeconfig: %w", err)
		}
		options.Lease, err = f.leaseIn(namespace)
		if err != nil {
			return nil, err
		}
	}
	return kubernetes.New(config, options)
}

// leaseIn returns the lease that the flags name. It is in the given namespace unless they name another.
func (f *flags) leaseIn(namespace string) (*kubernetes.Lease, error) {
	name := f.lease
	if before, after, ok := strings.Cut(name, "/"); ok {
		namespace, name = before, after
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("--lease cannot be %.60q; write NAME or NAMESPACE/NAME, in lower case", f.lease)
	}
	return &kubernetes.Lease{Namespace: namespace, Name: name, Duration: f.leaseDuration}, nil
}
