package watch_test

import (
	"math/big"
	"net/http"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/harness"
	"github.com/finalityd/finalityd/internal/testchain"
	"github.com/finalityd/finalityd/internal/testchain/proxy"
	"github.com/finalityd/finalityd/internal/watch"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func TestATransferSurvivesReinclusionAndSettlesOnce(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	hook := s.d.Subscribe(harness.Body{"events": []string{"transfer.*"}, "addresses": []common.Address{bob}})
	all, oneToken, otherToken := s.watch(alice, nil), s.watch(alice, harness.Body{"token": s.token}), s.watch(alice, harness.Body{"token": bob})
	out := s.watch(s.payer.Address, harness.Body{"token": s.token})
	fork, token, coin := s.Head(), s.payToken(alice, 5), s.pay(alice, 7)
	s.indexed(s.Mine(token, coin, s.payToken(alice, 0), s.pay(alice, 0), s.Account(1).Call(s.token, testchain.Transfer(alice, big.NewInt(1)), testchain.Value(big.NewInt(9)))))
	s.expect(all, "in 5 token: included", "in 7 coin: included")

	// Another log comes first this time, and the coin is not paid again.
	first := s.Account(2).Call(s.token, testchain.TransferFrom(s.payer.Address, bob, big.NewInt(3)))
	again := s.indexed(s.MineOn(s.Build(fork), first, token))
	s.d.Restart()
	s.finalize(again)
	s.finalize(s.Mine())
	s.expect(all, "in 5 token: included reorged included settled", "in 7 coin: included reorged")
	s.expect(oneToken, "in 5 token: included reorged included settled")
	s.expect(otherToken)
	s.expect(out, "out 5 token: included reorged included settled", "out 3 token: included settled")
	seen := s.transfers(oneToken)
	require.Equal(t, []uint64{0, 1}, []uint64{*seen[0].LogIndex, *seen[3].LogIndex})
	require.Equal(t, again.Hash().Hex(), seen[3].BlockHash)
	require.Equal(t, s.transfers(all)[0].TransferID, seen[0].TransferID)
	s.expectCount("settled_transfers_reorged_total", "0")
	delivered := harness.Await(t, "webhooks", hook.Events, func(events []wire.Event) bool { return len(events) >= 2 })
	require.Equal(t, []wire.EventType{wire.TransferIncluded, wire.TransferSettled}, harness.Types(delivered))
}

func TestASettledTransferIsTakenBackByAReorgOrARewind(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	count, safe := s.watch(alice, harness.Body{"finality": 2}), s.watch(alice, harness.Body{"token": s.token, "finality": "safe"})
	fork, tx := s.Head(), s.payToken(alice, 5)
	s.indexed(s.Mine(tx))
	s.expect(count, "in 5 token: included")
	s.indexed(s.Mine())
	s.expect(count, "in 5 token: included settled")

	empty := s.BuildEmpty(fork, 3)
	s.SetHead(empty)
	s.indexed(empty)
	s.expect(count, "in 5 token: included settled reorged")
	require.True(t, s.transfers(count)[2].WasSettled)
	s.expectCount("settled_transfers_reorged_total", "1")

	block := s.Mine(tx)
	s.SetSafe(block)
	s.Mine()
	s.d.AwaitChain(s.ChainID, func(c wire.Chain) bool { return *c.Safe == harness.Ref(block) && c.Indexed.Number > block.NumberU64() })
	s.expect(safe, "in 5 token: included reorged included settled")
	harness.Decode[wire.RewindPlan](s.d.Post(harness.ChainPath(s.ChainID)+"/rewind", harness.Body{"fromBlock": block.NumberU64(), "statement": "a drill"}))
	harness.Await(t, "the transfer to settle again", func() int { return len(s.transfers(safe)) + len(s.transfers(count)) }, func(n int) bool { return n >= 15 })
	s.expect(count, "in 5 token: included settled reorged included settled reorged included settled")
	s.expectCount("settled_transfers_reorged_total", "3")
}

func TestAWatchAddedWhileABlockIsInFlight(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	s.await(s.watch(bob, nil), covered)
	s.Proxy.Forget()
	release := make(chan struct{})
	s.Proxy.On(traceBlock, proxy.Hold(release))
	inFlight := s.Mine(s.payToken(alice, 1))
	harness.Await(t, "the block to be in flight", func() int { return s.Proxy.Count(traceBlock) }, func(n int) bool { return n > 0 })
	w := s.watch(alice, harness.Body{"fromBlock": inFlight.NumberU64()})
	next := s.Mine(s.payToken(alice, 2))
	close(release)
	require.Equal(t, inFlight.NumberU64(), *s.await(w, covered).CoveredFrom)
	s.finalize(next)
	s.expect(w, "in 1 token: included settled", "in 2 token: included settled")
}

func TestNativeCoinThatContractsSend(t *testing.T) {
	play := func(s *stage) (wire.Watch, []string) {
		w := s.await(s.watch(alice, nil), covered)
		s.Proxy.Forget()
		s.indexed(s.Mine(s.forward(alice, 3), s.pay(alice, 4)))
		s.indexed(s.Mine(s.forward(alice, 5)))
		return s.await(w, covered), s.lives(w)
	}
	all := []string{"in 3 coin: included", "in 4 coin: included", "in 5 coin: included"}
	t.Run("by traces", func(t *testing.T) {
		s := newStage(t, testchain.Config{}).serve()
		s.watch(alice, harness.Body{"token": s.token})
		s.indexed(s.Mine(s.forward(bob, 1)))
		require.Zero(t, s.Proxy.Count(traceBlock), "no watch wants the coin")

		w, lives := play(s)
		require.Equal(t, all, lives)
		require.Equal(t, 2, s.Proxy.Count(traceBlock))
		require.True(t, w.SeesInternalNative)
		require.Equal(t, wire.NativeByTraces, w.InternalNative)

		s.Proxy.On(traceBlock, proxy.Times(2, proxy.Fail(-32000, "execution timeout")))
		s.indexed(s.Mine(s.forward(alice, 6)))
		s.await(w, seesAll)
		s.Proxy.On(traceBlock, proxy.Times(1, proxy.Fail(-32000, "historical state is not available")))
		s.indexed(s.Mine(s.forward(alice, 7)))
		after := s.indexed(s.Mine(s.forward(alice, 8)))
		s.expect(w, append(all, "in 6 coin: included", "in 8 coin: included")...)
		w = s.await(w, covered)
		require.False(t, w.SeesInternalNative)
		require.Equal(t, after.NumberU64(), *w.InternalNativeFrom)
	})
	t.Run("by EIP-7708 logs", func(t *testing.T) {
		s := newStage(t, testchain.Config{Amsterdam: true}).serve()
		w, lives := play(s)
		require.Equal(t, all, lives)
		require.Zero(t, s.Proxy.Count(traceBlock))
		require.True(t, w.SeesInternalNative)
		require.Equal(t, wire.NativeByLogs, w.InternalNative)
	})
	t.Run("by neither", func(t *testing.T) {
		s := newStage(t, testchain.Config{})
		s.Proxy.On(traceBlock, proxy.Fail(-32601, "the method does not exist/is not available"))
		w, lives := play(s.serve())
		require.Equal(t, []string{"in 4 coin: included"}, lives)
		require.Zero(t, s.Proxy.Count(traceBlock), "the node has just said that it offers none")
		require.False(t, w.SeesInternalNative)
		require.Equal(t, wire.NativeUnseen, w.InternalNative)
	})
}

func TestFailingTracesHoldUpNoBlockAndAreMadeUpFor(t *testing.T) {
	for name, fault := range map[string]proxy.CallHook{"they fail": proxy.Fail(-32000, "execution timeout"), "they hang": proxy.Hang()} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, testchain.Config{}).serve()
			w := s.await(s.watch(alice, nil), seesAll)
			restore := s.Proxy.On(traceBlock, fault)
			kept := s.indexed(s.Mine(s.forward(alice, 3), s.pay(alice, 4), s.forward(bob, 1)))
			s.indexed(s.Mine(s.forward(alice, 5)))
			s.finalize(s.MineOn(s.Build(kept)))
			s.expect(w, "in 4 coin: included settled")
			require.Equal(t, kept.NumberU64()+1, *s.await(w, covered).InternalNativeFrom)

			later := s.await(s.watch(bob, nil), covered)
			s.d.Stop()
			restore()
			s.d.Restart()
			s.await(w, seesAll)
			s.expect(w, "in 3 coin: included settled", "in 4 coin: included settled")
			s.expect(later)
		})
	}
}

