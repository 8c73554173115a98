package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/access"
	"github.com/allot-sched/allot/serve/rpc"
	"github.com/allot-sched/allot/serve/web"
)

// A daemon is a service with its servers and its folder.
type daemon struct {
	*serve.Service
	receiver *rpc.Receiver

	guard      *access.Guard
	grpc, http net.Listener
	reportRate float64
	folder     io.Closer
}

// newDaemon claims the addresses and the state's folder, and makes the service.
// It sets the options Apply, JobsPerFile and Say.
func (f *flags) newDaemon(o serve.Options) (d *daemon, err error) {
	d = &daemon{reportRate: f.reportRate}
	if d.guard, err = access.NewGuard(f.access); err != nil {
		return nil, err
	}
	if d.grpc, err = d.guard.Listen("grpc", f.grpc); err != nil {
		return nil, err
	}
	if d.http, err = d.guard.Listen("http", f.http); err != nil {
		return nil, err
	}
	if d.folder, err = lockFolder(o.Dir, f.apply && !f.simulate); err != nil {
		return nil, fault.InSetting("state", "%w", err)
	}
	o.Apply = f.apply
	o.JobsPerFile = f.jobsPerFile
	o.Say = func(line string) { d.say(line) }
	d.Service = serve.New(o)
	d.receiver = rpc.NewReceiver(d.Board(), d.Now, d.Metrics())
	return d, nil
}

// lockFolder makes a folder, and locks it. Copies that elect a leader share the lock, since only the leader writes.
func lockFolder(dir string, elected bool) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	try := lock.TryLock
	if elected {
		try = lock.TryRLock
	}
	locked, err := try()
	if err == nil && !locked {
		err = fmt.Errorf("another process is writing to %s; choose another folder", dir)
	}
	return lock, err
}

// say prints a line with the service's time.
func (d *daemon) say(line string) {
	fmt.Println(time.Unix(int64(d.Now()), 0).UTC().Format(time.RFC3339), cli.WithFlags(line))
}

// serveDuring runs the servers for as long as some work lasts, and then closes the service.
// The work's context ends if a server fails.
func (d *daemon) serveDuring(ctx context.Context, work func(context.Context) error) error {
	defer d.folder.Close()
	grpcServer := d.receiver.Server(d.guard, d.reportRate)
	httpServer := web.NewServer(d.Service, d.guard)
	httpServer.ErrorLog = log.New(io.Discard, "", 0) // It would log each client that fails its handshake.
	scheme := "http"
	if d.guard.TLS != nil {
		scheme = "https"
		d.http = tls.NewListener(d.http, d.guard.TLS)
	}
	d.say(fmt.Sprintf("The page is at %s://%s/ and jobs report to %s", scheme, d.http.Addr(), d.grpc.Addr()))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return grpcServer.Serve(d.grpc) })
	group.Go(func() error { return httpServer.Serve(d.http) })
	err := work(ctx)
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), context.Canceled) {
		err = context.Cause(ctx)
	}
	grpcServer.Stop()
	return errors.Join(err, httpServer.Close(), d.Close())
}
