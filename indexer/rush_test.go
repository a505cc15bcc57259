package indexer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// It is not parallel, so that no other test's chain holds the rushes.
func TestAHeadThatNeedsANodeIsRolledBackBeforeTheCall(t *testing.T) {
	nodes := newTree()
	r := newDatabase(t).rig(t, nodes, wire.Finalized)
	var txs []chain.Tx
	for nonce := range uint64(3) {
		txs = append(txs, send(1, nonce, 9, 100, 1))
	}
	nodes.mine(txs...)
	r.drain()
	// Rows are numbered on their page as they come, so those that were rolled back leave gaps.
	rolledBack := func() []string {
		return r.column(`SELECT (max((ctid::text::point)[1]) - count(*))::text FROM finalityd.blocks WHERE chain_id = $1`)
	}
	require.Equal(t, []string{"0"}, rolledBack())

	calls := 0
	nodes.onBlock = func(chain.Hash) error {
		calls++
		assert.Empty(t, r.column(`SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND $1::bigint > 0
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`), "the lease's lock is held")
		return nil
	}
	for _, tx := range txs {
		id := r.register(tx, "")
		head := nodes.mine()
		_, err := r.Step(ctx, r.lease)
		require.NoError(t, err)
		require.Equal(t, head.Ref, *r.chain().Indexed)
		r.requireIncluded(id)
		require.Equal(t, []string{"1"}, rolledBack(), "only the first is rushed")
	}
	require.Equal(t, len(txs), calls)
}

func TestARolledBackRushKeepsThePartitionThatItAdded(t *testing.T) {
	nodes := newTree()
	r := newDatabase(t).rig(t, nodes, wire.Finalized)
	r.Retention = time.Second // for the smallest partitions
	tx := send(1, 0, 9, 100, 1)
	head := nodes.mine(tx)
	r.drain()
	for end := r.column(`SELECT max(end_block)::text FROM finalityd.partitions WHERE chain_id = $1`)[0]; fmt.Sprint(head.Number+1) != end; {
		head = nodes.mine()
	}
	r.drain()

	id := r.register(tx, "")
	head = nodes.mine()
	_, err := r.Step(ctx, r.lease)
	require.NoError(t, err)
	require.Equal(t, head.Ref, *r.chain().Indexed)
	r.requireIncluded(id)
}

// Behind a small PgBouncer pool, the reads may be waiting for the very connection that the rush holds.
func TestARushLetsGoOfItsConnectionWhenItsReadsAreHeldUp(t *testing.T) {
	nodes := newTree()
	r := newDatabase(t).rig(t, nodes, wire.Finalized)
	tx := send(1, 0, 9, 100, 1)
	id := r.register(tx, "")
	nodes.mine()
	r.drain()

	blocker, err := r.sql.Begin(ctx)
	require.NoError(t, err)
	_, err = blocker.Exec(ctx, `LOCK finalityd.request_keys`)
	require.NoError(t, err)
	nodes.mine(tx)
	stepped := make(chan error, 1)
	go func() {
		_, err := r.Step(ctx, r.lease)
		stepped <- err
	}()
	require.Eventually(t, func() bool {
		return r.column(`SELECT (pg_relation_size('finalityd.transactions_' || $1::bigint || '_0') > 0 AND NOT EXISTS (SELECT FROM pg_locks
			WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))::text`)[0] == "true"
	}, time.Minute, 20*time.Millisecond, "the block's rows are written and rolled back")
	require.NoError(t, blocker.Rollback(ctx))
	require.NoError(t, <-stepped)
	r.requireIncluded(id)
}
