package intake

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/crypto/kzg4844"
	"github.com/google/uuid"
	"github.com/holiman/uint256"
	"github.com/sourcegraph/conc"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/intake/ledgertest"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type oneChain struct{}

func (oneChain) IDs() []uint64 { return []uint64{ledgertest.ChainID} }

func (oneChain) CheckRoute(_ uint64, name string) error {
	if name != "public" {
		return errors.New("no such route")
	}
	return nil
}

type replica struct {
	*Intake
	*ledgertest.Ledger
	t testing.TB
}

func newReplica(t testing.TB, url string) replica {
	ledger := ledgertest.Open(t, url)
	return replica{New(ledger.Store, oneChain{}), ledger, t}
}

func (r replica) try(key string, body wire.Registration) (*wire.Request, error) {
	return r.Register(r.t.Context(), key, r.JSON(body))
}

func (r replica) register(body wire.Registration) string {
	r.t.Helper()
	request, err := r.try(uuid.NewString(), body)
	require.NoError(r.t, err)
	return request.TransactionID
}

func (r replica) refused(code wire.Code, body wire.Registration) *wire.Problem {
	r.t.Helper()
	_, err := r.try(uuid.NewString(), body)
	problem := problemOf(r.t, err)
	require.Equal(r.t, code, problem.Code, problem.Detail)
	return problem
}

func (r replica) replace(id string, body wire.Replacement) (*wire.Request, error) {
	return r.Replace(r.t.Context(), uuid.NewString(), uuid.MustParse(id), r.JSON(body))
}

func paying(operation string, tx *types.Transaction) wire.Registration {
	return wire.Registration{ChainID: ledgertest.ChainID, OperationID: operation, Raw: ledgertest.Raw(tx), Broadcast: "public"}
}

// race has four replicas make 200 posts at once, and counts the replies by request and by error code.
func race(t *testing.T, post func(i int) (key string, body wire.Registration)) (one replica, ids map[string]int, codes map[wire.Code]int) {
	url := pgtest.URL(t)
	replicas := []replica{newReplica(t, url), newReplica(t, url), newReplica(t, url), newReplica(t, url)}
	requests, errs, start := make([]*wire.Request, 200), make([]error, 200), make(chan struct{})
	var posts conc.WaitGroup
	for i := range requests {
		key, body := post(i)
		posts.Go(func() {
			<-start
			requests[i], errs[i] = replicas[i%len(replicas)].try(key, body)
		})
	}
	close(start)
	posts.Wait()
	ids, codes = map[string]int{}, map[wire.Code]int{}
	for i, err := range errs {
		if err != nil {
			codes[problemOf(t, err).Code]++
		} else {
			ids[requests[i].TransactionID]++
		}
	}
	return replicas[0], ids, codes
}

func (r replica) requireRows(want map[string]int) {
	r.t.Helper()
	for table, rows := range want {
		require.Equal(r.t, rows, r.Count(table), table)
	}
}

func TestConcurrentPostsUnderOneKeyMakeOneRequest(t *testing.T) {
	r, ids, codes := race(t, func(int) (string, wire.Registration) { return "k", paying("w", ledgertest.Payment(0, 1)) })
	require.Empty(t, codes)
	require.Equal(t, []int{200}, slices.Collect(maps.Values(ids)))
	r.requireRows(map[string]int{"requests": 1, "idempotency_keys": 1, "request_history": 1, "signed_bytes": 1})
}

func TestConcurrentDifferentWritesUnderOneKeyConflict(t *testing.T) {
	r, ids, codes := race(t, func(i int) (string, wire.Registration) {
		return "k", paying(fmt.Sprint("w", i), ledgertest.Payment(uint64(i), 1))
	})
	require.Len(t, ids, 1)
	require.Equal(t, map[wire.Code]int{wire.CodeIdempotencyConflict: 199}, codes)
	r.requireRows(map[string]int{"requests": 1, "operations": 1, "request_hashes": 1, "signed_bytes": 1})
}

