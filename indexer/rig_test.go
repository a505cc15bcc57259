package indexer_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/indexer"
	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var ctx = context.Background()

// database can hold any number of chains, which spares a property test a database for each case.
type database struct {
	store  *schema.Store
	sql    *pgx.Conn
	chains uint64
}

func newDatabase(t *testing.T) *database {
	url := pgtest.URL(t)
	store, err := schema.Open(ctx, url)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	sql, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = sql.Close(ctx) })
	return &database{store: store, sql: sql}
}

// rig is one chain's writer, stepped by hand.
type rig struct {
	*database
	*indexer.Indexer
	t     require.TestingT
	lease schema.Lease
}

func (db *database) rig(t require.TestingT, nodes *tree, policy wire.Finality) *rig {
	db.chains++
	require.NoError(t, db.store.AddChain(ctx, db.chains, policy))
	lease, err := db.store.TakeLease(ctx, schema.ChainLease(db.chains), "test")
	require.NoError(t, err)
	return &rig{database: db, t: t, lease: lease, Indexer: indexer.New(indexer.Config{
		ChainID: db.chains, Store: db.store.Background(), Nodes: nodes, Policy: policy, FromBlock: new(uint64(0)),
		DeadLetterAfter: time.Hour, Log: slog.New(slog.DiscardHandler),
	})}
}

func (r *rig) restart() { r.Indexer = indexer.New(r.Config) }

// drain steps until nothing is left to do.
func (r *rig) drain() {
	for range 1000 {
		more, err := r.Step(ctx, r.lease)
		require.NoError(r.t, err)
		if !more {
			return
		}
	}
	require.Fail(r.t, "the steps never end")
}

func (r *rig) write(write func(*schema.Tx) error) { require.NoError(r.t, r.store.Write(ctx, write)) }

func (r *rig) register(tx chain.Tx, finality wire.Finality) uuid.UUID {
	request, err := settle.New(uuid.Must(uuid.NewV7()), r.ChainID, settle.Terms{
		Hashes: []settle.SavedHash{{Hash: tx.Hash, Purpose: settle.Original, Tx: &tx}}, Finality: finality, CreatedAt: time.Now(),
	})
	require.NoError(r.t, err)
	r.write(func(tx *schema.Tx) error { return tx.SaveForWriter(ctx, []*schema.Record{{Request: request}}) })
	return request.ID
}

func (r *rig) change(id uuid.UUID, change func(*settle.Request)) {
	r.write(func(tx *schema.Tx) error {
		records, err := tx.LockRecords(ctx, []uuid.UUID{id})
		if err != nil {
			return err
		}
		change(records[0].Request)
		return tx.SaveForWriter(ctx, records)
	})
}

func (r *rig) chain() *schema.Chain {
	stored, err := schema.Get(ctx, r.store, func(read schema.Reader) (*schema.Chain, error) { return read.Chain(ctx, r.ChainID) })
	require.NoError(r.t, err)
	return stored
}

func (r *rig) state(id uuid.UUID) settle.State {
	records, err := schema.Get(ctx, r.store, func(read schema.Reader) ([]*schema.Record, error) { return read.Records(ctx, []uuid.UUID{id}) })
	require.NoError(r.t, err)
	return records[0].State
}

func (r *rig) column(sql string, args ...any) []string {
	rows, _ := r.sql.Query(ctx, sql, append([]any{r.ChainID}, args...)...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(r.t, err)
	return values
}

func (r *rig) events(subject string) []string {
	return r.column(`SELECT type FROM finalityd.events WHERE chain_id = $1 AND subject = $2 ORDER BY position`, subject)
}

// index is every row of the index, without what differs between two chains or two runs.
func (r *rig) index() (rows []string) {
	for _, table := range []string{"blocks", "transactions", "transfers", "locators"} {
		rows = append(rows, r.column(`SELECT (to_jsonb(t) - 'chain_id' - 'indexed_at')::text FROM finalityd.`+table+` t WHERE chain_id = $1 ORDER BY 1`)...)
	}
	return rows
}
