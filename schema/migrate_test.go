package schema

import (
	"database/sql"
	"io/fs"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/wire"
)

// storedAt returns a database of an earlier storage version.
func storedAt(t *testing.T, version int64) (url string, db *sql.DB) {
	url = pgtest.URL(t)
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.ExecContext(t.Context(), `DROP SCHEMA IF EXISTS finalityd CASCADE; CREATE SCHEMA finalityd`)
	require.NoError(t, err)
	files, err := fs.Sub(migrations, "migrations")
	require.NoError(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName("finalityd.migrations"))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), version)
	require.NoError(t, err)
	return url, db
}

func TestTransfersStoredWithoutKeysAreFoundByAddress(t *testing.T) {
	t.Parallel()
	url, db := storedAt(t, 12)
	token, from, to := common.HexToAddress("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"), chain.Address{}, common.MaxAddress
	_, err := db.ExecContext(t.Context(), `INSERT INTO finalityd.partitions VALUES (1, 0, 10, true), (1, 10, 20, false);
		CREATE TABLE finalityd.blocks_1 PARTITION OF finalityd.blocks FOR VALUES IN (1);
		CREATE TABLE finalityd.transfers_1 PARTITION OF finalityd.transfers FOR VALUES IN (1) PARTITION BY RANGE (block_number);
		CREATE TABLE finalityd.transfers_1_0 PARTITION OF finalityd.transfers_1 FOR VALUES FROM (0) TO (10);
		CREATE TABLE finalityd.transfers_1_10 PARTITION OF finalityd.transfers_1 FOR VALUES FROM (10) TO (20);
		CREATE INDEX ON finalityd.transfers_1_0 (block_number);
		CREATE INDEX ON finalityd.transfers_1_0 (sender, block_number);
		INSERT INTO finalityd.blocks SELECT 1, n, n, now(), 1, '', '' FROM generate_series(0, 19) n`)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), `INSERT INTO finalityd.transfers SELECT 1, n, 0, 0, '', $1, $2, $3, '' FROM generate_series(0, 19) n`, token[:], from[:], to[:])
	require.NoError(t, err)

	store, c := openReplica(t, url), &Chain{ID: 1, Marks: chain.Marks{Indexed: &chain.Ref{Number: 19}}}
	for _, filter := range []TransferFilter{{Token: &token}, {Address: &from}, {Address: &to}} {
		page, err := Get(t.Context(), store, func(r Reader) ([]Placed[wire.Transfer], error) { return r.Transfers(t.Context(), c, filter, 100) })
		require.NoError(t, err)
		require.Len(t, page, 20)
	}
	var indexed string
	require.NoError(t, store.pool.QueryRow(t.Context(), `SELECT string_agg(substring(indexdef FROM '\((.*)\)'), ' ' ORDER BY indexname)
		FROM pg_indexes WHERE tablename LIKE 'transfers%'`).Scan(&indexed))
	require.Equal(t, "block_number recipient_key sender_key token_key", indexed)
}
