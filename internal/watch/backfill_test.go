package watch_test

import (
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/harness"
	"github.com/finalityd/finalityd/internal/testchain"
	"github.com/finalityd/finalityd/internal/testchain/proxy"
	"github.com/finalityd/finalityd/wire"
)

const getBlock = "eth_getBlockByNumber"

// fullBlock matches the fetch of a block with its transactions.
func fullBlock(match func(number uint64) bool) func(proxy.Call) bool {
	return func(call proxy.Call) bool {
		number, err := hexutil.DecodeUint64(call.Param(0))
		return err == nil && call.Param(1) == "true" && match(number)
	}
}

func (s *stage) fetches(number uint64) (count int) {
	for _, call := range s.Proxy.Calls(getBlock) {
		if fullBlock(func(n uint64) bool { return n == number })(call) {
			count++
		}
	}
	return count
}

func TestBackfillIsSharedAndOutlivesMissingHistoryAndARestart(t *testing.T) {
	s := newStage(t, testchain.Config{})
	s.Mine(s.payToken(alice, 1))
	start := s.Mine(s.payToken(alice, 2), s.forward(alice, 3), s.pay(bob, 4)).NumberU64()
	s.MineEmpty(5)
	kept := s.Mine(s.pay(alice, 5)).NumberU64()
	s.Finalize(s.MineEmpty(20))
	s.Mine(s.payToken(alice, 6))
	restore := s.Proxy.On(getBlock, proxy.When(fullBlock(func(n uint64) bool { return n < kept }), proxy.Fail(4444, "pruned history unavailable")))
	s.serve()

	heldUp := func(w wire.Watch) bool { return w.Backfill != nil && w.Backfill.Error != "" && *w.CoveredFrom == kept }
	first := s.await(s.watch(alice, harness.Body{"fromBlock": start}), heldUp)
	require.Contains(t, first.Backfill.Error, "pruned")
	require.Equal(t, kept-start, first.Backfill.RemainingBlocks)
	second := s.await(s.watch(bob, harness.Body{"fromBlock": 0}), heldUp)
	s.indexed(s.Mine(s.pay(alice, 7)))

	s.d.Stop()
	restore()
	s.Proxy.Forget()
	s.d.Restart()
	first = s.await(first, covered)
	require.Equal(t, start, *first.CoveredFrom)
	require.True(t, first.SeesInternalNative)
	require.Zero(t, *s.await(second, covered).CoveredFrom)
	require.Equal(t, []int{1, 0}, []int{s.fetches(start), s.fetches(kept)})
	s.expect(first, "in 2 token: included settled", "in 3 coin: included settled", "in 5 coin: included settled", "in 6 token: included", "in 7 coin: included")
	s.expect(second, "in 4 coin: included settled")
}

func TestTokensAreBackfilledFromTheIndexAsTheNodeWouldShowThem(t *testing.T) {
	s := newStage(t, testchain.Config{})
	s.Mine(s.payToken(alice, 1))
	oldest := s.Mine(s.payToken(alice, 2)).NumberU64()
	s.Finalize(s.Head())
	s.serve()
	s.Mine(s.payToken(alice, 3), s.payToken(bob, 4), s.payToken(alice, 3), s.payToken(alice, 0))
	s.MineEmpty(40)
	s.finalize(s.Mine(s.payToken(alice, 5)))
	s.Proxy.Forget()

	fromIndex := s.await(s.watch(alice, harness.Body{"fromBlock": 0, "token": s.token}), covered)
	for _, call := range s.Proxy.Calls(getBlock) {
		require.False(t, fullBlock(func(n uint64) bool { return n >= oldest })(call), call.Param(0))
	}
	require.Equal(t, 1, s.fetches(oldest-1))

	fromNode := s.await(s.watch(alice, harness.Body{"fromBlock": 0}), covered)
	require.Equal(t, 1, s.fetches(oldest))
	want := s.transfers(fromNode)
	require.Len(t, want, 2*5, "each is included and settled")
	for i := range want {
		want[i].WatchID = fromIndex.ID
	}
	require.ElementsMatch(t, want, s.transfers(fromIndex))
}

func TestBackfillCrossesSkippedHeightsAndFailingTraces(t *testing.T) {
	s := newStage(t, testchain.Config{})
	before := s.Mine(s.forward(alice, 1))
	s.MineEmpty(5)
	after := s.Mine(s.pay(alice, 2))
	s.Finalize(s.MineEmpty(2))
	s.Proxy.On(getBlock, proxy.When(func(call proxy.Call) bool {
		number, err := hexutil.DecodeUint64(call.Param(0))
		return err == nil && number > before.NumberU64() && number < after.NumberU64()
	}, proxy.Fail(1, "requested epoch was a null round")))
	relink := proxy.Rewrite(func(block map[string]any) map[string]any {
		block["parentHash"] = before.Hash()
		return block
	})
	s.Proxy.On(getBlock, proxy.When(func(call proxy.Call) bool { return call.Param(0) == hexutil.EncodeUint64(after.NumberU64()) }, relink))
	restore := s.Proxy.On(traceBlock, proxy.When(func(call proxy.Call) bool { return call.Param(0) == before.Hash().Hex() }, proxy.Fail(-32000, "execution timeout")))

	w := s.await(s.serve().watch(alice, harness.Body{"fromBlock": 0}), covered)
	require.False(t, w.SeesInternalNative)
	s.expect(w, "in 2 coin: included settled")
	restore()
	s.await(w, seesAll)
	s.expect(w, "in 1 coin: included settled", "in 2 coin: included settled")
}

func TestAReorgInTheMiddleOfABackfill(t *testing.T) {
	s := newStage(t, testchain.Config{}).serve()
	fork, lost := s.Head(), s.pay(alice, 1)
	s.indexed(s.Mine(lost))
	// The trace is asked for once the node has vouched for the block.
	release := make(chan struct{})
	s.await(s.watch(bob, nil), covered)
	s.Proxy.Forget()
	s.Proxy.On(traceBlock, proxy.Times(1, proxy.Hold(release)))
	w := s.watch(alice, harness.Body{"fromBlock": fork.NumberU64(), "finality": 1})
	harness.Await(t, "the backfill to hold the block", func() int { return s.Proxy.Count(traceBlock) }, func(n int) bool { return n > 0 })

	s.indexed(s.MineOn(s.Build(fork, s.Account(1).Send(alice, testchain.Gwei(1)))))
	close(release)
	s.await(w, covered)
	s.expect(w, "in 1000000000 coin: included settled")
}

func TestAReorgThatReachesBelowTheIndex(t *testing.T) {
	s := newStage(t, testchain.Config{})
	s.SetSafe(nil)
	s.SetFinalized(nil)
	fork := s.Head()
	s.Mine(s.pay(alice, 1))
	s.MineEmpty(3)
	s.serve("--finality", "2")
	w := s.await(s.watch(alice, harness.Body{"fromBlock": fork.NumberU64()}), covered)
	s.expect(w, "in 1 coin: included settled")

	s.SetHead(s.BuildEmpty(s.Build(fork, s.Account(1).Send(alice, testchain.Gwei(1))), 5))
	harness.Await(t, "the other branch to be read", func() []string { return s.lives(w) }, func(lives []string) bool { return len(lives) > 1 })
	s.expect(w, "in 1 coin: included settled reorged", "in 1000000000 coin: included settled")
}
