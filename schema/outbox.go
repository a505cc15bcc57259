package schema

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// chunkRows is how many rows of JSON go into one statement: about a megabyte.
const chunkRows = 250

// outbox is the statements that go out, in order, with a transaction's commit.
type outbox struct{ parts []outboxPart }

type outboxPart struct {
	queue func(*pgx.Batch) error
	// large parts end a round trip.
	large bool
}

// Queue adds a statement.
func (o *outbox) Queue(sql string, args ...any) {
	o.parts = append(o.parts, outboxPart{queue: func(batch *pgx.Batch) error {
		batch.Queue(sql, args...)
		return nil
	}})
}

// queueInChunks adds statements that store the items. A chunk is encoded only while PostgreSQL stores the
// one before, so both are at work and memory holds two chunks. The items must not change until then.
func queueInChunks[T any](o *outbox, items []T, queue func(*pgx.Batch, []T) error) {
	for chunk := range slices.Chunk(items, chunkRows) {
		o.parts = append(o.parts, outboxPart{func(batch *pgx.Batch) error { return queue(batch, chunk) }, len(chunk) == chunkRows})
	}
}

// commit sends the statements and COMMIT. Without a large part that is one round trip.
func (o *outbox) commit(ctx context.Context, r Reader) error {
	var sending errgroup.Group
	batch := new(pgx.Batch)
	for _, part := range o.parts {
		err := part.queue(batch)
		if err == nil && !part.large {
			continue
		}
		if err := cmp.Or(sending.Wait(), err); err != nil {
			return err
		}
		full := batch
		sending.Go(func() error { return r.send(ctx, full) })
		batch = new(pgx.Batch)
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	batch.Queue("COMMIT").Exec(checkCommitted)
	return r.send(ctx, batch)
}
