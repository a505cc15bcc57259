package schema

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// TransferFilter selects transfers. A nil field selects all.
type TransferFilter struct {
	// Address is the sender or the recipient.
	Address, Token *chain.Address
	Block          *uint64
	// FromBlock and FromPosition are the first place to return.
	FromBlock    uint64
	FromPosition int64
}

// A bitmap scan would read all that a partition has of an address before it gave the first row.
const withoutBitmaps = `SET LOCAL enable_bitmapscan = off`

// Transfers returns up to limit transfers in the order of the chain, each with its position in its block.
func (r Reader) Transfers(ctx context.Context, c *Chain, filter TransferFilter, limit int) ([]Placed[wire.Transfer], error) {
	sql, args := transfersQuery(c, filter, limit)
	var batch pgx.Batch
	var page []Placed[wire.Transfer]
	batch.Queue(withoutBitmaps)
	collect(&batch, &page, func(row pgx.CollectableRow) (placed Placed[wire.Transfer], err error) {
		t := &placed.Item
		var seconds uint64
		err = row.Scan(&t.BlockNumber, &placed.Position, &t.LogIndex, (*hexColumn)(&t.Hash), (*hexColumn)(&t.Token), (*hexColumn)(&t.From),
			(*hexColumn)(&t.To), (*amountColumn)(&t.Amount), (*hexColumn)(&t.BlockHash), &seconds)
		t.BlockTime = chain.Timestamp(seconds)
		return placed, err
	}, sql, args)
	err := r.send(ctx, &batch)
	return page, err
}

// transfersQuery walks an index in block order, to the end of the block in which the page is full, and
// sorts only that. So a page costs the same however many transfers an address has.
func transfersQuery(c *Chain, filter TransferFilter, limit int) (string, pgx.NamedArgs) {
	first, last := max(filter.FromBlock, c.Oldest), uint64(0)
	if c.Indexed != nil {
		last = c.Indexed.Number
	}
	if only := filter.Block; only != nil {
		first, last = max(first, *only), min(last, *only)
	}
	args := pgx.NamedArgs{"block": filter.FromBlock, "position": filter.FromPosition, "limit": limit}
	where := `(block_number + 0 > @block OR position >= @position::bigint)`
	if filter.Token != nil {
		where, args["token"] = where+` AND token = @token`, filter.Token[:]
	}
	walk := func(condition, order string) string {
		return `(SELECT block_number, position, log_index, hash, token, sender, recipient, amount FROM ` + transfersTable.of(c.ID) +
			` WHERE ` + condition + ` ORDER BY ` + order + ` FETCH FIRST (@limit) ROWS WITH TIES)`
	}
	// The key alone bounds the blocks, so that the planner cannot take their index and sort.
	walkAddress := func(column string, address chain.Address) string {
		args["address"], args["low"], args["high"] = address[:], addressKey(address, first), addressKey(address, last)
		return walk(where+` AND `+column+` = @address AND `+column+`_key BETWEEN @low AND @high`, column+`_key`)
	}
	var found string
	switch {
	case filter.Address != nil: // a token is nearly always the busier
		found = walkAddress("sender", *filter.Address) + ` UNION ` + walkAddress("recipient", *filter.Address)
	case filter.Token != nil:
		found = walkAddress("token", *filter.Token)
	default:
		args["first"], args["last"] = first, last
		found = walk(where+` AND block_number BETWEEN @first AND @last`, `block_number`)
	}
	return `SELECT page.*, block.* FROM (SELECT * FROM (` + found + `) AS found ORDER BY block_number, position LIMIT @limit) AS page,
		LATERAL (SELECT hash, block_time FROM ` + blocksTable.of(c.ID) + ` WHERE block_number = page.block_number OFFSET 0) AS block
		ORDER BY block_number, position`, args
}
