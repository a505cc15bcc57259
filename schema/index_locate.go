package schema

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
)

// Location is an indexed transaction that a key leads to.
type Location struct {
	Key   chain.Key
	Block chain.Ref
	Tx    chain.Hash
}

// hashColumn scans a bytea into a hash.
type hashColumn chain.Hash

func (h *hashColumn) ScanBytes(src []byte) error { return (*chain.Hash)(h).Scan(src) }

// Locate returns where the keys lead in the blocks [from, end).
func (r Reader) Locate(ctx context.Context, chainID uint64, keys []chain.Key, from, end uint64) ([]Location, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	// The range is compared as a sum so that it is a filter: the keys must pick the index.
	matches := func(table indexTable, column string) string {
		return `SELECT ` + column + ` AS key, block_number, hash FROM ` + table.of(chainID) + ` WHERE ` + column + ` = ANY($1)`
	}
	return queryAll(ctx, r, func(row pgx.CollectableRow) (l Location, err error) {
		err = row.Scan((*int64)(&l.Key), &l.Block.Number, (*hashColumn)(&l.Block.Hash), (*hashColumn)(&l.Tx))
		return l, err
	}, `SELECT key, block_number, (SELECT hash FROM `+blocksTable.of(chainID)+` WHERE block_number = found.block_number), hash
		FROM (`+matches(transactionsTable, "hash_key")+` UNION ALL `+matches(transactionsTable, "slot_key")+` UNION ALL `+matches(locatorsTable, "key")+`) AS found
		WHERE block_number + 0 >= $2 AND block_number + 0 < $3`, keyArray(keys), from, end)
}

func selectHeaders(chainID uint64) string {
	return `SELECT block_number, hash, parent_hash, block_time FROM ` + blocksTable.of(chainID)
}

func scanHeader(row pgx.CollectableRow) (h chain.Header, err error) {
	err = row.Scan(&h.Number, (*hashColumn)(&h.Hash), (*hashColumn)(&h.Parent), &h.Time)
	return h, err
}

// HeaderAt returns the indexed block at a height, or ErrNotFound.
func (r Reader) HeaderAt(ctx context.Context, chainID, number uint64) (chain.Header, error) {
	return queryOne(ctx, r, scanHeader, selectHeaders(chainID)+` WHERE block_number = $1`, number)
}

// Headers returns the indexed blocks with heights in [from, to], lowest first.
func (r Reader) Headers(ctx context.Context, chainID, from, to uint64) ([]chain.Header, error) {
	return queryAll(ctx, r, scanHeader, selectHeaders(chainID)+` WHERE block_number BETWEEN $1 AND $2 ORDER BY block_number`, from, to)
}

// FirstHeaderFrom returns the lowest indexed block at or above a height, which the chain may have skipped, or ErrNotFound.
// The index must not be empty.
func (r Reader) FirstHeaderFrom(ctx context.Context, c *Chain, height uint64) (chain.Header, error) {
	return queryOne(ctx, r, scanHeader, selectHeaders(c.ID)+` WHERE block_number BETWEEN $1 AND $2 ORDER BY block_number LIMIT 1`,
		max(height, c.Oldest), c.Indexed.Number)
}

// LastHeaderBelow returns the highest indexed block below a height, or ErrNotFound.
func (r Reader) LastHeaderBelow(ctx context.Context, c *Chain, height uint64) (chain.Header, error) {
	return queryOne(ctx, r, scanHeader, selectHeaders(c.ID)+` WHERE block_number >= $1 AND block_number < $2 ORDER BY block_number DESC LIMIT 1`,
		c.Oldest, height)
}

// FirstHeaderAtTime returns the first block in [from, end) whose time is at least seconds, or ErrNotFound.
func (r Reader) FirstHeaderAtTime(ctx context.Context, chainID, seconds, from, end uint64) (chain.Header, error) {
	return queryOne(ctx, r, scanHeader, selectHeaders(chainID)+` WHERE block_time >= $1 AND block_number >= $2 AND block_number < $3
		ORDER BY block_number LIMIT 1`, seconds, from, end)
}
