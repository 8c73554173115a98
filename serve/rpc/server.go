// Package rpc serves the two gRPC services of package api, through which jobs report their progress.
package rpc

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/allot-sched/allot/serve/access"
	"github.com/allot-sched/allot/serve/api"
	"github.com/allot-sched/allot/serve/api/tgs"
	"github.com/allot-sched/allot/serve/reports"
)

// These are the limits on a connection.
const (
	maxMessageBytes = 4 << 10
	maxHeaderBytes  = 8 << 10
	maxOpenCalls    = 128
	bufferBytes     = 4 << 10
	handshakeTime   = 10 * time.Second
	idleTime        = 2 * time.Minute
)

// A Receiver takes the reports of jobs to a board.
type Receiver struct {
	board *reports.Board
	now   func() float64
	calls *prometheus.CounterVec
}

// NewReceiver returns a receiver that gives reports the times of a clock, and adds its metrics to a registry.
func NewReceiver(board *reports.Board, now func() float64, registry prometheus.Registerer) *Receiver {
	calls := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "allot_reports_total", Help: "Calls from jobs, by their method and their gRPC status.",
	}, []string{"method", "code"})
	return &Receiver{board: board, now: now, calls: calls}
}

// Server returns a server of both services. It limits each job to callsPerSecond, unless that is 0.
func (r *Receiver) Server(guard *access.Guard, callsPerSecond float64) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxOpenCalls),
		grpc.ReadBufferSize(bufferBytes),
		grpc.WriteBufferSize(bufferBytes),
		grpc.ConnectionTimeout(handshakeTime),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTime}),
		grpc.UnaryInterceptor(r.count),
	}
	if guard.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(guard.TLS)))
	}
	server := grpc.NewServer(options...)
	g := &gate{Receiver: r, key: guard.Key, callsPerSecond: callsPerSecond}
	api.RegisterSchedulerServer(server, allotService{gate: g})
	tgs.RegisterTrainerToSchedulerServer(server, tgsService{gate: g})
	return server
}

// count is the interceptor that keeps the metrics.
func (r *Receiver) count(
	ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler,
) (any, error) {
	reply, err := handler(ctx, request)
	r.calls.WithLabelValues(path.Base(info.FullMethod), status.Code(err).String()).Inc()
	return reply, err
}

// A gate decides whether a call may reach a job's log. Its errors are gRPC statuses.
type gate struct {
	*Receiver
	key            access.Key
	callsPerSecond float64
}

var errOtherJob = status.Error(codes.PermissionDenied, "the token is that of another job")

// caller returns the job whose token a call carries. It returns "" if no tokens are needed.
func (g *gate) caller(ctx context.Context) (string, error) {
	if g.key == nil {
		return "", nil
	}
	for _, authorization := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if name, ok := g.key.Subject(access.Bearer(authorization)); ok && name != "" {
			return name, nil
		}
	}
	return "", status.Error(codes.Unauthenticated, "send the job's token as the metadata 'authorization: Bearer TOKEN'")
}

// admit takes the result of a look-up on the board, and returns an error unless the job may report now.
func (g *gate) admit(entry *reports.Entry, lookUpErr error) (*reports.Entry, error) {
	switch {
	case errors.Is(lookUpErr, reports.ErrClosed):
		return nil, status.Error(codes.Unavailable, lookUpErr.Error())
	case lookUpErr != nil:
		return nil, status.Error(codes.NotFound, lookUpErr.Error())
	case g.callsPerSecond > 0 && !entry.Log.Allow(g.callsPerSecond):
		return nil, status.Errorf(codes.ResourceExhausted, "a job may report %g times a second", g.callsPerSecond)
	}
	return entry, nil
}
