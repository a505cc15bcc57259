package schema

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
)

func scanID(row pgx.CollectableRow) (id uuid.UUID, err error) {
	err = row.Scan((*[16]byte)(&id))
	return id, err
}

// RequestsInSlots returns the requests of any of the slots, declared or confirmed.
func (r Reader) RequestsInSlots(ctx context.Context, chainID uint64, slots []chain.Slot) ([]uuid.UUID, error) {
	if len(slots) == 0 {
		return nil, nil
	}
	senders, nonces := make([][]byte, len(slots)), make([]int64, len(slots))
	for i := range slots {
		senders[i], nonces[i] = slots[i].From[:], int64(slots[i].Nonce)
	}
	return queryAll(ctx, r, scanID, `SELECT id FROM (SELECT DISTINCT * FROM unnest($2::bytea[], $3::bigint[])) AS slot (sender, nonce),
		LATERAL (SELECT id, chain_id FROM finalityd.requests WHERE sender = slot.sender AND nonce = slot.nonce OFFSET 0) AS found
		WHERE chain_id = $1`, chainID, senders, nonces)
}

// RequestsRestingOn returns the requests that have evidence at or above a height.
func (r Reader) RequestsRestingOn(ctx context.Context, chainID, from uint64) ([]uuid.UUID, error) {
	return queryAll(ctx, r, scanID, selectRestingOn, chainID, from)
}

const selectRestingOn = `SELECT id FROM finalityd.requests WHERE chain_id = $1 AND evidence_block >= $2`
