package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/localpg"
	"github.com/finalityd/finalityd/schema"
)

const databaseCheck = 5 * time.Second

func (d *Daemon) openDatabase(ctx context.Context) (store *schema.Store, err error) {
	url, where := d.settings.DatabaseURL, "--database-url"
	if url == "" {
		if url, where, err = d.startEmbedded(ctx); err != nil {
			return nil, err
		}
	}
	if store, err = schema.Open(ctx, url); err != nil {
		if _, unreachable := errors.AsType[net.Error](err); unreachable {
			err = fmt.Errorf("%w: check that PostgreSQL is running at that address", err)
		}
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	d.closers = append(d.closers, func() error { store.Close(); return nil })
	switch {
	case d.settings.Throwaway():
		d.log.Info("the ledger is a throwaway, and will be removed at exit", "in", where)
	case store.Created():
		d.log.Warn("created a new ledger, which knows of no earlier payment: if you expected an existing one, stop now and check --database-url or --data-dir", "in", where)
	default:
		d.log.Info("opened the ledger", "in", where)
	}
	return store, nil
}

func (d *Daemon) startEmbedded(ctx context.Context) (url, dir string, err error) {
	options := localpg.Options{Dir: cmp.Or(d.settings.DataDir, localpg.DefaultDir()), Log: d.log}
	if d.settings.Throwaway() {
		if options.Dir, err = os.MkdirTemp("", "finalityd-dev-"); err != nil {
			return "", "", fmt.Errorf("%w: set TMPDIR to a folder that this user can write to, or give --data-dir", err)
		}
		d.closers = append(d.closers, func() error { return os.RemoveAll(options.Dir) })
		// Under root, PostgreSQL runs as another user, who has to pass through.
		if err := os.Chmod(options.Dir, 0o711); err != nil {
			return "", "", err
		}
		options.Settings = map[string]string{"fsync": "off"}
	}
	server, err := localpg.Start(ctx, options)
	if err != nil {
		return "", "", err
	}
	d.closers = append(d.closers, server.Stop)
	return server.URL(), options.Dir, nil
}

// watchDatabase logs when an outage begins and when it ends. Recovery needs nothing of it.
func (d *Daemon) watchDatabase(ctx context.Context, store *schema.Store) {
	for up := true; delay.Sleep(ctx, databaseCheck); {
		check, cancel := context.WithTimeout(ctx, databaseCheck)
		err := store.Ping(check)
		cancel()
		switch {
		case up && err != nil && ctx.Err() == nil:
			d.log.Error("the database does not answer; the API answers 503 until it does", "error", err)
		case !up && err == nil:
			d.log.Info("the database answers again")
		}
		up = err == nil
	}
}
