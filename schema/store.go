package schema

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Each replica opens at most this many connections, and one more to listen for hints.
const (
	callerConnections     = 12
	backgroundConnections = 10
)

const (
	connectTimeout = 5 * time.Second
	// pingTimeout is how long an idle connection gets to prove itself before it is replaced.
	pingTimeout = 2 * time.Second
)

var errCannotConnect = errors.New("cannot connect to the database")

// Store is the database.
type Store struct {
	pool       *pgxpool.Pool
	background *pgxpool.Pool
	planning   planning
	hints      *hints
	created    bool
	pooled     bool
}

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database URL is malformed: write it as postgres://user:password@host:5432/name, with special characters percent-encoded")
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.ConnConfig.RuntimeParams["application_name"] = "finalityd"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	// A standby would give old answers. Of several hosts, this also picks the primary.
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	config.ConnConfig.DialFunc = dialLines(config.ConnConfig.DialFunc)
	config.ConnConfig.OnNotice = noteUnreplicated
	config.PingTimeout = pingTimeout
	return config, nil
}

// Open connects and brings the tables up to date. Its errors never quote the URL.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	store := &Store{planning: planEachTime, hints: newHints()}
	if store.pooled, err = behindPooler(ctx, config.ConnConfig); err != nil {
		return nil, withoutURL(err)
	}
	if !store.pooled { // only a prepared statement keeps its plan, and that is session state
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	}
	if store.pool, err = openPool(ctx, config, callerConnections); err != nil {
		return nil, err
	}
	if store.background, err = openPool(ctx, config, backgroundConnections); err != nil {
		store.pool.Close()
		return nil, err
	}
	if err := store.migrate(ctx); err != nil {
		store.Close()
		return nil, err
	}
	return store, nil
}

// behindPooler relies on a pooler announcing a process id of its own.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close(ctx) }()
	limitSilence(conn, usualSilence)
	var serverPID uint32
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&serverPID)
	return serverPID != conn.PgConn().PID(), err
}

func openPool(ctx context.Context, config *pgxpool.Config, size int32) (*pgxpool.Pool, error) {
	config = config.Copy()
	config.MaxConns = size
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	return pool, nil
}

// Routine returns the same store, planning each statement once. It is not for the ledger's lists, whose
// best plan depends on the filter's values.
func (s *Store) Routine() *Store {
	routine := *s
	routine.planning = planOnce
	return &routine
}

// Background is Routine on connections of its own, which no flood of callers can use up.
func (s *Store) Background() *Store {
	background := s.Routine()
	background.pool = s.background
	return background
}

// Created reports whether Open found no ledger and made an empty one.
func (s *Store) Created() bool { return s.created }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return withoutURL(s.background.Ping(ctx)) }

// reconnect replaces every connection, each once its transaction has ended.
func (s *Store) reconnect() {
	s.pool.Reset()
	s.background.Reset()
}

// Close closes every connection.
func (s *Store) Close() {
	s.pool.Close()
	s.background.Close()
}

// withoutURL drops the user and database names with which pgx opens a connection error.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return fmt.Errorf("%w: %w", errCannotConnect, withoutNames{failure.Unwrap()})
	}
	return err
}

// withoutNames also drops those that the server quotes when it refuses a log-in.
type withoutNames struct{ error }

var quotedName = regexp.MustCompile(`(user|role|database) "[^"]*"`)

func (e withoutNames) Error() string { return quotedName.ReplaceAllString(e.error.Error(), `$1 "..."`) }
func (e withoutNames) Unwrap() error { return e.error }