func TestConcurrentPostsUnderOneOperationAdmitOne(t *testing.T) {
	r, ids, codes := race(t, func(i int) (string, wire.Registration) {
		return fmt.Sprint("k", i), paying("w", ledgertest.Payment(uint64(i), 1))
	})
	require.Len(t, ids, 1)
	require.Equal(t, map[wire.Code]int{wire.CodeOperationInFlight: 199}, codes)
	r.requireRows(map[string]int{
		"requests": 1, "idempotency_keys": 1, "request_hashes": 1, "signed_bytes": 1, "operations JOIN finalityd.requests AS r ON r.id = request_id": 1,
	})
}

// Posts cross over in their operations, hashes and slots, which is what would deadlock.
func TestTangledPostsKeepEveryRule(t *testing.T) {
	r, ids, codes := race(t, func(i int) (string, wire.Registration) {
		return fmt.Sprint("k", i%97), paying(fmt.Sprint("w", i%23), ledgertest.Payment(uint64(i%7), int64(1+i%5)))
	})
	require.NotEmpty(t, codes)
	r.requireRows(map[string]int{
		"requests": len(ids), "operations": len(ids), "request_hashes": len(ids), "signed_bytes": len(ids),
		"operations AS o JOIN finalityd.requests AS r ON r.id = request_id AND operation_id = o.id": len(ids),
		"request_hashes JOIN finalityd.signed_bytes USING (request_id, hash)":                       len(ids),
	})
}

func TestKeyNamesOneWriteForADay(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	tx, other := ledgertest.Payment(0, 1), paying("other", ledgertest.Payment(1, 1))
	_, err := r.try("k", wire.Registration{ChainID: 5, Hash: someHash})
	require.Equal(t, wire.CodeUnknownChain, problemOf(t, err).Code)

	first, err := r.try("k", paying("w", tx))
	require.NoError(t, err, "a refused write keeps no key")
	r.Mine(first.TransactionID, tx, true, ledgertest.Policy)
	again, err := r.try("k", paying("w", tx))
	require.NoError(t, err)
	require.Equal(t, first.TransactionID, again.TransactionID)
	require.Equal(t, wire.Completed, again.Status, "a repeat gets the present state")

	ledgertest.Query[string](r.Ledger, `UPDATE finalityd.idempotency_keys SET created_at = now() - interval '23:59:00' RETURNING key`)
	require.NoError(t, r.Store.PruneKeys(t.Context()))
	_, err = r.try("k", other)
	require.Equal(t, wire.CodeIdempotencyConflict, problemOf(t, err).Code)
	_, err = r.Act(t.Context(), "k", uuid.MustParse(first.TransactionID), []byte(`{"action":"retry"}`), "test")
	require.Equal(t, wire.CodeIdempotencyConflict, problemOf(t, err).Code)

	r.register(paying("w", tx))
	ledgertest.Query[string](r.Ledger, `UPDATE finalityd.idempotency_keys SET created_at = now() - interval '24:00:01' RETURNING key`)
	_, err = r.try("k", other)
	require.NoError(t, err)
	require.NoError(t, r.Store.PruneKeys(t.Context()))
	require.Equal(t, []string{"k"}, ledgertest.Query[string](r.Ledger, `SELECT key FROM finalityd.idempotency_keys`))
}

func TestOperationAdmitsASuccessorOnlyWhileAllBeforeAreSafe(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	txs := []*types.Transaction{ledgertest.Payment(0, 1), ledgertest.Payment(1, 1), ledgertest.Payment(2, 1)}
	first := r.register(paying("w", txs[0]))
	r.Mine(first, txs[0], false, ledgertest.Policy-1)
	require.Equal(t, first, r.refused(wire.CodeOperationInFlight, paying("w", txs[1])).Data["transactionId"])

	r.Mine(first, txs[0], false, ledgertest.Policy)
	second := r.register(paying("w", txs[1]))
	require.Equal(t, first, r.register(paying("w", txs[0])), "the same registration attaches at any age")
	r.Mine(second, txs[1], false, ledgertest.Policy)
	require.Zero(t, r.Count(`events WHERE type = 'operation.conflict'`))

	r.Reorg(first)
	require.Equal(t, []wire.Conflict{{ChainID: ledgertest.ChainID, OperationID: "w", TransactionID: first, SuccessorID: second}},
		ledgertest.Query[wire.Conflict](r.Ledger, `SELECT data FROM finalityd.events WHERE type = 'operation.conflict'`))
	require.Equal(t, first, r.refused(wire.CodeOperationInFlight, paying("w", txs[2])).Data["transactionId"])

	r.Mine(first, txs[0], true, ledgertest.Policy)
	require.Equal(t, first, r.refused(wire.CodeOperationCompleted, paying("w", txs[2])).Data["transactionId"])
	r.requireRows(map[string]int{"request_hashes": 2, `events WHERE type = 'operation.conflict'`: 1})
}

