package resilience

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/fleet"
	"github.com/finalityd/finalityd/internal/pgtest"
)

// Each transaction gets the next server connection, so nothing of a session can be relied on.
const pgbouncerSettings = `[databases]
ledger = host=127.0.0.1 port=%d dbname=%s user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 6
server_round_robin = 1
server_reset_query_always = %d
`

func (s *stage) pgbouncer(databaseURL string, wipe int) (url string) {
	s.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		s.Skip("pgbouncer is not on PATH: scripts/setup pgbouncer installs it")
	}
	address, err := fleet.FreeAddress()
	require.NoError(s, err)
	// PgBouncer's user cannot enter the folder of the server's socket.
	relayed, err := pgconn.ParseConfig(pgtest.NewRelay(s, databaseURL).URL())
	require.NoError(s, err)
	path := filepath.Join(s.folder(), "pgbouncer.ini")
	settings := fmt.Sprintf(pgbouncerSettings, relayed.Port, relayed.Database, relayed.User,
		strings.TrimPrefix(address, "127.0.0.1:"), wipe)
	if os.Geteuid() == 0 {
		settings += "user = nobody\n"
	}
	require.NoError(s, os.WriteFile(path, []byte(settings), 0o644))

	var log strings.Builder
	cmd := exec.CommandContext(s.Context(), program, path)
	cmd.Stderr = &log
	require.NoError(s, cmd.Start())
	s.Cleanup(func() {
		_ = cmd.Wait() // killed with the test's context
		assert.NotContains(s, log.String(), "when not linked", "a server connection was left listening")
		if s.Failed() {
			s.Logf("PgBouncer's log:\n%s", &log)
		}
	})
	s.await("PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "postgres://anyone@" + address + "/ledger?sslmode=disable"
}

func TestThroughPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	for wipe, name := range []string{"sessions shared", "sessions wiped"} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			url := s.pgbouncer(pgtest.URL(t), wipe)
			first := s.replica(url)
			s.awaitWriter(first)
			second := s.replica(url)
			s.payThrough(first, second)
			s.awaitCompleted(second, s.pay())
			require.NotContains(t, first.Log(), "SQLSTATE")

			s.pay()
			require.NoError(t, first.Kill())
			s.pay()
			s.audit(second)
			require.NotContains(t, second.Log(), "SQLSTATE")
		})
	}
}
