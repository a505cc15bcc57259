package schema

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
	"github.com/finalityd/finalityd/wire"
)

// woken selects the rows of a table whose wake has been reached, from the low end of its index. It takes wakeArgs.
func woken(table string) string {
	return `SELECT due.* FROM unnest(@marks::text[], @heights::bigint[]) AS reached (mark, height), LATERAL (SELECT * FROM finalityd.` + table + `
		WHERE chain_id = @chain AND wake_mark = mark AND wake_height <= height ORDER BY wake_height LIMIT @limit) AS due LIMIT @limit`
}

func wakeArgs(chainID uint64, reached deposit.Heights, limit int) pgx.NamedArgs {
	var marks []string
	var heights []uint64
	for mark, height := range reached {
		marks, heights = append(marks, string(mark)), append(heights, height)
	}
	return pgx.NamedArgs{"chain": chainID, "marks": marks, "heights": heights, "limit": limit}
}

// entries reads the transfers that a query selects, lowest first. Those of deleted watches are dropped for good.
func (tx *Tx) entries(ctx context.Context, transfers string, args pgx.NamedArgs) (entries []*deposit.Entry, selected int, err error) {
	var goneIDs [][]byte
	var goneWatches [][16]byte
	rows, err := queryAll(ctx, tx.Reader, func(row pgx.CollectableRow) (none struct{}, err error) {
		var e deposit.Entry
		var id []byte
		var finality *string
		if err := row.Scan(&id, (*[16]byte)(&e.Watch), &e.WatchedTransfer, &finality); err != nil {
			return none, err
		}
		if finality == nil {
			goneIDs, goneWatches = append(goneIDs, id), append(goneWatches, e.Watch)
		} else {
			e.Transfer, e.Finality, entries = chain.Hash(id), wire.Finality(*finality), append(entries, &e)
		}
		return none, nil
	}, `SELECT transfer_id, watch_id, transfer, (SELECT finality FROM finalityd.watches WHERE id = watch_id)
		FROM (`+transfers+`) AS t ORDER BY block_number`, args)
	if len(goneIDs) > 0 {
		tx.queued.Queue(`DELETE FROM finalityd.watched_transfers WHERE transfer_id = ANY($1) AND watch_id = ANY($2)`, goneIDs, goneWatches)
	}
	return entries, len(rows), err
}

// TransfersFrom returns the transfers that stand in blocks at or above a height.
func (tx *Tx) TransfersFrom(ctx context.Context, chainID, from uint64) ([]*deposit.Entry, error) {
	entries, _, err := tx.entries(ctx, `SELECT * FROM finalityd.watched_transfers WHERE chain_id = @chain AND block_number >= @from`,
		pgx.NamedArgs{"chain": chainID, "from": from})
	return entries, err
}

// KnownTransfers returns what is stored, for any watch, of transfers that have been found.
func (tx *Tx) KnownTransfers(ctx context.Context, found []*deposit.Entry) ([]*deposit.Entry, error) {
	if len(found) == 0 {
		return nil, nil
	}
	ids := make([][]byte, len(found))
	for i, e := range found {
		ids[i] = e.Transfer[:]
	}
	entries, _, err := tx.entries(ctx, `SELECT * FROM finalityd.watched_transfers WHERE transfer_id = ANY((SELECT @ids::bytea[])::bytea[])`, pgx.NamedArgs{"ids": ids})
	return entries, err
}

// OfLiveWatches returns the transfers whose watch has not been deleted.
func (tx *Tx) OfLiveWatches(ctx context.Context, found []*deposit.Entry) ([]*deposit.Entry, error) {
	if len(found) == 0 {
		return nil, nil
	}
	ids := make([][16]byte, len(found))
	for i, e := range found {
		ids[i] = e.Watch
	}
	gone, err := queryAll(ctx, tx.Reader, scanID, `SELECT DISTINCT found FROM unnest($1::uuid[]) AS found
		WHERE NOT EXISTS (SELECT FROM finalityd.watches WHERE id = found OFFSET 0)`, ids)
	return slices.DeleteFunc(slices.Clone(found), func(e *deposit.Entry) bool { return slices.Contains(gone, e.Watch) }), err
}

// DueTransfers returns up to limit included transfers whose wake has been reached, and whether there may be more.
func (tx *Tx) DueTransfers(ctx context.Context, chainID uint64, heights deposit.Heights, limit int) ([]*deposit.Entry, bool, error) {
	entries, selected, err := tx.entries(ctx, woken("watched_transfers"), wakeArgs(chainID, heights, limit))
	return entries, selected == limit, err
}

// SaveTransfers stores transfers, with the events that report their changes.
func (tx *Tx) SaveTransfers(chainID uint64, entries []*deposit.Entry, events []deposit.Event) error {
	if len(entries) == 0 {
		return nil
	}
	n := len(entries)
	ids, watches, documents := make([][]byte, n), make([][16]byte, n), make([][]byte, n)
	blocks, marks, heights := make([]*uint64, n), make([]*string, n), make([]uint64, n)
	for i, e := range entries {
		document, err := json.Marshal(e.WatchedTransfer)
		if err != nil {
			return err
		}
		wake := e.Wake()
		ids[i], watches[i], documents[i], heights[i] = e.Transfer[:], e.Watch, document, wake.Height
		if e.Status != wire.TransferIsReorged {
			blocks[i] = &e.BlockNumber
		}
		if e.Status == wire.TransferIsIncluded {
			marks[i] = new(string(wake.Mark))
		}
	}
	tx.queued.Queue(`INSERT INTO finalityd.watched_transfers (chain_id, transfer_id, watch_id, block_number, wake_mark, wake_height, transfer)
		SELECT $1, * FROM unnest($2::bytea[], $3::uuid[], $4::bigint[], $5::text[], $6::bigint[], $7::json[])
		ON CONFLICT (transfer_id, watch_id) DO UPDATE SET block_number = excluded.block_number, wake_mark = excluded.wake_mark,
			wake_height = excluded.wake_height, transfer = excluded.transfer`, chainID, ids, watches, blocks, marks, heights, documents)
	for _, event := range events {
		tx.Emit(NewEvent{ChainID: chainID, Type: event.Type, Subject: event.Data.TransferID, Data: event.Data})
	}
	return nil
}