func TestAdmissionWaitsForAReopeningInProgress(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	tx := ledgertest.Payment(0, 1)
	first := r.register(paying("w", tx))
	r.Mine(first, tx, false, ledgertest.Policy)
	admission := make(chan error, 1)
	r.Decide(first, 0, func(request *settle.Request) {
		go func() {
			_, err := r.try("k", paying("w", ledgertest.Payment(1, 1)))
			admission <- err
		}()
		require.Eventually(t, func() bool {
			return ledgertest.Query[bool](r.Ledger, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`)[0]
		}, 8*time.Second, 10*time.Millisecond)
		request.Undo(1)
	})
	require.Equal(t, wire.CodeOperationInFlight, problemOf(t, <-admission).Code)
}

func TestHashBelongsToOneRequest(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	tx := ledgertest.Payment(3, 1)
	byHash := wire.Registration{ChainID: ledgertest.ChainID, OperationID: "w", Hash: tx.Hash().Hex()}
	id := r.register(byHash)
	require.False(t, r.Record(id).SlotProved())
	require.Equal(t, id, r.register(wire.Registration{ChainID: ledgertest.ChainID, OperationID: "w", Raw: ledgertest.Raw(tx)}))
	require.True(t, r.Record(id).SlotProved())

	byHash.OperationID = "another"
	require.Equal(t, id, r.refused(wire.CodeHashAlreadyTracked, byHash).Data["transactionId"])
	inner := wire.Registration{ChainID: ledgertest.ChainID, UserOpHash: someHash}
	require.Equal(t, r.register(inner), r.register(inner))
	inner.OperationID = "another"
	_ = r.refused(wire.CodeHashAlreadyTracked, inner)
	r.requireRows(map[string]int{"requests": 2, "operations": 1, "signed_bytes": 0})
}

func TestSiblingsListEachOther(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	first := r.register(paying("a", ledgertest.Payment(0, 1)))
	elsewhere := ledgertest.Payment(9, 1)
	declared := wire.Registration{
		ChainID: ledgertest.ChainID, Hash: elsewhere.Hash().Hex(), From: crypto.PubkeyToAddress(ledgertest.Key.PublicKey).Hex(), Nonce: new(uint64(0)),
	}
	require.NoError(t, r.Store.Write(t.Context(), func(tx *schema.Tx) error {
		tx.Finish(schema.TaskDecide, []uuid.UUID{uuid.MustParse(first)})
		return nil
	}))
	second, err := r.try("k", declared)
	require.NoError(t, err)
	require.Equal(t, []string{first}, second.SharesSlotWith)
	require.Equal(t, []uuid.UUID{uuid.MustParse(second.TransactionID)}, r.Record(first).State.SharesSlot)
	require.True(t, r.Record(first).Undecided)

	r.register(wire.Registration{ChainID: ledgertest.ChainID, Raw: ledgertest.Raw(elsewhere)})
	require.Empty(t, r.Record(first).State.SharesSlot, "bytes overrule what was declared")
}

func TestBatchItemFailsAlone(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	txs := []*types.Transaction{ledgertest.Payment(0, 1), ledgertest.Payment(1, 1)}
	unrouted := paying("c", ledgertest.Payment(2, 1))
	unrouted.Broadcast = "private"
	body := r.JSON(map[string]any{"items": []any{
		paying("a", txs[0]), map[string]any{"chain\x00": 1}, paying("a", txs[1]), paying("b", txs[1]), paying("a", txs[0]), unrouted, 7,
	}})
	statuses := func(results []wire.BatchResult) (all []int) {
		for _, result := range results {
			all = append(all, result.Status)
		}
		return all
	}
	results, err := r.RegisterBatch(t.Context(), "k", body)
	require.NoError(t, err)
	require.Equal(t, []int{202, 422, 409, 202, 202, 422, 422}, statuses(results))
	require.Equal(t, results[0].Request.TransactionID, results[4].Request.TransactionID)
	require.Equal(t, "broadcast", results[5].Error.Data["field"])
	require.Equal(t, results[3].Request.TransactionID, r.register(paying("b", txs[1])), "the hash goes to the item that was admitted")

	r.Mine(results[0].Request.TransactionID, txs[0], false, ledgertest.Policy)
	again, err := r.RegisterBatch(t.Context(), "k", body)
	require.NoError(t, err)
	require.Equal(t, statuses(results), statuses(again))
	require.Equal(t, wire.Failed, again[0].Request.Status)
	r.requireRows(map[string]int{"requests": 2, "operations": 2, "request_hashes": 2})

	for _, items := range []int{0, wire.MaxBatchItems + 1} {
		_, err = r.RegisterBatch(t.Context(), "other", r.JSON(wire.Batch{Items: make([]wire.Registration, items)}))
		require.Equal(t, "items", problemOf(t, err).Data["field"])
	}
}

func TestTheIDsOfABatchRiseInItsOrder(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	items := make([]any, wire.MaxBatchItems)
	for i := range items {
		items[i] = map[string]any{"chainId": ledgertest.ChainID, "hash": fmt.Sprintf("0x%064x", i+1)}
	}
	results, err := r.RegisterBatch(t.Context(), "k", r.JSON(map[string]any{"items": items}))
	require.NoError(t, err)
	ids := make([]string, len(results))
	for i, result := range results {
		ids[i] = result.Request.TransactionID
	}
	require.IsIncreasing(t, ids)
}

func TestFullBlobTransactionIsKeptWithItsWrapper(t *testing.T) {
	const blobs = 6
	sidecar := types.NewBlobTxSidecar(types.BlobSidecarVersion1, make([]kzg4844.Blob, blobs),
		make([]kzg4844.Commitment, blobs), make([]kzg4844.Proof, blobs*kzg4844.CellProofsPerBlob))
	tx := ledgertest.Sign(&types.BlobTx{ChainID: uint256.NewInt(ledgertest.ChainID), Gas: 21000, BlobHashes: sidecar.BlobHashes(), Sidecar: sidecar})
	r := newReplica(t, pgtest.URL(t))
	body := paying("w", tx)
	require.Less(t, len(r.JSON(body)), wire.MaxBodySize)
	require.Equal(t, tx.Hash(), r.Record(r.register(body)).Terms.Hashes[0].Hash)
	require.True(t, slices.Equal([]string{body.Raw}, r.keptBytes()))
}

func (r replica) keptBytes() []string {
	return ledgertest.Query[string](r.Ledger, `SELECT '0x' || encode(raw, 'hex') FROM finalityd.signed_bytes ORDER BY request_id`)
}

func TestOtherRolesSeeNoSignedBytes(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	r.register(paying("w", ledgertest.Payment(0, 1)))
	separator := "?"
	if strings.Contains(r.URL, "?") {
		separator = "&"
	}
	r.URL += separator + "role=pg_read_all_data"
	r.requireRows(map[string]int{"requests": 1, "signed_bytes": 0})
}

func TestReplacements(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	original, faster, fastest := ledgertest.Payment(0, 1), ledgertest.Payment(0, 2), ledgertest.Payment(0, 3)
	id := r.register(paying("w", original))
	reprice := func(tx *types.Transaction) wire.Replacement {
		return wire.Replacement{Raw: ledgertest.Raw(tx), Relation: wire.ReplaceReprice}
	}

	_, err := r.replace(id, reprice(ledgertest.Payment(1, 2)))
	require.Equal(t, http.StatusUnprocessableEntity, problemOf(t, err).Status, "another slot")
	_, err = r.replace(id, reprice(ledgertest.Sign(&types.DynamicFeeTx{ChainID: big.NewInt(ledgertest.ChainID), To: &chain.Address{9}, Gas: 21000})))
	require.Equal(t, http.StatusUnprocessableEntity, problemOf(t, err).Status, "another call")
	_, err = r.replace(uuid.NewString(), reprice(faster))
	require.ErrorIs(t, err, schema.ErrNotFound)
	r.requireRows(map[string]int{"request_hashes": 1, "idempotency_keys": 1})

	for range 2 {
		request, err := r.replace(id, reprice(faster))
		require.NoError(t, err)
		require.Equal(t, []string{original.Hash().Hex(), faster.Hash().Hex()}, request.TxHashes)
	}
	r.register(paying("w", original))
	require.Equal(t, []string{ledgertest.Raw(faster)}, r.keptBytes(), "a late repeat of the registration does not bring old bytes back")
	_ = r.refused(wire.CodeHashAlreadyTracked, paying("another", faster))

	_, err = r.replace(id, wire.Replacement{Hash: fastest.Hash().Hex(), Relation: wire.ReplaceReprice})
	require.NoError(t, err)
	require.Empty(t, r.keptBytes(), "a replacement without bytes stops the sending")
	r.Decide(id, 1, func(request *settle.Request) { request.Reject("no", time.Now()) })
	renewed, err := r.replace(id, reprice(fastest))
	require.NoError(t, err)
	require.Equal(t, wire.Pending, renewed.Status)
	require.Equal(t, []string{ledgertest.Raw(fastest)}, r.keptBytes())

	sibling := r.register(paying("sibling", ledgertest.Payment(0, 4)))
	_, err = r.replace(id, reprice(ledgertest.Payment(0, 4)))
	require.Equal(t, sibling, problemOf(t, err).Data["transactionId"])
}

func TestActionIsDoneOnceForItsKey(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	id := r.register(wire.Registration{ChainID: ledgertest.ChainID, OperationID: "w", Hash: someHash})
	act := func(key string, action wire.Action) (*wire.Request, error) {
		return r.Act(t.Context(), key, uuid.MustParse(id), r.JSON(action), "test")
	}
	release := wire.Action{Action: wire.ActionRelease, Statement: "never sent"}
	_, err := act("k", release)
	require.Equal(t, http.StatusConflict, problemOf(t, err).Status)
	r.Decide(id, 1, func(request *settle.Request) { request.Reject("no", time.Now()) })
	_, err = act("k", release)
	require.Equal(t, wire.CodeMayStillLand, problemOf(t, err).Code)

	release.Force = true
	for range 2 {
		request, err := act("k", release)
		require.NoError(t, err)
		require.True(t, request.SafeToResend)
	}
	require.Equal(t, 1, r.Count(`request_history WHERE entry->>'type' = 'action'`))
	require.NotEqual(t, id, r.register(paying("w", ledgertest.Payment(0, 1))))
}

func TestAReleaseWithoutAWinnerErasesTheBytes(t *testing.T) {
	r := newReplica(t, pgtest.URL(t))
	id := r.register(wire.Registration{ChainID: ledgertest.ChainID, OperationID: "w", Raw: ledgertest.Raw(ledgertest.Payment(0, 1)), Broadcast: "public"})
	release := func() error {
		_, err := r.Act(t.Context(), "k", uuid.MustParse(id), r.JSON(wire.Action{Action: wire.ActionRelease, Statement: "checked", Force: true}), "test")
		return err
	}
	r.Decide(id, 1, func(request *settle.Request) { request.Reject("no", time.Now()) })
	require.Equal(t, wire.CodeMayStillLand, problemOf(t, release()).Code)
	require.Equal(t, 1, r.Count("signed_bytes"))

	r.Decide(id, 2, func(request *settle.Request) {
		request.State.Diagnosis = &wire.Diagnosis{Cause: wire.CauseNonceUsed, Final: true}
	})
	require.NoError(t, release())
	require.Zero(t, r.Count("signed_bytes"))
}
