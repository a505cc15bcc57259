package schema

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// TopicWebhooks says that a webhook was changed, or given something to send that is not new in the log.
const TopicWebhooks Topic = "webhooks"

const webhookLockClass = 0x66696e77

// Webhook is a receiver and the events that it wants.
type Webhook struct {
	ID          uuid.UUID
	Revision    int64
	Target      WebhookTarget
	Description string
	Filter      WebhookFilter
	PauseReason wire.PauseReason // empty unless paused
	Pending     int64
	Failed      int64
	CreatedAt   time.Time
}

// WebhookTarget is the secret part of a webhook.
type WebhookTarget struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Key     []byte            `json:"key"`
	OldKeys []OldWebhookKey   `json:"oldKeys"`
}

// OldWebhookKey is a key that was rotated out and signs for a while yet.
type OldWebhookKey struct {
	Key   []byte    `json:"key"`
	Until time.Time `json:"until"`
}

// WebhookFilter chooses events. An empty part lets everything through.
type WebhookFilter struct {
	Types     []string // or families, such as "transaction.*"
	ChainID   *uint64
	Addresses []string
}

const selectWebhooks = `SELECT id, revision, target, description, event_types, chain_id, addresses, pause_reason, pending, failed, created_at
	FROM finalityd.webhooks WHERE NOT deleted `

func scanWebhook(row pgx.CollectableRow) (*Webhook, error) {
	var w Webhook
	return &w, row.Scan(&w.ID, &w.Revision, &w.Target, &w.Description, &w.Filter.Types, &w.Filter.ChainID, &w.Filter.Addresses,
		&w.PauseReason, &w.Pending, &w.Failed, &w.CreatedAt)
}

// Webhook returns one webhook, or ErrNotFound.
func (r Reader) Webhook(ctx context.Context, id uuid.UUID) (*Webhook, error) {
	return queryOne(ctx, r, scanWebhook, selectWebhooks+`AND id = $1`, id)
}

// Webhooks lists webhooks by id.
func (r Reader) Webhooks(ctx context.Context, after uuid.UUID, limit int) ([]*Webhook, error) {
	return queryAll(ctx, r, scanWebhook, selectWebhooks+`AND id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// lockWebhooks is run by whoever writes webhooks or deliveries. The queues outgrow their statistics
// within seconds, so it also holds the planner to plain index look-ups.
const lockWebhooks = `SELECT pg_advisory_xact_lock($1, 0), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)`

func (tx *Tx) lockWebhooks(ctx context.Context) error {
	_, err := tx.conn.Exec(ctx, lockWebhooks, webhookLockClass)
	return err
}

// LockWebhook returns a webhook that is about to be changed, or ErrNotFound. Events that are already
// in the log are given their deliveries first, so that no change applies to them after the fact.
func (tx *Tx) LockWebhook(ctx context.Context, id uuid.UUID) (*Webhook, error) {
	if err := tx.lockWebhooks(ctx); err != nil {
		return nil, err
	}
	if _, err := tx.conn.Exec(ctx, fanOut, nil, deliveryPatience, id); err != nil {
		return nil, err
	}
	return tx.Webhook(ctx, id)
}

// AddWebhook stores a webhook that starts at the next event, unless there are limit of them already.
func (tx *Tx) AddWebhook(ctx context.Context, w *Webhook, limit int) (added bool, err error) {
	if err := tx.lockWebhooks(ctx); err != nil {
		return false, err
	}
	tag, err := tx.conn.Exec(ctx, `INSERT INTO finalityd.webhooks (id, target, description, event_types, addresses, position)
		SELECT $1, '{}', '', '{}', '{}', position FROM finalityd.event_counter
		WHERE (SELECT count(*) FROM finalityd.webhooks WHERE NOT deleted) < $2`, w.ID, limit)
	if err != nil || tag.RowsAffected() == 0 {
		return false, err
	}
	return true, tx.SaveWebhook(ctx, w)
}

// SaveWebhook stores a locked webhook's settings. They may be the cure for a failure, so retries fall due.
func (tx *Tx) SaveWebhook(ctx context.Context, w *Webhook) error {
	var batch pgx.Batch
	batch.Queue(`UPDATE finalityd.webhooks SET revision = revision + 1, target = $2, description = $3,
			event_types = coalesce($4::text[], '{}'), chain_id = $5, addresses = coalesce($6::text[], '{}'), pause_reason = $7,
			paused_at = CASE WHEN $7 <> '' THEN coalesce(paused_at, now()) END,
			paused_for = paused_for + CASE WHEN $7 = '' THEN coalesce(now() - paused_at, '0') ELSE '0' END
		WHERE id = $1`, w.ID, w.Target, w.Description, w.Filter.Types, w.Filter.ChainID, w.Filter.Addresses, string(w.PauseReason))
	batch.Queue(hurryRetries, w.ID)
	tx.Hint(TopicWebhooks)
	return tx.send(ctx, &batch)
}

// DeleteWebhook deletes a locked webhook. Its deliveries may be many, so PruneEvents removes them later.
func (tx *Tx) DeleteWebhook(id uuid.UUID) {
	tx.queued.Queue(`UPDATE finalityd.webhooks SET deleted = true, target = '{}' WHERE id = $1`, id)
	tx.Hint(TopicWebhooks)
}

// stirWebhook makes the dispatcher look at a webhook, also if the hint is lost.
func (tx *Tx) stirWebhook(id uuid.UUID) {
	tx.queued.Queue(`UPDATE finalityd.webhooks SET revision = revision + 1 WHERE id = $1`, id)
	tx.Hint(TopicWebhooks)
}
