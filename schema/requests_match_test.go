package schema

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
)

func TestPagesOfClaimedKeysMissNoneWhereverTheyEnd(t *testing.T) {
	t.Parallel()
	store, ctx := openReplica(t, pgtest.URL(t)), t.Context()
	own := []int64{math.MinInt64, -1, 5, 5, 5, 7, math.MaxInt64}
	// Chain 1 shares some of the keys, and sorts before chain 2.
	_, err := store.pool.Exec(ctx, `INSERT INTO finalityd.request_keys
		SELECT unnest($1::bigint[]), 2, gen_random_uuid() UNION ALL SELECT unnest('{-1, -1, 6, 7, 7}'::bigint[]), 1, gen_random_uuid()`, own)
	require.NoError(t, err)
	for limit := 1; limit <= 13; limit++ {
		var found []chain.Key
		for from, whole := chain.Key(math.MinInt64), false; !whole; {
			page, err := Get(ctx, store, func(r Reader) (KeyPage, error) { return r.ClaimedKeys(ctx, 2, from, limit) })
			require.NoError(t, err)
			found, from, whole = append(found, page.Keys...), page.Through+1, page.Through == math.MaxInt64
		}
		require.Subset(t, keyArray(found), own, "pages of %d", limit)
	}
}
