package schema

import (
	"context"
	"math"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
)

// Claim says that a request waits for a key.
type Claim struct {
	Key       chain.Key
	RequestID uuid.UUID
}

// keyArray spares pgx the reflection that it uses for a slice of a named type.
func keyArray(keys []chain.Key) []int64 {
	plain := make([]int64, len(keys))
	for i, key := range keys {
		plain[i] = int64(key)
	}
	return plain
}

// Claims returns who waits for any of the keys.
func (r Reader) Claims(ctx context.Context, chainID uint64, keys []chain.Key) ([]Claim, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return queryAll(ctx, r, scanClaim, selectClaims, chainID, keyArray(keys))
}

const selectClaims = `SELECT key, request_id FROM finalityd.request_keys WHERE key = ANY($2) AND chain_id + 0 = $1`

func scanClaim(row pgx.CollectableRow) (claim Claim, err error) {
	err = row.Scan((*int64)(&claim.Key), (*[16]byte)(&claim.RequestID))
	return claim, err
}

// KeyPage is a run of stored keys.
type KeyPage struct {
	// Keys has every key of the chain up to Through, and perhaps another chain's.
	Keys    []chain.Key
	Through chain.Key
}

// ClaimedKeys reads up to limit stored keys, of whatever chain, from one key upwards.
func (r Reader) ClaimedKeys(ctx context.Context, chainID uint64, from chain.Key, limit int) (KeyPage, error) {
	var keys []int64
	var last *int64
	_, err := queryOne(ctx, r, scanInto(&keys, &last), `SELECT array_agg(key) FILTER (WHERE chain_id = $1), CASE count(*) WHEN $3 THEN max(key) END
		FROM (SELECT key, chain_id FROM finalityd.request_keys WHERE key >= $2 ORDER BY key LIMIT $3) AS page`, chainID, int64(from), limit)
	page := KeyPage{Through: math.MaxInt64}
	if last != nil { // the limit may have cut off this chain's claim to the last key
		keys, page.Through = append(keys, *last), chain.Key(*last)
	}
	for _, key := range keys {
		page.Keys = append(page.Keys, chain.Key(key))
	}
	return page, err
}

// AddClaims has every later block matched against the keys. It is for the chain's writer alone.
func (tx *Tx) AddClaims(chainID uint64, claims []Claim) {
	if len(claims) == 0 {
		return
	}
	keys, ids := claimColumns(claims)
	tx.queued.Queue(`INSERT INTO finalityd.request_keys SELECT key, $1, id FROM unnest($2::bigint[], $3::uuid[]) AS c (key, id)
		ON CONFLICT DO NOTHING`, chainID, keys, ids)
}

// DropClaims undoes AddClaims.
func (tx *Tx) DropClaims(claims []Claim) {
	if len(claims) > 0 {
		keys, ids := claimColumns(claims)
		tx.queued.Queue(`DELETE FROM finalityd.request_keys USING unnest($1::bigint[], $2::uuid[]) AS c (dropped, id)
			WHERE key = ANY($1) AND key = dropped AND request_id = id`, keys, ids)
	}
}

func claimColumns(claims []Claim) (keys []int64, ids [][16]byte) {
	for _, claim := range claims {
		keys, ids = append(keys, int64(claim.Key)), append(ids, claim.RequestID)
	}
	return keys, ids
}