func TestTracesThatAreWithdrawnForAWhileAreMadeUpFor(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	w := s.await(s.watch(alice, nil), seesAll)
	restore := s.Proxy.On(traceBlock, proxy.Fail(-32601, "the method does not exist/is not available"))
	s.indexed(s.Mine(s.forward(alice, 3)))
	require.Equal(t, wire.NativeUnseen, s.await(w, covered).InternalNative)

	s.d.Stop()
	restore()
	s.d.Restart()
	s.indexed(s.Mine(s.forward(alice, 4)))
	s.await(w, seesAll)
	s.expect(w, "in 3 coin: included", "in 4 coin: included")
}

func TestATraceIsGivenUp(t *testing.T) {
	for name, giveUp := range map[string]func(*stage){
		"once the node has lost the state": func(s *stage) { s.Proxy.On(traceBlock, proxy.Fail(-32000, "historical state is not available")) },
		"after a day": func(s *stage) {
			s.sql(`UPDATE finalityd.untraced_blocks SET since = since - '1 day'::interval`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, testchain.Config{}).serve()
			w := s.await(s.watch(alice, nil), seesAll)
			s.Proxy.On(traceBlock, proxy.Fail(-32000, "execution timeout"))
			lost := s.indexed(s.Mine(s.forward(alice, 3)))
			giveUp(s)
			harness.Await(t, "the block to be given up", func() int64 { return s.sql(`SELECT FROM finalityd.untraced_blocks`) }, func(n int64) bool { return n == 0 })
			w = s.await(w, covered)
			require.False(t, w.SeesInternalNative)
			require.Equal(t, lost.NumberU64()+1, *w.InternalNativeFrom)
		})
	}
}

