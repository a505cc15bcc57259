package resilience

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/fleet"
	"github.com/finalityd/finalityd/internal/localpg"
	"github.com/finalityd/finalityd/internal/pgtest"
)

// server runs a PostgreSQL of the test's own. No fault here reaches the kernel's cache, so it need not sync.
func (s *stage) server(dir string, settings map[string]string) *localpg.Server {
	s.Helper()
	all := map[string]string{"fsync": "off", "shared_buffers": "16MB"}
	maps.Copy(all, settings)
	server, err := localpg.Start(s.Context(), localpg.Options{Dir: dir, Settings: all})
	require.NoError(s, err)
	s.Cleanup(func() { _ = server.Stop() }) // it may be in no state to stop cleanly
	return server
}

func dataOf(dir string) string { return filepath.Join(dir, "postgres", "data") }

// pair starts a primary, and returns it with the function that starts its synchronous standby.
func (s *stage) pair() (primary *localpg.Server, startStandby func() *localpg.Server) {
	s.Helper()
	primaryDir, standbyDir := s.folder(), filepath.Join(s.folder(), "standby")
	require.NoError(s, s.server(primaryDir, nil).Stop())
	output, err := exec.Command("cp", "-Rp", primaryDir, standbyDir).CombinedOutput()
	require.NoError(s, err, "%s", output)
	require.NoError(s, os.WriteFile(filepath.Join(dataOf(standbyDir), "standby.signal"), nil, 0o600))
	require.NoError(s, os.Chmod(filepath.Join(dataOf(standbyDir), "standby.signal"), 0o666))
	primary = s.server(primaryDir, map[string]string{"synchronous_standby_names": "*"})
	return primary, func() *localpg.Server {
		return s.server(standbyDir, map[string]string{"primary_conninfo": primary.URL()})
	}
}

func TestDatabaseRestart(t *testing.T) {
	s := newStage(t)
	dir := s.folder()
	server := s.server(dir, nil)
	r := s.replica(server.URL())
	s.payThrough(r)
	s.pay()

	require.NoError(t, server.Stop())
	payment := s.refused(r)
	s.requireUnavailable(r.Get(t.Context(), s.chainPath(), nil))
	s.server(dir, nil)
	s.insist(payment)
	s.audit(r)
}

func TestStandbyIsPromotedBehindTheSameAddress(t *testing.T) {
	s := newStage(t)
	primary, startStandby := s.pair()
	standby, relay := startStandby(), pgtest.NewRelay(s, primary.URL())
	r := s.replica(relay.URL())
	s.payThrough(r)
	s.pay()

	// A commit that is interrupted while it waits for the standby is visible on the primary alone.
	// The retry finds it there, and must not acknowledge it either.
	db := s.connect(primary.URL())
	require.NoError(t, standby.Stop())
	payment := s.payer.Sign(0)
	for _, interrupt := range []string{"pg_cancel_backend", "pg_terminate_backend"} {
		answer := make(chan error, 1)
		go func() {
			_, err := s.payer.Post(t.Context(), r, payment)
			answer <- err
		}()
		s.await("an answer", func() bool {
			s.exec(db, `SELECT `+interrupt+`(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			return len(answer) > 0
		})
		s.requireUnavailable(<-answer)
		require.Equal(t, 1, s.count(db, `finalityd.requests WHERE operation_id = $1`, payment.Operation))
	}
	standby = startStandby()
	s.insist(payment)

	// The address moves before the promotion.
	require.NoError(t, relay.PointAt(standby.URL()))
	require.NoError(t, primary.Stop())
	payment = s.refused(r)
	s.requireUnavailable(r.Get(t.Context(), s.chainPath(), nil))
	s.exec(s.connect(standby.URL()), `SELECT pg_promote()`)
	s.insist(payment)
	s.audit(r)
}

func TestDemotedPrimaryThatKeepsItsConnectionsIsLeft(t *testing.T) {
	s := newStage(t)
	primary, startStandby := s.pair()
	standby := startStandby()
	r := s.replica(pgtest.NewRelay(s, primary.URL()).URL(pgtest.NewRelay(s, standby.URL())))
	s.payThrough(r)
	s.pay()

	db := s.connect(primary.URL())
	s.exec(db, `ALTER SYSTEM SET default_transaction_read_only = on`)
	s.exec(db, `SELECT pg_reload_conf()`)
	s.await("the replica to notice", func() bool { return r.Get(t.Context(), "/readyz", nil) != nil })
	payment := s.refused(r)
	s.exec(s.connect(standby.URL()), `SELECT pg_promote()`)
	s.insist(payment)
	s.audit(r)
}

func TestFullDisk(t *testing.T) {
	s := newStage(t)
	dir := s.folder()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=128m,mode=711", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, output)
	}
	t.Cleanup(func() { require.NoError(t, exec.Command("umount", dir).Run()) })
	r := s.replica(s.server(dir, nil).URL())
	s.payThrough(r)
	s.pay()

	ballast, err := os.Create(filepath.Join(dir, "ballast"))
	require.NoError(t, err)
	defer ballast.Close()
	_, err = io.Copy(ballast, zeros{})
	require.ErrorIs(t, err, syscall.ENOSPC)
	// Pages that exist still take some rows.
	var payment fleet.Payment
	s.await("a refusal", func() bool {
		payment = s.payer.Sign(0)
		_, err = s.payer.Post(t.Context(), r, payment)
		return err != nil
	})
	s.requireUnavailable(err)

	require.NoError(t, ballast.Truncate(0))
	s.insist(payment)
	s.audit(r)
}

type zeros struct{}

func (zeros) Read(data []byte) (int, error) {
	clear(data)
	return len(data), nil
}

func TestEmbeddedDatabaseSurvivesKills(t *testing.T) {
	s := newStage(t)
	dir := s.folder()
	r := s.prepare("--data-dir", dir)
	require.NoError(t, r.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, r.Stop()) }) // with its database, before the folder goes
	s.payThrough(r)
	s.pay()

	require.ErrorContains(t, s.prepare("--data-dir", dir).Start(t.Context()), "another finalityd is using")

	require.NoError(t, r.Kill())
	require.NoError(t, r.Start(t.Context()))
	s.pay()

	lockFile, err := os.ReadFile(filepath.Join(dataOf(dir), "postmaster.pid"))
	require.NoError(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(lockFile))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(postmaster, syscall.SIGKILL))
	s.pay()
	s.await("the database to restart", func() bool { return strings.Contains(r.Log(), "embedded database restarted") })
	s.pay()
	s.audit(r)
}
