package main

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/finalityd/finalityd/internal/localpg"
)

// postgres is a server with the embedded database's settings, and fsync on.
type postgres struct {
	process
	url       *url.URL
	admin     *pgx.Conn
	databases int
	// newest is the name of the last database made.
	newest string
}

// stockSettings are PostgreSQL's own values of what the embedded database changes.
var stockSettings = map[string]string{
	"shared_buffers": "128MB", "work_mem": "4MB", "max_wal_size": "1GB", "checkpoint_timeout": "5min",
	"max_locks_per_transaction": "64", "random_page_cost": "4", "jit": "on",
}

func (r *rig) startPostgres(ctx context.Context, name string) (*postgres, error) {
	options := localpg.Options{Dir: filepath.Join(r.dir, name), Settings: map[string]string{}}
	if r.Stock {
		maps.Copy(options.Settings, stockSettings)
	}
	if r.Statements {
		maps.Copy(options.Settings, statementSettings)
	}
	server, err := localpg.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	r.atEnd(server.Stop)
	p := new(postgres)
	if p.url, err = url.Parse(server.URL()); err != nil {
		return nil, err
	}
	if p.admin, err = r.connect(ctx, server.URL()); err != nil {
		return nil, err
	}
	backend, err := procfs.NewProc(int(p.admin.PgConn().PID()))
	if err != nil {
		return nil, err
	}
	stat, err := backend.Stat()
	p.process = processOf(stat.PPID)
	return p, err
}

func (r *rig) connect(ctx context.Context, database string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(ctx, database)
	if err == nil {
		r.atEnd(func() error { return conn.Close(context.Background()) })
	}
	return conn, err
}

// newDatabase returns the URL of an empty database. The checkpoint spares its user the writes of earlier ones.
func (r *rig) newDatabase(ctx context.Context, p *postgres) (string, error) {
	p.databases++
	name := fmt.Sprint("run_", p.databases)
	p.newest = name
	if _, err := p.admin.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return "", err
	}
	r.atEnd(func() error {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // on an interrupt the whole server goes
		}
		_, err := p.admin.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
		return err
	})
	_, err := p.admin.Exec(ctx, "CHECKPOINT")
	database := *p.url
	database.Path = "/" + name
	return database.String(), err
}

// segmentBytes is the size of a file of the write-ahead log.
const segmentBytes = 16 << 20

// preallocateLog leaves the server with spare files for so much log, as its checkpoints do once it has been in use.
// A new server makes each file in the middle of a commit, and a p99 would tell only whose commit that was.
func (p *postgres) preallocateLog(ctx context.Context, logBytes count) error {
	_, err := p.admin.Exec(ctx, "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal() FROM generate_series(0, $1)", int(logBytes/segmentBytes))
	if err == nil {
		_, err = p.admin.Exec(ctx, "CHECKPOINT")
	}
	return err
}

// connections counts the clients of the databases made by newDatabase, and those of them that are
// working or waiting for the disk.
func (p *postgres) connections(ctx context.Context) (all, busy int, err error) {
	err = p.admin.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE state <> 'idle')
		FROM pg_stat_activity WHERE datname <> current_database() AND backend_type = 'client backend'`).Scan(&all, &busy)
	return all, busy, err
}

func (p *postgres) diskBytes(ctx context.Context) (bytes uint64, err error) {
	err = p.admin.QueryRow(ctx, "SELECT pg_database_size($1::name)", p.newest).Scan(&bytes)
	return bytes, err
}
