package localpg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

func startIn(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := Start(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Stop()) })
	return s
}

func query(url, sql string) (value string, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err == nil && len(results[0].Rows) > 0 {
		value = string(results[0].Rows[0][0])
	}
	return value, err
}

func mustQuery(t *testing.T, url, sql string) string {
	t.Helper()
	value, err := query(url, sql)
	require.NoError(t, err)
	return value
}

func pay(t *testing.T, url string) {
	t.Helper()
	mustQuery(t, url, "CREATE TABLE ledger AS SELECT 'paid' AS entry")
}

func requirePaid(t *testing.T, url string) {
	t.Helper()
	require.Equal(t, "paid", mustQuery(t, url, "TABLE ledger"))
}

func mode(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

// openDir is a short path that any user can pass through, unlike t.TempDir.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "localpg-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o711))
	return dir
}

func TestLedgerSurvivesAStop(t *testing.T) {
	t.Setenv("PGDATA", "/nowhere")
	t.Setenv("PGPORT", "1")
	dir := filepath.Join(openDir(t), `my "état" $x+y&z`)
	ctx, cancel := context.WithCancel(t.Context())
	first, err := Start(ctx, Options{Dir: dir, Settings: map[string]string{"work_mem": "5MB", "listen_addresses": "localhost"}})
	require.NoError(t, err)
	cancel()
	pay(t, first.URL())
	for name, want := range map[string]string{
		"fsync": "on", "jit": "off", "server_encoding": "UTF8", "listen_addresses": "", "work_mem": "5MB",
	} {
		require.Equal(t, want, mustQuery(t, first.URL(), "SHOW "+name), name)
	}
	require.Equal(t, "C", mustQuery(t, first.URL(), "SELECT datcollate FROM pg_database"))
	require.Equal(t, filepath.Join(dir, homeName), first.folder.socketDir)

	_, err = Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "another finalityd is using")
	requirePaid(t, first.URL())

	require.NoError(t, first.Stop())
	require.NoError(t, first.Stop())
	require.NoFileExists(t, filepath.Join(first.folder.data(), "postmaster.pid"))

	_, err = Start(t.Context(), Options{Dir: dir, Settings: map[string]string{"no_such": "1"}})
	require.ErrorContains(t, err, `unrecognized configuration parameter "no_such"`)

	second := startIn(t, dir)
	requirePaid(t, second.URL())
}

func TestLongPathUnderAPrivateParent(t *testing.T) {
	parent := t.TempDir()
	require.NoError(t, os.Chmod(parent, 0o700))
	s := startIn(t, filepath.Join(parent, strings.Repeat("long, long ", 12)))
	pay(t, s.URL())
	require.EqualValues(t, 0o700, mode(t, parent))
	require.EqualValues(t, 0o700, mode(t, s.folder.socketDir))
	require.NoError(t, s.Stop())
	require.NoDirExists(t, s.folder.socketDir)
}

func TestInterruptedInitdbDoesNotPoisonTheFolder(t *testing.T) {
	dir := openDir(t)
	unfinished := filepath.Join(dir, homeName, unfinishedPrefix+"*")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := Start(ctx, Options{Dir: dir})
		result <- err
	}()
	require.Eventually(t, func() bool {
		begun, _ := filepath.Glob(filepath.Join(unfinished, "PG_VERSION"))
		return len(begun) > 0
	}, patience, time.Millisecond)
	cancel()
	require.ErrorIs(t, <-result, context.Canceled)

	// An interrupted initdb tidies up; a killed one leaves this.
	require.NoError(t, os.Mkdir(filepath.Join(dir, homeName, unfinishedPrefix+"killed"), 0o700))
	s := startIn(t, dir)
	pay(t, s.URL())
	left, err := filepath.Glob(unfinished)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestFolderThatCannotBeUsedIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct{ file, content, message string }{
		"another major version": {"postgres/data/PG_VERSION", "99\n", "made by PostgreSQL 99"},
		"no version file":       {"postgres/data/rows", "paid", "restore it from a backup"},
		"empty version file":    {"postgres/data/PG_VERSION", "", "restore it from a backup"},
		"a cluster as Dir":      {"PG_VERSION", "15\n", "is a PostgreSQL cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := openDir(t)
			file := filepath.Join(dir, c.file)
			require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
			require.NoError(t, os.WriteFile(file, []byte(c.content), 0o600))
			_, err := Start(t.Context(), Options{Dir: dir})
			require.ErrorContains(t, err, c.message)
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, c.content, string(content))
		})
	}
}

func TestSocketFolderOpenToOthersIsRefused(t *testing.T) {
	home := filepath.Join(openDir(t), homeName)
	require.NoError(t, os.Mkdir(home, 0o700))
	require.NoError(t, os.Chmod(home, 0o755))
	_, err := Start(t.Context(), Options{Dir: filepath.Dir(home)})
	require.ErrorContains(t, err, "chmod 700")
}

func TestProgramsAreChosenToFitTheCluster(t *testing.T) {
	install := func(version string, names ...string) string {
		bin, err := filepath.EvalSymlinks(openDir(t))
		require.NoError(t, err)
		script := fmt.Appendf(nil, "#!/bin/sh\necho 'postgres (PostgreSQL) %s'\n", version)
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(bin, name), script, 0o700))
		}
		return bin
	}
	lone := install("17.1", "postgres")
	old := install("14.9", "postgres", "initdb")
	linked := install("18beta1", "postgres", "initdb")
	other := install("15.2 (Debian)", "postgres", "initdb")
	links := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(linked, "postgres"), filepath.Join(links, "postgres")))

	found := new(folder).installations(t.Context(), []string{lone, old, links, linked, other})
	require.Equal(t, []programs{{old, 14}, {linked, 18}, {other, 15}}, found)

	for major, want := range map[int]string{0: linked, 15: other} {
		chosen, err := choosePrograms(found, major, "data")
		require.NoError(t, err)
		require.Equal(t, want, chosen.bin)
	}
	_, err := choosePrograms(found, 16, "data")
	require.ErrorContains(t, err, filepath.Join(linked, "pg_upgrade"))
	_, err = choosePrograms(found[:1], 0, "data")
	require.ErrorContains(t, err, "install it with `")
}
