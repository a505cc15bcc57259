package schema

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// eventPruneBatch bounds how long pruning keeps the dispatcher waiting.
const eventPruneBatch = 1000

// PruneEvents removes a batch of the events older than keep from the start of the log, and the
// deliveries that nobody needs. A delivery that is pending or failed takes a copy of its event.
func (tx *Tx) PruneEvents(ctx context.Context, keep time.Duration) (more bool, err error) {
	if err := tx.lockWebhooks(ctx); err != nil {
		return false, err
	}
	// The newest event stays, so that a reader of a quiet log keeps its position.
	through, err := queryOne(ctx, tx.Reader, pgx.RowTo[int64], `
		SELECT coalesce(least(max(position), min(position) FILTER (WHERE created_at > now() - $1::interval) - 1,
			(SELECT position - 1 FROM finalityd.event_counter), (SELECT min(position) FROM finalityd.webhooks WHERE NOT deleted)), 0)
		FROM (SELECT position, created_at FROM finalityd.events ORDER BY position LIMIT $2) oldest`, keep, eventPruneBatch)
	if err != nil {
		return false, err
	}
	var batch pgx.Batch
	noteIfFull := func(rows pgx.Row) error {
		var full bool
		err := rows.Scan(&full)
		more = more || full
		return err
	}
	batch.Queue(`WITH events AS (
			DELETE FROM finalityd.events WHERE position <= $1 RETURNING position, salt, data
		), pruned AS MATERIALIZED (
			SELECT found.*, e.data FROM finalityd.webhooks w, events e, LATERAL (SELECT ctid AS row, status
				FROM finalityd.deliveries WHERE (webhook_id, position, salt) = (w.id, e.position, e.salt) LIMIT 1) found
		), copied AS (
			UPDATE finalityd.deliveries d SET data = p.data FROM pruned p WHERE d.ctid = p.row AND p.status <> 'delivered'
		), dropped AS (
			DELETE FROM finalityd.deliveries WHERE ctid = ANY(ARRAY(SELECT row FROM pruned WHERE status = 'delivered')))
		SELECT count(*) = $2 FROM events`, through, eventPruneBatch).QueryRow(noteIfFull)
	drop := func(chosen string, args ...any) {
		batch.Queue(`WITH dropped AS (DELETE FROM finalityd.deliveries WHERE ctid = ANY(ARRAY(`+chosen+` LIMIT $1)) RETURNING true)
			SELECT count(*) = $1 FROM dropped`, append([]any{eventPruneBatch}, args...)...).QueryRow(noteIfFull)
	}
	drop(`SELECT ctid FROM finalityd.deliveries WHERE data IS NOT NULL AND status = 'delivered' AND finished_at < now() - $2::interval`, keep)
	drop(`SELECT orphan.row FROM finalityd.webhooks w,
		LATERAL (SELECT ctid AS row FROM finalityd.deliveries WHERE webhook_id = w.id LIMIT $1) orphan WHERE w.deleted`)
	batch.Queue(`DELETE FROM finalityd.webhooks w WHERE deleted
		AND (SELECT true FROM finalityd.deliveries WHERE webhook_id = w.id LIMIT 1) IS NULL`)
	err = tx.send(ctx, &batch)
	return more, err
}
