package schema

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Every query here is written for an index. Young partitions and queues have no useful statistics,
// so the planner is told as much; that inflates costs, which would switch the JIT on. A replica that
// freezes inside a transaction must not keep its locks.
const commonSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
	set_config('idle_in_transaction_session_timeout', '10s', true), `

// waitLimit is below usualSilence, so that a slow read or a long wait for a lock is ended by the
// server, and is not taken for a dead connection.
const waitLimit = `'15s'`

// planning is a value of plan_cache_mode.
type planning string

const (
	// planEachTime is for filters that need plans that are made for their real arguments.
	planEachTime planning = "force_custom_plan"
	// planOnce is for routine statements, most of which take longer to plan than to run.
	planOnce planning = "force_generic_plan"
)

func (p planning) settings() string {
	return commonSettings + `set_config('plan_cache_mode', '` + string(p) + `', true), `
}

func (p planning) beginRead() []string {
	return []string{`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`, p.settings() + `set_config('statement_timeout', ` + waitLimit + `, true)`}
}

func (p planning) beginWrite() []string {
	return []string{`BEGIN ISOLATION LEVEL READ COMMITTED`, p.settings() + `set_config('lock_timeout', ` + waitLimit + `, true), ` +
		// What is acknowledged is on disk, whatever the server's default.
		`CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`}
}

// Tx is a transaction that writes. Statements whose results nobody needs are queued and travel
// together with the commit, so the transaction's own reads do not see them.
type Tx struct {
	Reader
	queued outbox
	counts map[statusOnChain]int64
	events []NewEvent
	topics []Topic
}

// Read runs read on one snapshot.
func (s *Store) Read(ctx context.Context, read func(Reader) error) error {
	return s.transact(ctx, s.planning.beginRead(), func(r Reader) error {
		if err := read(r); err != nil || !r.begun() {
			return err
		}
		_, err := r.conn.Exec(ctx, "COMMIT")
		return err
	})
}

// Get is Read for one value.
func Get[T any](ctx context.Context, s *Store, read func(Reader) (T, error)) (value T, err error) {
	err = s.Read(ctx, func(r Reader) error {
		value, err = read(r)
		return err
	})
	return value, err
}

// Write runs write in a transaction and commits unless it fails. No node is called inside one.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	return s.writeAfter(ctx, new(pgx.Batch), write)
}

// writeAfter is Write for a transaction whose first statements travel with its BEGIN.
func (s *Store) writeAfter(ctx context.Context, first *pgx.Batch, write func(*Tx) error) error {
	return s.transact(ctx, s.planning.beginWrite(), func(r Reader) error {
		if err := r.send(ctx, first); err != nil {
			return err
		}
		tx := &Tx{Reader: r, counts: map[statusOnChain]int64{}}
		if err := write(tx); err != nil {
			return err
		}
		tx.queueCounts()
		tx.queueEvents()
		s.hints.queue(tx)
		if err := tx.queued.commit(ctx, r); err != nil {
			return err
		}
		s.hints.fire(tx.topics)
		return checkReplicated(r.conn.PgConn())
	})
}

// checkCommitted is needed because COMMIT after a failed statement rolls back, and is no error.
func checkCommitted(tag pgconn.CommandTag) error {
	if tag.String() != "COMMIT" {
		return pgx.ErrTxCommitRollback
	}
	return nil
}

func (s *Store) transact(ctx context.Context, begin []string, body func(Reader) error) (err error) {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return withoutURL(err)
	}
	defer pooled.Release() // which closes a connection that is still inside a transaction
	defer limitSilence(pooled.Conn(), usualSilence)()
	defer func() {
		if leadsNowhere(err) {
			s.reconnect()
		}
	}()
	r := Reader{pooled.Conn(), begin}
	if err = body(r); err != nil && r.begun() {
		_, _ = pooled.Exec(ctx, "ROLLBACK")
	}
	return err
}

// leadsNowhere reports whether a connection fell silent or reached a demoted server. The others then do too.
func leadsNowhere(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && refusal.Code == codeReadOnly || errors.Is(err, net.ErrClosed)
}
