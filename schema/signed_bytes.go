package schema

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// SignedBytes is the newest transaction of a request that has a route.
type SignedBytes struct {
	RequestID uuid.UUID
	Hash      chain.Hash
	Raw       []byte
	Cancels   bool
}

// Sending is how far the sending of a request's bytes has got.
type Sending struct {
	RequestID uuid.UUID
	Hash      chain.Hash
	Attempts  int
	// Rejections counts the permanent ones in a row.
	Rejections int
	// Answered is whether the route has replied to any of the attempts.
	Answered bool
	// Wait is how long from now the next attempt is due.
	Wait time.Duration
}

const notSentYet = `(attempts, rejections, answered, resend_at) = (0, 0, false, now())`

// KeepBytes stores the bytes of requests that the transaction has locked or is adding, in place of
// any others. Bytes that are there already keep their backoff.
func (tx *Tx) KeepBytes(all []SignedBytes) {
	if len(all) == 0 {
		return
	}
	var ids [][16]byte
	var hashes, raws [][]byte
	var cancels []bool
	for i := range all {
		signed := &all[i]
		ids, hashes = append(ids, signed.RequestID), append(hashes, signed.Hash[:])
		raws, cancels = append(raws, signed.Raw), append(cancels, signed.Cancels)
	}
	tx.queued.Queue(`INSERT INTO finalityd.signed_bytes AS old (request_id, hash, raw, cancels)
		SELECT * FROM unnest($1::uuid[], $2::bytea[], $3::bytea[], $4::bool[])
		ON CONFLICT (request_id) DO UPDATE SET hash = excluded.hash, raw = excluded.raw, cancels = excluded.cancels, `+notSentYet+`
		WHERE (old.hash, old.raw) <> (excluded.hash, excluded.raw)`, ids, hashes, raws, cancels)
}

// EraseBytes deletes the bytes of locked requests.
func (tx *Tx) EraseBytes(ids []uuid.UUID) {
	if len(ids) > 0 {
		tx.queued.Queue(`DELETE FROM finalityd.signed_bytes WHERE request_id = ANY($1)`, uuids(ids))
	}
}

// Sendings returns the progress of those of the requests that have bytes.
func (r Reader) Sendings(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Sending, error) {
	found, err := queryAll(ctx, r, func(row pgx.CollectableRow) (*Sending, error) {
		var sending Sending
		var hash []byte
		err := row.Scan((*[16]byte)(&sending.RequestID), &hash, &sending.Attempts, &sending.Rejections, &sending.Answered, &sending.Wait)
		copy(sending.Hash[:], hash)
		return &sending, err
	}, `SELECT request_id, hash, attempts, rejections, answered, greatest(resend_at - clock_timestamp(), '0')
		FROM finalityd.signed_bytes WHERE request_id = ANY($1)`, uuids(ids))
	byID := make(map[uuid.UUID]*Sending, len(found))
	for _, sending := range found {
		byID[sending.RequestID] = sending
	}
	return byID, err
}

// SaveSendings stores the progress of locked requests.
func (tx *Tx) SaveSendings(sendings []*Sending) {
	if len(sendings) == 0 {
		return
	}
	var ids [][16]byte
	var attempts, rejections []int
	var answered []bool
	var waits []time.Duration
	for _, sending := range sendings {
		ids, attempts, rejections = append(ids, sending.RequestID), append(attempts, sending.Attempts), append(rejections, sending.Rejections)
		answered, waits = append(answered, sending.Answered), append(waits, sending.Wait)
	}
	tx.queued.Queue(`UPDATE finalityd.signed_bytes
		SET attempts = new.attempts, rejections = new.rejections, answered = new.answered, resend_at = now() + wait
		FROM unnest($1::uuid[], $2::int[], $3::int[], $4::bool[], $5::interval[]) AS new (id, attempts, rejections, answered, wait)
		WHERE request_id = new.id AND request_id = ANY($1)`, ids, attempts, rejections, answered, waits)
}

// DueSends returns the requests whose send task is due, oldest first. Among those that came due
// together, the limit cuts off the highest nonces.
func (r Reader) DueSends(ctx context.Context, chainID uint64, route string, repeats bool, limit int) ([]uuid.UUID, error) {
	return queryAll(ctx, r, scanID, `SELECT request_id FROM `+dueTasks+`
		ORDER BY due_at, (SELECT nonce FROM finalityd.requests WHERE id = request_id) LIMIT $4`,
		chainID, string(TaskSend(route)), repeats, limit)
}

// BytesToSend is the last check before a send. It returns ErrLeaseLost, or ErrNotFound if the bytes
// have been replaced or the request is no longer pending.
//
// It is also what stops a broadcast in an operation's conflict: while another request of the
// operation is not safe to resend, only a cancellation goes out. Reading that here, rather than
// marking the other request, needs no lock out of order.
func (r Reader) BytesToSend(ctx context.Context, lease Lease, id uuid.UUID, hash chain.Hash) (raw []byte, err error) {
	var epoch int64
	_, err = queryOne(ctx, r, scanInto(&epoch, &raw), `SELECT epoch, (
			SELECT raw FROM finalityd.signed_bytes JOIN finalityd.requests AS own ON id = request_id
			WHERE request_id = $2 AND hash = $3 AND status || '' = $4 AND (cancels OR NOT EXISTS (
				SELECT FROM finalityd.requests WHERE operation_id = own.operation_id AND id <> own.id AND status NOT IN ($5, $6))))
		FROM finalityd.leases WHERE name = $1`,
		lease.name, [16]byte(id), hash[:], string(wire.Pending), string(wire.Failed), string(wire.Cancelled))
	switch {
	case err != nil:
		return nil, err
	case epoch != lease.epoch:
		return nil, ErrLeaseLost
	case raw == nil:
		return nil, ErrNotFound
	}
	return raw, nil
}

// WantsSending reports whether a request's bytes, if it has any, should be going out.
func WantsSending(request *settle.Request) bool {
	return request.Terms.Route != "" && request.State.Status == wire.Pending && !request.SlotTaken()
}

// scheduleBroadcast has the broadcaster look at those of the changed requests that have a route.
func (tx *Tx) scheduleBroadcast(changed []*Record) {
	type queue struct {
		chainID uint64
		kind    TaskKind
	}
	owed := map[queue][]Task{}
	var resumed [][16]byte
	for _, record := range changed {
		var kind TaskKind
		switch route := record.Terms.Route; {
		case WantsSending(record.Request):
			kind = TaskSend(route)
			if record.revision > 0 && record.storedStatus != wire.Pending {
				resumed = append(resumed, record.ID)
			}
		case route != "" && record.SlotTaken():
			kind = TaskErase
		default:
			continue
		}
		at := queue{record.ChainID, kind}
		owed[at] = append(owed[at], Task{RequestID: record.ID})
	}
	for at, tasks := range owed {
		tx.Schedule(at.chainID, at.kind, tasks)
	}
	if len(resumed) > 0 {
		tx.queued.Queue(`UPDATE finalityd.signed_bytes SET `+notSentYet+` WHERE request_id = ANY($1)`, resumed)
	}
}
