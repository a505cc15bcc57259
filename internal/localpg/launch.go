package localpg

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// predecessorTimeout is how long the processes of an earlier server get to leave the cluster.
const predecessorTimeout = time.Minute

// launch starts the postmaster and waits until it is ready, through crash recovery of any length.
func (s *Server) launch(ctx context.Context) (*process, error) {
	return backoff.Retry(ctx, func() (*process, error) {
		postmaster, err := s.spawn("postgres", s.arguments(), s.dismissPredecessor()...)
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		if err = s.awaitReady(ctx, postmaster); err == nil {
			return postmaster, nil
		}
		if !clusterBusy(err) {
			err = backoff.Permanent(err)
		}
		return nil, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)), backoff.WithMaxElapsedTime(predecessorTimeout))
}

// clusterBusy knows the two refusals of CreateLockFile in PostgreSQL's miscinit.c that pass with time.
func clusterBusy(err error) bool {
	return strings.Contains(err.Error(), "already exists") || strings.Contains(err.Error(), "is still in use")
}

// arguments lists what may be overridden first, because the last value of a parameter wins.
func (s *Server) arguments() []string {
	args := []string{
		"-D", s.folder.childPath(dataName),
		"--log_line_prefix=", // in force before any other parameter can be refused
		"--fsync=on",
		"--client_connection_check_interval=2s", // ends the queries of a dead daemon
		// Statements and the details of errors can quote signed transactions.
		"--log_min_error_statement=panic", "--log_error_verbosity=terse",
	}
	for name, value := range s.settings {
		args = append(args, "-c", name+"="+value)
	}
	return append(args,
		"--listen_addresses=", "--port="+port, "--log_line_prefix=",
		`--unix_socket_directories="`+strings.ReplaceAll(s.folder.socketDir, `"`, `""`)+`"`)
}

func (s *Server) awaitReady(ctx context.Context, postmaster *process) error {
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			_ = postmaster.stop()
			return ctx.Err()
		case <-postmaster.exited:
			return postmaster.failure()
		case <-tick.C:
		}
		// The socket rules out a stale file that happens to name the new pid.
		if pid, ready := s.folder.postmasterStatus(); ready && pid == postmaster.cmd.Process.Pid && s.folder.listening() {
			return nil
		}
	}
}

// dismissPredecessor deals with the server that postmaster.pid names, and returns variables for its successor.
func (s *Server) dismissPredecessor() []string {
	pid, _ := s.folder.postmasterStatus()
	if pid <= 0 {
		return nil
	}
	if !isPostgres(pid) {
		// The pid is a zombie's or was given out again, as is usual when a container restarts.
		// This is how pg_ctl tells the server that a live pid is no rival.
		return []string{"PG_GRANDPARENT_PID=" + strconv.Itoa(pid)}
	}
	// We hold the folder's lock, so a server on our socket has lost its daemon.
	if s.folder.listening() {
		s.log.Info("stopping the embedded database that an earlier run left behind", "pid", pid)
		_ = syscall.Kill(pid, syscall.SIGINT) // if it stays, the new server's refusal names it
	}
	return nil
}

// pidFile returns the lines of postmaster.pid, which PostgreSQL's pidfile.h lays out. There is always a first.
func (f *folder) pidFile() []string {
	text, _ := os.ReadFile(filepath.Join(f.data(), "postmaster.pid")) // absent when no server runs
	return strings.Split(string(text), "\n")
}

func (f *folder) postmasterStatus() (pid int, ready bool) {
	const statusLine = 7
	lines := f.pidFile()
	pid, _ = strconv.Atoi(lines[0])
	return pid, len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}

func (f *folder) listening() bool {
	conn, err := net.DialTimeout("unix", filepath.Join(f.socketDir, socketName), time.Second)
	return err == nil && conn.Close() == nil
}
