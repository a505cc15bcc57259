package schema

import (
	"context"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/holiman/uint256"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// hexColumn scans a bytea into lower-case hex, and null into the empty string.
type hexColumn string

func (h *hexColumn) ScanBytes(src []byte) error {
	if src != nil {
		*h = hexColumn(hexutil.Encode(src))
	}
	return nil
}

// amountColumn scans a big-endian bytea into decimal.
type amountColumn wire.Amount

func (a *amountColumn) ScanBytes(src []byte) error {
	*a = amountColumn(new(uint256.Int).SetBytes(src).Dec())
	return nil
}

// Rows below a chain's oldest block linger until their partition is dropped, so every read here takes
// the Chain of its own snapshot and leaves them out.

func (r Reader) blockWhere(ctx context.Context, c *Chain, condition string, value any) (wire.Block, error) {
	return queryOne(ctx, r, func(row pgx.CollectableRow) (b wire.Block, err error) {
		var seconds uint64
		err = row.Scan(&b.Number, (*hexColumn)(&b.Hash), (*hexColumn)(&b.ParentHash), &seconds, &b.TransactionCount)
		b.Timestamp = chain.Timestamp(seconds)
		return b, err
	}, `SELECT block_number, hash, parent_hash, block_time, transaction_count FROM `+blocksTable.of(c.ID)+`
		WHERE `+condition+` AND block_number + 0 >= $2`, value, c.Oldest)
}

// BlockByNumber returns an indexed block, or ErrNotFound.
func (r Reader) BlockByNumber(ctx context.Context, c *Chain, number uint64) (wire.Block, error) {
	return r.blockWhere(ctx, c, `block_number = $1`, number)
}

// BlockByHash returns an indexed block, or ErrNotFound.
func (r Reader) BlockByHash(ctx context.Context, c *Chain, hash chain.Hash) (wire.Block, error) {
	return r.blockWhere(ctx, c, `hash = $1`, hash[:])
}

// HeadersAt returns the indexed blocks at any of the heights.
func (r Reader) HeadersAt(ctx context.Context, c *Chain, heights []uint64) ([]chain.Header, error) {
	if len(heights) == 0 {
		return nil, nil
	}
	return queryAll(ctx, r, scanHeader, selectHeaders(c.ID)+` WHERE block_number = ANY($1) AND block_number + 0 >= $2`, heights, c.Oldest)
}

func selectTransactions(chainID uint64) string {
	return `SELECT hash, block_number, (SELECT hash FROM ` + blocksTable.of(chainID) + ` WHERE block_number = t.block_number),
		position, sender, recipient, nonce, value, succeeded::int FROM ` + transactionsTable.of(chainID) + ` AS t `
}

func scanTransaction(row pgx.CollectableRow) (tx wire.Transaction, err error) {
	var to string
	var nonce *int64
	err = row.Scan((*hexColumn)(&tx.Hash), &tx.BlockNumber, (*hexColumn)(&tx.BlockHash), &tx.TransactionIndex,
		(*hexColumn)(&tx.From), (*hexColumn)(&to), &nonce, (*amountColumn)(&tx.Value), &tx.ReceiptStatus)
	if to != "" {
		tx.To = &to
	}
	if nonce != nil {
		tx.Nonce = new(uint64(*nonce))
	}
	return tx, err
}

// A crowd that asks for transactions has mostly been woken by the newest blocks. Those are searched
// first, so that not every partition is probed for every hash.
const (
	crowdSize    = 32
	recentBlocks = 128
)

// Transactions returns those of the hashes that are indexed. A hash that stands in two blocks is given in the newer.
func (r Reader) Transactions(ctx context.Context, c *Chain, hashes []chain.Hash) (map[chain.Hash]wire.Transaction, error) {
	found := make(map[chain.Hash]wire.Transaction, len(hashes))
	search := func(blocks string, from uint64) error {
		var keys []int64
		wanted := map[string]chain.Hash{}
		for _, hash := range hashes {
			if _, done := found[hash]; !done {
				keys, wanted[hash.Hex()] = append(keys, int64(chain.HashKey(hash))), hash
			}
		}
		if len(keys) == 0 {
			return nil
		}
		txs, err := queryAll(ctx, r, scanTransaction, selectTransactions(c.ID)+`WHERE hash_key = ANY($1) AND `+blocks, keys, from)
		for _, tx := range txs {
			if hash, ok := wanted[tx.Hash]; ok && tx.BlockNumber >= found[hash].BlockNumber {
				found[hash] = tx
			}
		}
		return err
	}
	if len(hashes) >= crowdSize && c.Indexed != nil && c.Indexed.Number > c.Oldest+recentBlocks {
		if err := search(`block_number > $2`, c.Indexed.Number-recentBlocks); err != nil {
			return nil, err
		}
	}
	return found, search(`block_number + 0 >= $2`, c.Oldest)
}

// TransactionInSlot returns the newest indexed transaction that was sent with a nonce, or ErrNotFound.
func (r Reader) TransactionInSlot(ctx context.Context, c *Chain, slot chain.Slot) (wire.Transaction, error) {
	return queryOne(ctx, r, scanTransaction, selectTransactions(c.ID)+`WHERE slot_key = $1 AND sender = $2 AND nonce = $3
		AND block_number + 0 >= $4 ORDER BY block_number + 0 DESC LIMIT 1`, int64(slot.Key()), slot.From[:], int64(slot.Nonce), c.Oldest)
}

// HashKeysAbove returns the key of every transaction in the blocks above a height.
func (r Reader) HashKeysAbove(ctx context.Context, chainID, height uint64) ([]chain.Key, error) {
	return queryAll(ctx, r, func(row pgx.CollectableRow) (key chain.Key, err error) {
		err = row.Scan((*int64)(&key))
		return key, err
	}, `SELECT hash_key FROM `+transactionsTable.of(chainID)+` WHERE block_number > $1`, height)
}

// Placed is an item with its place in a list.
type Placed[T any] struct {
	Position int64
	Item     T
}

// Reorgs returns up to limit of a chain's reorgs at or before a position, newest first.
func (r Reader) Reorgs(ctx context.Context, chainID uint64, atOrBefore int64, limit int) ([]Placed[wire.Reorg], error) {
	return queryAll(ctx, r, pgx.RowToStructByPos[Placed[wire.Reorg]], `SELECT position, reorg FROM finalityd.reorgs
		WHERE chain_id = $1 AND position <= $2 ORDER BY position DESC LIMIT $3`, chainID, atOrBefore, limit)
}

// IndexErrors returns up to limit of the errors at or before a block, highest block first.
func (r Reader) IndexErrors(ctx context.Context, chainID uint64, atOrBefore int64, limit int) ([]wire.IndexError, error) {
	return queryAll(ctx, r, func(row pgx.CollectableRow) (e wire.IndexError, err error) {
		err = row.Scan(&e.BlockNumber, &e.Message, &e.Attempts, &e.FirstSeen, &e.LastSeen, &e.ResolvedAt)
		e.FirstSeen, e.LastSeen = e.FirstSeen.UTC(), e.LastSeen.UTC()
		if e.ResolvedAt != nil {
			e.ResolvedAt = new(e.ResolvedAt.UTC())
		}
		return e, err
	}, `SELECT block_number, message, attempts, first_seen, last_seen, resolved_at FROM finalityd.index_errors
		WHERE chain_id = $1 AND block_number <= $2 ORDER BY block_number DESC LIMIT $3`, chainID, atOrBefore, limit)
}
