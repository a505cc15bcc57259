package schema

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/wire"
)

// storeHolding has the blocks in the index of chain 1.
func storeHolding(t *testing.T, blocks ...*chain.Block) *Store {
	store, ctx := openReplica(t, pgtest.URL(t)), t.Context()
	require.NoError(t, store.AddChain(ctx, 1, wire.Finalized))
	var indexed []IndexBlock
	for _, block := range blocks {
		indexed = append(indexed, IndexBlock{Block: block})
	}
	require.NoError(t, store.Write(ctx, func(tx *Tx) error {
		p := Partition{ChainID: 1, End: 1000}
		return errors.Join(tx.AddPartition(ctx, p), tx.AppendBlocks(ctx, p, indexed), tx.BuildIndexes(ctx, p))
	}))
	return store
}

func blockAt(number uint64, txs ...chain.Tx) *chain.Block {
	return &chain.Block{Header: chain.Header{Ref: chain.Ref{Number: number}}, Txs: txs}
}

func TestNeighboursAreFoundAcrossSkippedHeightsAndWithinTheIndex(t *testing.T) {
	t.Parallel()
	store, ctx := storeHolding(t, blockAt(1), blockAt(5), blockAt(9)), t.Context()
	c := &Chain{ID: 1}
	c.Oldest, c.Indexed = 2, &chain.Ref{Number: 9}
	found := func(header chain.Header, err error) int {
		if errors.Is(err, ErrNotFound) {
			return -1
		}
		require.NoError(t, err)
		return int(header.Number)
	}
	require.NoError(t, store.Read(ctx, func(r Reader) error {
		for height, want := range map[uint64][2]int{0: {-1, 5}, 5: {-1, 5}, 6: {5, 9}, 9: {5, 9}, 10: {9, -1}} {
			require.Equal(t, want, [2]int{found(r.LastHeaderBelow(ctx, c, height)), found(r.FirstHeaderFrom(ctx, c, height))}, height)
		}
		return nil
	}))
}
