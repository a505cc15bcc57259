package indexer_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

// registerMany returns transactions of one sender, whose requests the writer has taken up.
func (r *rig) registerMany(sender byte, count int) (txs []chain.Tx, ids []uuid.UUID) {
	for nonce := range uint64(count) {
		tx := send(sender, nonce, 9, 100, 1)
		txs, ids = append(txs, tx), append(ids, r.register(tx, ""))
	}
	r.drain()
	return txs, ids
}

func (r *rig) requireIncluded(ids ...uuid.UUID) {
	for _, id := range ids {
		require.Equal(r.t, wire.Included, r.state(id).Status)
	}
}

func TestRequestsAreFoundAtEveryStageOfReadingTheStoredKeys(t *testing.T) {
	nodes, r := start(t, wire.Finalized)
	const steps, perStep = 8, 8
	txs, ids := r.registerMany(1, steps*perStep)
	// Five pages of keys, which outgrow the first filter, and some of another chain.
	r.column(`INSERT INTO finalityd.request_keys SELECT hashint4extended(n, 0), $1::bigint + (n % 10 = 0)::int, gen_random_uuid()
		FROM generate_series(1, 50000) n RETURNING ''`)
	r.restart()
	for from := 0; from < len(txs); from += perStep {
		nodes.mine(txs[from : from+perStep]...)
		_, err := r.Step(ctx, r.lease)
		require.NoError(t, err)
		r.requireIncluded(ids[from : from+perStep]...)
	}
}

func TestAWriterThatComesBackFindsWhatAnotherHasTakenUp(t *testing.T) {
	nodes, r := start(t, wire.Finalized)
	r.drain()
	takeOver := func(by *rig) {
		var err error
		by.lease, err = r.store.TakeLease(ctx, schema.ChainLease(r.ChainID), "test")
		require.NoError(t, err)
	}
	other := *r
	other.restart()
	takeOver(&other)
	txs, ids := other.registerMany(1, 1)

	takeOver(r)
	nodes.mine(txs...)
	r.drain()
	r.requireIncluded(ids...)
}

func TestAWriterFindsTheKeysOfADatabaseThatWentBackInTime(t *testing.T) {
	nodes, r := start(t, wire.Finalized)
	txs, ids := r.registerMany(1, 1)
	r.column(`WITH kept AS (UPDATE finalityd.request_keys SET chain_id = -chain_id WHERE chain_id = $1) UPDATE finalityd.chains SET revision = revision + 9 RETURNING ''`)
	r.restart()
	r.drain()

	r.column(`WITH back AS (UPDATE finalityd.request_keys SET chain_id = $1) UPDATE finalityd.chains SET revision = revision - 9 RETURNING ''`)
	nodes.mine(txs...)
	r.drain()
	r.requireIncluded(ids...)
}
