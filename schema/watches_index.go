package schema

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
)

// TokenReadings returns what tokens the indexed blocks in [from, to] moved, lowest first.
func (r Reader) TokenReadings(ctx context.Context, chainID, from, to uint64) ([]deposit.Reading, error) {
	headers, err := r.Headers(ctx, chainID, from, to)
	if err != nil {
		return nil, err
	}
	// The index keeps the logs that a node shows for a failed transaction. They moved nothing.
	logs, err := queryAll(ctx, r, func(row pgx.CollectableRow) (log deposit.TokenLog, err error) {
		var amount []byte
		err = row.Scan(&log.Block, &log.Index, (*hashColumn)(&log.Tx), (*addressColumn)(&log.Token), (*addressColumn)(&log.From), (*addressColumn)(&log.To), &amount)
		log.Asset = chain.ERC20
		log.Amount.SetBytes(amount)
		return log, err
	}, `SELECT block_number, log_index, hash, token, sender, recipient, amount FROM `+transfersTable.of(chainID)+`
		WHERE block_number BETWEEN $1 AND $2
			AND (block_number, hash) NOT IN (SELECT block_number, hash FROM `+transactionsTable.of(chainID)+` WHERE block_number BETWEEN $1 AND $2 AND NOT succeeded)
		ORDER BY block_number, position`, from, to)
	return deposit.ReadTokens(headers, logs), err
}

// addressColumn scans a bytea into an address.
type addressColumn chain.Address

func (a *addressColumn) ScanBytes(src []byte) error { return (*chain.Address)(a).Scan(src) }
