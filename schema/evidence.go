package schema

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// HighestEvidenceBelow returns the highest block below a height on which a request or a watched transfer rests, or nil.
func (r Reader) HighestEvidenceBelow(ctx context.Context, chainID, height uint64) (*chain.Ref, error) {
	highest, err := r.highestSightingBelow(ctx, chainID, height)
	if err != nil {
		return nil, err
	}
	transfer, err := queryOne(ctx, r, pgx.RowTo[wire.WatchedTransfer], `SELECT transfer FROM finalityd.watched_transfers
		WHERE chain_id = $1 AND block_number < $2 AND EXISTS (SELECT FROM finalityd.watches WHERE id = watch_id OFFSET 0)
		ORDER BY block_number DESC LIMIT 1`, chainID, height)
	if errors.Is(err, ErrNotFound) || err == nil && highest != nil && highest.Number >= transfer.BlockNumber {
		return highest, nil
	}
	return &chain.Ref{Number: transfer.BlockNumber, Hash: common.HexToHash(transfer.BlockHash)}, err
}

// highestSightingBelow returns the highest block below a height in which any request has seen a transaction, or nil.
func (r Reader) highestSightingBelow(ctx context.Context, chainID, height uint64) (*chain.Ref, error) {
	evidence, err := queryAll(ctx, r, pgx.RowTo[settle.Evidence], `
		(SELECT evidence FROM finalityd.requests WHERE chain_id = $1 AND evidence_block >= $2) UNION ALL
		(SELECT evidence FROM finalityd.requests WHERE chain_id = $1 AND evidence_block < $2 ORDER BY evidence_block DESC LIMIT 1)`, chainID, height)
	var highest *chain.Ref
	for _, e := range evidence {
		for _, sighting := range e.Sightings {
			if block := sighting.Block.Ref; block.Number < height && (highest == nil || block.Number > highest.Number) {
				highest = &block
			}
		}
	}
	return highest, err
}
