package schema

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

const (
	keptAttempts = 20
	giveUpBatch  = 1000
)

// DueDelivery is a delivery that is next for its subject.
type DueDelivery struct {
	WebhookID uuid.UUID
	Turn      int64 // unique among all deliveries
	Tries     int   // failed attempts since it was queued or replayed
	Event     wire.Event
	key       DeliveryKey
	subject   string
}

// DeliveryResult is what came of one attempt.
type DeliveryResult struct {
	*DueDelivery
	Attempt   wire.DeliveryAttempt
	Delivered bool
	// RetryIn applies to a failure. No hurry shortens it below AskedWait.
	RetryIn, AskedWait time.Duration
	// GoneAt is the webhook's revision if the receiver answered 410, else 0.
	GoneAt int64
}

// DeliveryWant asks for deliveries of one webhook.
type DeliveryWant struct {
	WebhookID uuid.UUID
	// Retries counts those that have failed before; Oldest and Newest, those that have not.
	Retries, Oldest, Newest int
	// Hurry ends the backoff of the webhook's retries.
	Hurry bool
	// GiveUp fails deliveries whose time has run out, without another attempt.
	GiveUp bool
}

// DeliveryRound is all that the dispatcher has to tell and to ask.
type DeliveryRound struct {
	Results []DeliveryResult
	FanOut  int // how many new events to take for each webhook
	Wants   []DeliveryWant
	Held    []int64 // turns that the dispatcher has in hand
}

// WebhookQueue is what the dispatcher must know of a webhook to tell if there is work.
type WebhookQueue struct {
	ID        uuid.UUID
	Revision  int64
	Behind    bool           // the log has events that it has not been matched against
	NextRetry *time.Duration // until the first retry that is not due yet
}

// RoundReply answers a DeliveryRound.
type RoundReply struct {
	Due     []*DueDelivery
	Queues  []WebhookQueue
	GivenUp int
}

const selectWebhookQueues = `SELECT w.id, w.revision, w.position < c.position,
		(SELECT min(retry_at) - now() FROM finalityd.deliveries WHERE webhook_id = w.id AND retry_at > now())
	FROM finalityd.webhooks w, finalityd.event_counter c WHERE NOT w.deleted`

// WebhookQueues describes every webhook's queue.
func (r Reader) WebhookQueues(ctx context.Context) ([]WebhookQueue, error) {
	return queryAll(ctx, r, pgx.RowToStructByPos[WebhookQueue], selectWebhookQueues)
}

// DeliveryRound records results, turns new events into deliveries and hands out those that are due.
// Handing out writes nothing: only the lease's holder sends, and it knows what it has in hand.
func (tx *Tx) DeliveryRound(ctx context.Context, round DeliveryRound) (reply RoundReply, err error) {
	batch := &pgx.Batch{}
	batch.Queue(lockWebhooks, webhookLockClass)
	if len(round.Results) == 0 {
		// What a crash could lose is made again from the log, so the first send need not wait for the disk.
		batch.Queue(`SET LOCAL synchronous_commit = off`)
	} else if err := queueDeliveryResults(batch, round.Results, &reply); err != nil {
		return reply, err
	}
	if round.FanOut > 0 {
		batch.Queue(fanOut, round.FanOut, deliveryPatience, nil)
	}
	if round.Held == nil {
		round.Held = []int64{} // not null
	}
	for _, want := range round.Wants {
		if want.Hurry {
			batch.Queue(hurryRetries, want.WebhookID)
		}
		if want.GiveUp {
			// The subjects come back with the batch, and must be advanced before anything is handed out.
			if err := tx.giveUpDeliveries(ctx, batch, want.WebhookID, round.Held, &reply); err != nil {
				return reply, err
			}
			batch = &pgx.Batch{}
		}
	}
	queueDeliveryClaims(batch, round, &reply)
	collect(batch, &reply.Queues, pgx.RowToStructByPos[WebhookQueue], selectWebhookQueues)
	err = tx.send(ctx, batch)
	return reply, err
}

