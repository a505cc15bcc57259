package schema

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// DeliveryKey names one of a webhook's deliveries, by its event.
type DeliveryKey struct{ position, salt int64 }

// String returns the event's id.
func (k DeliveryKey) String() string { return eventID(k.position, k.salt) }

// MarshalText writes the event's id, so that a key can be part of an idempotency key's fingerprint.
func (k DeliveryKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Before returns a bound that lies just below the key.
func (k DeliveryKey) Before() DeliveryKey { return DeliveryKey{k.position, k.salt - 1} }

// ParseDeliveryKey reads an event's id.
func ParseDeliveryKey(id string) (key DeliveryKey, ok bool) {
	key.position, key.salt, ok = parseEventID(strings.ToLower(strings.TrimSpace(id)))
	return key, ok
}

// DeliveryRange chooses deliveries. Each part that is set narrows it.
type DeliveryRange struct {
	From, To     *DeliveryKey // inclusive
	Since, Until *time.Time   // of the event; Until is exclusive
	Status       wire.DeliveryStatus
}

const inDeliveryRange = `webhook_id = $1 AND (position, salt) >= ($2, $3) AND (position, salt) <= ($4, $5)
	AND ($6::timestamptz IS NULL OR created_at >= $6) AND ($7::timestamptz IS NULL OR created_at < $7) AND ($8 = '' OR status = $8)`

func (r DeliveryRange) args(webhook uuid.UUID, limit int) []any {
	from, to := DeliveryKey{}, DeliveryKey{position: math.MaxInt64}
	if r.From != nil {
		from = *r.From
	}
	if r.To != nil {
		to = *r.To
	}
	return []any{webhook, from.position, from.salt, to.position, to.salt, r.Since, r.Until, string(r.Status), limit}
}

// Deliveries lists a webhook's deliveries, the newest event first.
func (r Reader) Deliveries(ctx context.Context, webhook uuid.UUID, in DeliveryRange, limit int) ([]wire.Delivery, error) {
	return queryAll(ctx, r, func(row pgx.CollectableRow) (d wire.Delivery, err error) {
		var key DeliveryKey
		err = row.Scan(&key.position, &key.salt, &d.Type, &d.Timestamp, &d.Subject, &d.Status, &d.NextAttemptAt, &d.FinishedAt,
			&d.AttemptCount, &d.Attempts)
		d.ID = key.String()
		return d, err
	}, `SELECT position, salt, type, created_at AT TIME ZONE 'UTC', subject, status, retry_at AT TIME ZONE 'UTC',
			finished_at AT TIME ZONE 'UTC', attempt_count, to_json(attempts)
		FROM finalityd.deliveries WHERE `+inDeliveryRange+` ORDER BY position DESC, salt DESC LIMIT $9`, in.args(webhook, limit)...)
}

// Delivery returns one delivery with its event, or ErrNotFound.
func (r Reader) Delivery(ctx context.Context, webhook uuid.UUID, key DeliveryKey) (wire.Delivery, error) {
	data, err := queryOne(ctx, r, pgx.RowTo[[]byte], `SELECT `+deliveryData+` FROM finalityd.deliveries d
		WHERE (webhook_id, position, salt) = ($1, $2, $3)`, webhook, key.position, key.salt)
	if err != nil {
		return wire.Delivery{}, err
	}
	found, err := r.Deliveries(ctx, webhook, DeliveryRange{From: &key, To: &key}, 1)
	if err != nil {
		return wire.Delivery{}, err
	}
	if len(found) == 0 { // pruned between the two statements of a write
		return wire.Delivery{}, ErrNotFound
	}
	d := found[0]
	d.Event = &wire.Event{ID: d.ID, Type: d.Type, Timestamp: d.Timestamp, Data: data}
	return d, nil
}

// DeliveryKeys lists deliveries in the order of the log. The search can be long, so do it before LockWebhook.
func (r Reader) DeliveryKeys(ctx context.Context, webhook uuid.UUID, in DeliveryRange, limit int) ([]DeliveryKey, error) {
	return queryAll(ctx, r, func(row pgx.CollectableRow) (key DeliveryKey, err error) {
		err = row.Scan(&key.position, &key.salt)
		return key, err
	}, `SELECT position, salt FROM finalityd.deliveries WHERE `+inDeliveryRange+` ORDER BY position, salt LIMIT $9`, in.args(webhook, limit)...)
}

// Replay queues finished deliveries of a locked webhook again, behind those that are pending.
// One that is still pending keeps its place, and its retry falls due.
func (tx *Tx) Replay(ctx context.Context, webhook uuid.UUID, keys []DeliveryKey) error {
	var positions, salts []int64
	for _, key := range keys {
		positions, salts = append(positions, key.position), append(salts, key.salt)
	}
	var webhooks [][16]byte
	var subjects []string
	err := tx.conn.QueryRow(ctx, `WITH chosen AS MATERIALIZED (
			SELECT found.*, nextval('finalityd.delivery_turns') AS turn
			FROM unnest($2::bigint[], $3::bigint[]) AS k (position, salt), LATERAL (SELECT ctid AS row, status, retry_at
				FROM finalityd.deliveries WHERE (webhook_id, position, salt) = ($1, k.position, k.salt) LIMIT 1) found
			ORDER BY k.position, k.salt
		), hurried AS (
			UPDATE finalityd.deliveries SET retry_at = now() WHERE ctid = ANY(ARRAY(SELECT row FROM chosen WHERE retry_at > now()))
		), queued AS (
			UPDATE finalityd.deliveries d SET status = 'pending', turn = c.turn, tries = 0, finished_at = NULL,
				give_up_at = (SELECT `+webhookClock+` + $4::interval FROM finalityd.webhooks w WHERE id = $1)
			FROM chosen c WHERE d.ctid = c.row AND c.status <> 'pending'
			RETURNING d.webhook_id, d.subject, c.status
		), counted AS (
			UPDATE finalityd.webhooks SET pending = pending + (SELECT count(*) FROM queued),
				failed = failed - (SELECT count(*) FROM queued WHERE status = 'failed') WHERE id = $1)
		SELECT array_agg(webhook_id), array_agg(subject) FROM queued`, webhook, positions, salts, deliveryPatience).Scan(&webhooks, &subjects)
	tx.queued.Queue(advanceSubjects, webhooks, subjects)
	tx.stirWebhook(webhook)
	return err
}

// AddTestDelivery queues a test event for a locked webhook. The event is not in the log; its id
// sorts among those of its time.
func (tx *Tx) AddTestDelivery(ctx context.Context, webhook uuid.UUID) (DeliveryKey, error) {
	key := DeliveryKey{salt: int64(rand.Uint32())}
	tx.stirWebhook(webhook)
	err := tx.conn.QueryRow(ctx, `WITH w AS (UPDATE finalityd.webhooks SET pending = pending + 1 WHERE id = $1 RETURNING *)
		INSERT INTO finalityd.deliveries (webhook_id, position, salt, type, subject, created_at, data, give_up_at, turn, ready)
		SELECT id, position, $2, $3, $4, now(), $5, `+webhookClock+` + $6::interval, nextval('finalityd.delivery_turns'), true FROM w
		RETURNING position`, webhook, key.salt, string(wire.WebhookTest), fmt.Sprintf("test:%08x", key.salt),
		wire.Ping{WebhookID: webhook.String()}, deliveryPatience).Scan(&key.position)
	return key, err
}