func TestARewindThatEmptiesTheIndexLosesNoTransfer(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve("--from-block", "0")
	s.d.Args = []string{"--rpc", s.Proxy.HTTPURL}
	s.d.Restart()
	w := s.await(s.watch(alice, nil), covered)
	s.Mine(s.pay(alice, 1))
	s.finalize(s.MineEmpty(3))
	harness.Decode[wire.RewindPlan](s.d.Post(harness.ChainPath(s.ChainID)+"/rewind", harness.Body{"fromBlock": 0, "statement": "a drill"}))
	harness.Await(t, "the transfer to settle again", func() int { return len(s.transfers(w)) }, func(n int) bool { return n >= 5 })
	s.expect(w, "in 1 coin: included settled reorged included settled")
}

func TestAWatchDeletedDuringAStepFallsSilent(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	gone := s.await(s.watch(alice, harness.Body{"token": s.token}), covered)
	s.d.Stop()
	store, err := schema.Open(t.Context(), s.d.DatabaseURL)
	require.NoError(t, err)
	defer store.Close()
	log := chain.Log{Address: s.token, Topics: []chain.Hash{chain.TransferTopic, {}, common.BytesToHash(alice[:])}, Data: chain.Hash{31: 1}.Bytes()}
	block := &chain.Block{Txs: []chain.Tx{{Receipt: chain.Receipt{Succeeded: true, Logs: []chain.Log{log}}}}}
	work, err := watch.NewFollower(watch.Config{ChainID: s.ChainID, Store: store}).Prepare(t.Context(), watch.Move{Blocks: []schema.IndexBlock{{Block: block}}})
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), func(tx *schema.Tx) error { return tx.DeleteWatch(t.Context(), uuid.MustParse(gone.ID)) }))
	require.NoError(t, store.Write(t.Context(), func(tx *schema.Tx) error { return work.Save(t.Context(), tx) }))
	require.Zero(t, s.sql(`SELECT FROM finalityd.events`))
}

func TestAnOfflineStepRefusesWatchesThatNeedTraces(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	store, err := schema.Open(t.Context(), s.d.DatabaseURL)
	require.NoError(t, err)
	defer store.Close()
	prepare := func() error {
		move := watch.Move{Blocks: []schema.IndexBlock{{Block: &chain.Block{}}}, Offline: true}
		_, err := watch.NewFollower(watch.Config{ChainID: s.ChainID, Store: store}).Prepare(t.Context(), move)
		return err
	}
	s.await(s.watch(alice, harness.Body{"token": s.token}), covered)
	require.NoError(t, prepare())
	s.await(s.watch(alice, nil), covered)
	require.ErrorIs(t, prepare(), chain.ErrNeedsNode)
}

func TestATransactionThatNoRequestClaims(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	s.watch(s.payer.Address, nil)
	s.watch(s.payer.Address, harness.Body{"token": s.token})
	register := func(raw string) { s.d.Register(harness.Body{"chainId": s.ChainID, "raw": raw}) }
	tracked, late, slow, stray := s.pay(bob, 1), s.pay(bob, 2), s.pay(bob, 3), s.pay(bob, 0)
	register(testchain.Raw(tracked))
	register(testchain.Raw(slow))
	block := s.indexed(s.Mine(tracked, late, s.payer.Reprice(slow), stray))
	register(testchain.Raw(late))
	s.indexed(s.Mine(s.pay(bob, 4)))
	require.Empty(t, dataOf[wire.UntrackedTransaction](s, "sender."))

	s.finalize(s.MineOn(s.Build(block)))
	s.finalize(s.Mine())
	untracked := dataOf[wire.UntrackedTransaction](s, "sender.")
	require.Len(t, untracked, 1)
	require.Equal(t, stray.Hash().Hex(), untracked[0].Hash)
	s.expectCount("untracked_transactions_total", "1")
}

func TestADeletedWatchFallsSilent(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	gone, kept := s.watch(s.payer.Address, nil), s.watch(alice, nil)
	s.indexed(s.Mine(s.pay(alice, 1)))
	require.Equal(t, http.StatusNoContent, s.d.Begin(http.MethodDelete, watches+"/"+gone.ID, nil)().Status)
	s.d.Begin(http.MethodDelete, watches+"/"+gone.ID, nil)().Problem(http.StatusNotFound, wire.CodeNotFound)
	s.finalize(s.Mine(s.pay(alice, 2)))
	s.finalize(s.Mine())
	s.expect(gone, "out 1 coin: included")
	s.expect(kept, "in 1 coin: included settled", "in 2 coin: included settled")
	s.expectCount("untracked_transactions_total", "0")
}
