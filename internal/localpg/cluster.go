package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	superuser        = "finalityd"
	unfinishedPrefix = "unfinished-"
)

// tuning goes into a new cluster's postgresql.conf, where an operator can change it.
const tuning = `
# Set by finalityd for bulk loads and short indexed reads.
shared_buffers = 256MB
work_mem = 16MB
max_wal_size = 2GB
checkpoint_timeout = 15min
max_locks_per_transaction = 256
random_page_cost = 1.1
jit = off
`

// prepareCluster picks the programs that can run the cluster, and creates it if there is none.
func (s *Server) prepareCluster(ctx context.Context) error {
	major, err := clusterMajor(s.folder.data())
	if err != nil {
		return err
	}
	found := s.folder.installations(ctx, searchDirs())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if s.programs, err = choosePrograms(found, major, s.folder.data()); err != nil || major != 0 {
		return err
	}
	return s.initCluster(ctx)
}

// clusterMajor is 0 only when nothing at all is at data.
func clusterMajor(data string) (int, error) {
	if _, err := os.Lstat(data); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	major, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err == nil && major <= 0 {
		err = errors.New("PG_VERSION holds no version")
	}
	if err != nil {
		return 0, fmt.Errorf("%s is damaged (%w): restore it from a backup, or move it away to start an empty ledger", data, err)
	}
	return major, nil
}

func (s *Server) initCluster(ctx context.Context) error {
	home, err := os.OpenRoot(s.folder.home)
	if err != nil {
		return err
	}
	defer home.Close()
	// A killed daemon's initdb may still be writing, hence a new name each time and no error here.
	unfinished, _ := fs.Glob(home.FS(), unfinishedPrefix+"*")
	for _, name := range unfinished {
		_ = home.RemoveAll(name)
	}

	name := unfinishedPrefix + rand.Text()
	args := []string{
		"--pgdata", s.folder.childPath(name), "--username", superuser, "--encoding=UTF8", "--locale=C",
		"--auth-local=trust", "--auth-host=reject", "--no-instructions",
	}
	if s.settings["fsync"] == "off" {
		args = append(args, "--no-sync")
	}
	initdb, err := s.spawn("initdb", args)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = initdb.stop()
		return ctx.Err()
	case <-initdb.exited:
	}
	if initdb.err != nil {
		return initdb.failure()
	}

	conf, err := home.OpenFile(filepath.Join(name, "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString(tuning)
	if err := errors.Join(err, conf.Sync(), conf.Close()); err != nil {
		return err
	}
	if err := home.Rename(name, dataName); err != nil {
		return err
	}
	// Were the rename lost in a power cut, the next start would take the ledger for an unfinished one.
	return errors.Join(syncDir(s.folder.home), syncDir(filepath.Dir(s.folder.home)))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
