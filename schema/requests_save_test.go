package schema

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// Each attempt to send is such an entry, and would put off the verdict that the writer is about to commit.
func TestAnEntryInItsHistoryAloneLeavesARequestUnchanged(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), openReplica(t, pgtest.URL(t))
	require.NoError(t, store.AddChain(ctx, 1, wire.Finalized))
	request, err := settle.New(uuid.Must(uuid.NewV7()), 1, settle.Terms{
		Hashes: []settle.SavedHash{{Hash: chain.Hash{1}, Purpose: settle.Original}}, CreatedAt: time.Now(),
	})
	require.NoError(t, err)
	ids := []uuid.UUID{request.ID}
	require.NoError(t, store.Write(ctx, func(tx *Tx) error { return tx.Save(ctx, []*Record{{Request: request}}) }))
	read, err := Get(ctx, store, func(r Reader) ([]*Record, error) { return r.Records(ctx, ids) })
	require.NoError(t, err)

	require.NoError(t, store.Write(ctx, func(tx *Tx) error {
		records, err := tx.LockRecords(ctx, ids)
		require.NoError(t, err)
		records[0].Changes = []settle.Change{{Entry: wire.HistoryEntry{Type: wire.HistorySend}}}
		return tx.Save(ctx, records)
	}))

	require.NoError(t, store.Write(ctx, func(tx *Tx) error {
		changed, err := tx.LockUnchanged(ctx, read)
		require.NoError(t, err)
		require.Empty(t, changed)
		sends, err := queryOne(ctx, tx.Reader, pgx.RowTo[int], `SELECT count(*) FROM finalityd.request_history WHERE entry->>'type' = $1`, string(wire.HistorySend))
		require.Equal(t, 1, sends)
		return err
	}))
}
