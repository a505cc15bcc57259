package localpg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Options says where and how to run the server.
type Options struct {
	// Dir is created if it is missing. See DefaultDir.
	Dir string
	// Settings are PostgreSQL parameters. They override the cluster's postgresql.conf.
	Settings map[string]string
	// Log receives the server's own log and word of restarts. It may be nil.
	Log *slog.Logger
}

// Server is a running PostgreSQL that is restarted whenever it exits, until Stop.
type Server struct {
	folder   *folder
	programs programs
	settings map[string]string
	log      *slog.Logger

	cancel  context.CancelFunc
	stopped chan struct{}
	stopErr error
}

// Start returns once the server accepts connections. ctx bounds the start only: the server outlives
// it, so that the caller can finish its writes before it calls Stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s, err := start(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("embedded database: %w", err)
	}
	return s, nil
}

func start(ctx context.Context, opts Options) (*Server, error) {
	f, err := openFolder(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{folder: f, settings: opts.Settings, log: opts.Log, stopped: make(chan struct{})}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if err := s.prepareCluster(ctx); err != nil {
		return nil, errors.Join(err, f.close())
	}
	postmaster, err := s.launch(ctx)
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		s.stopErr = errors.Join(s.supervise(ctx, postmaster), f.close())
		close(s.stopped)
	}()
	return s, nil
}

// URL connects as the superuser, with pgx or psql. It is the same after a restart.
func (s *Server) URL() string {
	query := url.Values{"host": {s.folder.socketDir}, "port": {port}, "user": {superuser}, "sslmode": {"disable"}}
	// libpq does not read "+" as a space.
	return "postgres:///postgres?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

// Program is the path of the postgres that runs, with no link in it.
func (s *Server) Program() string { return s.programs.path("postgres") }

// PID is the postmaster's process id. It changes with each restart, and is 0 unless the server is ready.
func (s *Server) PID() int {
	if pid, ready := s.folder.postmasterStatus(); ready && s.folder.listening() {
		return pid
	}
	return 0
}

// Stop disconnects the clients, shuts the server down and frees the folder. It may be called again.
func (s *Server) Stop() error {
	s.cancel()
	<-s.stopped
	return s.stopErr
}

func (s *Server) supervise(ctx context.Context, postmaster *process) error {
	for {
		select {
		case <-ctx.Done():
			return postmaster.stop()
		case <-postmaster.exited:
		}
		s.log.Error("embedded database exited; restarting it", "error", postmaster.failure())
		if postmaster = s.relaunch(ctx); postmaster == nil {
			return nil
		}
		s.log.Info("embedded database restarted")
	}
}

// relaunch tries until the server is up, or returns nil once ctx ends.
func (s *Server) relaunch(ctx context.Context) *process {
	delays := backoff.NewExponentialBackOff()
	delays.MaxInterval = 10 * time.Second
	postmaster, _ := backoff.Retry(ctx, func() (*process, error) { return s.launch(ctx) },
		backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			s.log.Error("embedded database did not restart; trying again", "error", err)
		}))
	return postmaster
}
