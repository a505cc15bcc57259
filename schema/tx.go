package schema

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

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

// writeAfter is Write for a transaction whose first statements travel with its BEGIN. That goes out at
// once, because a Tx's methods use the connection directly.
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
