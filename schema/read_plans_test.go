package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/wire"
)

type planNode struct {
	Rows     float64 `json:"Actual Rows"`
	Filtered float64 `json:"Rows Removed by Filter"`
	Loops    float64 `json:"Actual Loops"`
	Hit      int     `json:"Shared Hit Blocks"`
	Read     int     `json:"Shared Read Blocks"`
	Plans    []planNode
}

// busiestStep is the most rows that any step of the plan handled.
func (n planNode) busiestStep() float64 {
	most := (n.Rows + n.Filtered) * n.Loops
	for _, child := range n.Plans {
		most = max(most, child.busiestStep())
	}
	return most
}

// explain prepares the query first. EXPLAIN alone would plan it for its arguments, whatever the store does.
func explain(ctx context.Context, r Reader, sql string, named pgx.NamedArgs) (plans []struct{ Plan planNode }, err error) {
	sql, args, err := named.RewriteQuery(ctx, r.conn, sql, nil)
	if err != nil {
		return nil, err
	}
	if _, err := r.conn.Prepare(ctx, "explained", sql); err != nil {
		return nil, err
	}
	places := make([]string, len(args))
	for i, arg := range args {
		places[i] = fmt.Sprint("$", i+1)
		switch value := arg.(type) { // in literals, pgx has no type to go by
		case [16]byte:
			args[i] = uuid.UUID(value)
		case []wire.Status:
			args[i] = strings.NewReplacer("[", "{", "]", "}", " ", ",").Replace(fmt.Sprint(value))
		}
	}
	err = r.conn.QueryRow(ctx, `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) EXECUTE explained(`+strings.Join(places, ", ")+`)`,
		append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...).Scan(&plans)
	return plans, errors.Join(err, r.conn.Deallocate(ctx, "explained"))
}

// checkCheap runs each query without statistics and with them, and fails one that touches much of its table.
func checkCheap(t *testing.T, store *Store, settings string, queries map[string]func() (string, pgx.NamedArgs)) {
	for _, stage := range []string{`SELECT 'without statistics'`, `ANALYZE`} {
		execSQL(t, store, stage)
		for name, query := range queries {
			plans, err := Get(t.Context(), store, func(r Reader) ([]struct{ Plan planNode }, error) {
				var batch pgx.Batch
				batch.Queue(settings)
				if err := r.send(t.Context(), &batch); err != nil {
					return nil, err
				}
				sql, args := query()
				return explain(t.Context(), r, sql, args)
			})
			require.NoError(t, err, name)
			plan := plans[0].Plan
			assert.Less(t, plan.busiestStep(), 500.0, "rows of %s after %s", name, stage)
			assert.Less(t, plan.Hit+plan.Read, 100, "pages of %s after %s", name, stage)
		}
	}
}

func TestNoFilterScansTheRequests(t *testing.T) {
	t.Parallel()
	store, wallet, rare := openReplica(t, pgtest.URL(t)), chain.Address{1}, chain.Address{2}
	// All but one request in the middle are alike.
	_, err := store.pool.Exec(t.Context(), `INSERT INTO finalityd.requests (id, chain_id, terms, evidence, state, status, may_still_land, operation_id, sender, nonce, winner_hash)
		SELECT (lpad(to_hex(n), 12, '0') || '70008000000000000000')::uuid, 1 + odd::int, '{}', '{}', '{}', CASE WHEN odd THEN 'FAILED' ELSE 'COMPLETED' END,
			false, n::text, CASE WHEN odd THEN $2::bytea ELSE $1::bytea END, n, sha256(int4send(n))
		FROM generate_series(1, 30000) n, LATERAL (SELECT n = 15000 AS odd) o`, wallet[:], rare[:])
	require.NoError(t, err)
	_, err = store.pool.Exec(t.Context(), `INSERT INTO finalityd.request_counts VALUES (1, 'COMPLETED', 29999), (1, 'PENDING', 0), (2, 'FAILED', 1), (2, 'COMPLETED', 0)`)
	require.NoError(t, err)

	queries := map[string]func() (string, pgx.NamedArgs){}
	completed, pending, middle := []wire.Status{wire.Completed}, []wire.Status{wire.Pending}, new(time.UnixMilli(15000))
	for name, filter := range map[string]RequestFilter{
		"all": {}, "since": {Since: middle, OldestFirst: true}, "common status": {Statuses: completed, Until: middle}, "rare status": {Statuses: pending},
		"rare chain": {ChainID: new(uint64(2))}, "common sender": {From: &wallet}, "rare sender": {From: &rare, OldestFirst: true},
		"common sender, rare status": {From: &wallet, Statuses: pending}, "rare sender, common status": {From: &rare, Statuses: completed, Since: middle},
		"operation": {OperationID: "7", Statuses: completed}, "hash": {Hash: &chain.Hash{1}, From: &wallet},
	} {
		queries[name] = func() (string, pgx.NamedArgs) { return requestsQuery(filter, 10) }
	}
	checkCheap(t, store, `SELECT`, queries)
}

func TestAPageOfTransfersCostsTheSameForAnyAddress(t *testing.T) {
	t.Parallel()
	t.Run("in one partition", func(t *testing.T) { checkPagesOfTransfers(t, 600) })
	t.Run("in two", func(t *testing.T) { checkPagesOfTransfers(t, 300) })
}

func checkPagesOfTransfers(t *testing.T, span int) {
	store, ctx, busy, rare := openReplica(t, pgtest.URL(t)), t.Context(), chain.Address{19: 1}, chain.Address{19: 2}
	require.NoError(t, store.AddChain(ctx, 1, wire.Finalized))
	blocks := make([]IndexBlock, 600)
	for number := range blocks {
		logs := make([]chain.Log, 50)
		for i := range logs {
			party, recipient := busy, busy
			if number == 580 && i == 0 {
				party = rare
			}
			if i%2 == 1 {
				recipient = chain.Address{17: byte(i), 18: byte(number), 19: 3}
			}
			logs[i] = transferLog(party, party, recipient)
		}
		blocks[number].Block = blockAt(uint64(number), chain.Tx{Receipt: chain.Receipt{Logs: logs}})
	}
	for part := range slices.Chunk(blocks, span) {
		p := Partition{ChainID: 1, First: part[0].Number, End: part[0].Number + uint64(span)}
		require.NoError(t, store.Write(ctx, func(tx *Tx) error {
			return errors.Join(tx.AddPartition(ctx, p), tx.AppendBlocks(ctx, p, part), tx.BuildIndexes(ctx, p))
		}))
	}

	queries := map[string]func() (string, pgx.NamedArgs){}
	for name, filter := range map[string]TransferFilter{
		"all": {}, "block": {Block: new(uint64(400))}, "busy address": {Address: &busy}, "later page": {Address: &busy, FromBlock: 250, FromPosition: 7},
		"rare address": {Address: &rare}, "busy token": {Token: &busy}, "rare token": {Token: &rare}, "rare address, busy token": {Address: &rare, Token: &busy},
	} {
		queries[name] = func() (string, pgx.NamedArgs) {
			return transfersQuery(&Chain{ID: 1, Marks: chain.Marks{Indexed: &blocks[599].Ref}}, filter, 10)
		}
	}
	checkCheap(t, store.Routine(), withoutBitmaps, queries)
}

func transferLog(token, from, to chain.Address) chain.Log {
	topics := []chain.Hash{chain.TransferTopic, common.BytesToHash(from[:]), common.BytesToHash(to[:])}
	return chain.Log{Address: token, Topics: topics, Data: common.LeftPadBytes([]byte{1}, 32)}
}