// A result that is offered twice, after a commit whose fate was unknown, matches no row the second time.
func queueDeliveryResults(batch *pgx.Batch, results []DeliveryResult, reply *RoundReply) error {
	var (
		webhooks                [][16]byte
		positions, salts, turns []int64
		tries                   []int
		subjects                []string
		attempts                [][]byte
		delivered, gone         []bool
		retryIn, askedWait      []time.Duration
	)
	for _, result := range results {
		result.Attempt.Response = storableText(result.Attempt.Response)
		attempt, err := json.Marshal(result.Attempt)
		if err != nil {
			return err
		}
		webhooks, subjects = append(webhooks, result.WebhookID), append(subjects, result.subject)
		positions, salts = append(positions, result.key.position), append(salts, result.key.salt)
		turns, tries, attempts = append(turns, result.Turn), append(tries, result.Tries), append(attempts, attempt)
		delivered, gone = append(delivered, result.Delivered), append(gone, result.GoneAt != 0)
		retryIn, askedWait = append(retryIn, result.RetryIn), append(askedWait, result.AskedWait)
		if result.GoneAt != 0 {
			batch.Queue(`UPDATE finalityd.webhooks SET revision = revision + 1, pause_reason = $3, paused_at = coalesce(paused_at, now())
				WHERE id = $1 AND revision = $2`, result.WebhookID, result.GoneAt, string(wire.PausedGone))
		}
	}
	batch.Queue(`WITH changed AS (
			UPDATE finalityd.deliveries d SET ready = false, tries = d.tries + 1, attempt_count = attempt_count + 1,
				attempts = array_append(attempts[cardinality(attempts) + 2 - $11:], r.attempt),
				(status, retry_at, not_before, give_up_at, finished_at) = (
					SELECT CASE WHEN r.delivered THEN 'delivered' WHEN again THEN 'pending' ELSE 'failed' END,
						CASE WHEN again THEN now() + r.retry_in END, CASE WHEN again THEN now() + r.asked_wait END,
						CASE WHEN again THEN d.give_up_at END, CASE WHEN NOT again THEN now() END
					FROM (SELECT NOT r.delivered AND (r.gone OR d.give_up_at > (
						SELECT `+webhookClock+` FROM finalityd.webhooks w WHERE w.id = d.webhook_id)) AS again OFFSET 0) verdict)
			FROM unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::bigint[], $5::int[], $6::json[], $7::bool[], $8::bool[], $9::interval[], $10::interval[])
				AS r (webhook_id, position, salt, turn, tries, attempt, delivered, gone, retry_in, asked_wait)
			WHERE (d.webhook_id, d.position, d.salt, d.turn, d.tries) = (r.webhook_id, r.position, r.salt, r.turn, r.tries)
			RETURNING d.webhook_id, d.status
		), `+countFinished+` SELECT count(*) FROM changed WHERE status = 'failed'`,
		webhooks, positions, salts, turns, tries, attempts, delivered, gone, retryIn, askedWait, keptAttempts,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&reply.GivenUp) })
	batch.Queue(advanceSubjects, webhooks, subjects)
	return nil
}

// giveUpDeliveries sends the batch.
func (tx *Tx) giveUpDeliveries(ctx context.Context, batch *pgx.Batch, id uuid.UUID, held []int64, reply *RoundReply) error {
	var webhooks [][16]byte
	var subjects []string
	batch.Queue(`WITH changed AS (
			UPDATE finalityd.deliveries d SET status = 'failed', ready = false, retry_at = NULL, give_up_at = NULL, finished_at = now()
			WHERE ctid = ANY(ARRAY(SELECT ctid FROM finalityd.deliveries
				WHERE webhook_id = $1 AND give_up_at < (SELECT `+webhookClock+` FROM finalityd.webhooks w WHERE id = $1) AND turn <> ALL($2)
				ORDER BY give_up_at, turn LIMIT $3))
			RETURNING d.webhook_id, d.status, d.subject
		), `+countFinished+` SELECT array_agg(webhook_id), array_agg(subject) FROM changed`, id, held, giveUpBatch,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&webhooks, &subjects) })
	if err := tx.send(ctx, batch); err != nil || len(subjects) == 0 {
		return err
	}
	reply.GivenUp += len(subjects)
	_, err := tx.conn.Exec(ctx, advanceSubjects, webhooks, subjects)
	return err
}

func queueDeliveryClaims(batch *pgx.Batch, round DeliveryRound, reply *RoundReply) {
	if len(round.Wants) == 0 {
		return
	}
	var webhooks [][16]byte
	var retries, oldest, newest []int
	for _, want := range round.Wants {
		webhooks, retries = append(webhooks, want.WebhookID), append(retries, want.Retries)
		oldest, newest = append(oldest, want.Oldest), append(newest, want.Newest)
	}
	const free = `SELECT position, salt, turn, tries, type, subject, created_at, data FROM finalityd.deliveries
		WHERE webhook_id = want.id AND turn <> ALL($5::bigint[]) AND `
	collect(batch, &reply.Due, scanDueDelivery, `SELECT want.id, d.position, d.salt, d.turn, d.tries, d.type, d.subject, d.created_at, `+deliveryData+`
		FROM unnest($1::uuid[], $2::int[], $3::int[], $4::int[]) AS want (id, retries, oldest, newest), LATERAL (
			(`+free+`retry_at <= now() ORDER BY retry_at LIMIT want.retries) UNION ALL
			(`+free+`ready ORDER BY turn LIMIT want.oldest) UNION ALL
			(`+free+`ready ORDER BY turn DESC LIMIT want.newest)) d`, webhooks, retries, oldest, newest, round.Held)
}

func scanDueDelivery(row pgx.CollectableRow) (*DueDelivery, error) {
	var d DueDelivery
	err := row.Scan((*[16]byte)(&d.WebhookID), &d.key.position, &d.key.salt, &d.Turn, &d.Tries, (*string)(&d.Event.Type), &d.subject,
		&d.Event.Timestamp, (*[]byte)(&d.Event.Data))
	d.Event.ID, d.Event.Timestamp = d.key.String(), d.Event.Timestamp.UTC()
	return &d, err
}
