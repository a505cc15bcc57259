package barrier

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
)

func TestJudge(t *testing.T) {
	ours, theirs := chain.Hash{1}, chain.Hash{2}
	at := func(height uint64) *uint64 { return &height }
	says := func(height uint64, hash chain.Hash) map[uint64]chain.Hash { return map[uint64]chain.Hash{height: hash} }
	for name, test := range map[string]struct {
		facts Facts
		want  Standing
	}{
		"unmined":                  {Facts{}, Standing{WaitingFor: Transaction}},
		"ahead":                    {Facts{Height: at(21)}, Standing{WaitingFor: Index, Need: Need{Index, 21}}},
		"at the tip":               {Facts{Height: at(20), Pin: &ours}, Standing{}},
		"finalized counts as safe": {Facts{Height: at(15), Level: Safe}, Standing{}},
		"not final":                {Facts{Height: at(16), Level: Finalized}, Standing{WaitingFor: Finalized, Need: Need{Finalized, 16}}},
		"the node has the pin":     {Facts{Height: at(20), Pin: &theirs, AtNode: says(20, theirs)}, Standing{WaitingFor: Branch, Doubt: at(20)}},
		"the node has our block":   {Facts{Height: at(20), Pin: &theirs, AtNode: says(20, ours)}, Standing{WaitingFor: Branch, Rival: &ours}},
		"a skipped height":         {Facts{Height: at(19), Pin: &ours, AtNode: says(19, ours)}, Standing{WaitingFor: Branch, Doubt: at(19)}},
		"an old cursor":            {Facts{Height: at(5), WantsCursor: true, Cursor: &chain.Ref{Number: 6, Hash: ours}}, Standing{WaitingFor: Cursor, Doubt: at(6)}},
		"an old cursor, confirmed": {Facts{Height: at(5), WantsCursor: true, Cursor: &chain.Ref{Number: 6, Hash: ours}, AtNode: says(6, ours)}, Standing{}},
	} {
		facts := test.facts
		facts.Marks, facts.InIndex = chain.Marks{Oldest: 10, Indexed: &chain.Ref{Number: 20}, Finalized: &chain.Ref{Number: 15}}, says(20, ours)
		if facts.Level == "" {
			facts.Level = Index
		}
		assert.Equal(t, test.want, facts.Judge(), name)
	}
}

func TestARoomWakesOnlyThoseConcerned(t *testing.T) {
	var room Room
	one, request := Topic{Kind: OnChain, ChainID: 1}, Topic{Kind: OnRequest, Name: "r"}
	waiters := []*Waiter{room.Join(one), room.Join(one), room.Join(one), room.Join(one, request), room.Join(Topic{Kind: OnChain, ChainID: 2})}
	woken := func() (counts []int) {
		for _, w := range waiters {
			counts = append(counts, len(w.Woken()))
			w.Reset()
		}
		return counts
	}
	waiters[1].Expect(Need{Index, 5})
	waiters[2].Expect(Need{Index, 6})
	waiters[3].Expect(Need{})
	room.Advance(1, chain.Marks{Indexed: &chain.Ref{Number: 5}})
	require.Equal(t, []int{1, 1, 0, 0, 0}, woken())
	room.Wake(request)
	require.Equal(t, []int{0, 0, 0, 1, 0}, woken())

	require.Equal(t, []Topic{request}, room.Topics(OnRequest))
	for _, w := range waiters {
		w.Leave()
	}
	require.False(t, room.Has(OnChain, OnRequest))
}

func TestInquiriesAreSharedAndBudgeted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inquiries := Inquiries[int64]{PerSecond: 1, Burst: 1, Timeout: time.Second}
		var calls atomic.Int64
		ask := func(chainID uint64, question string) (int64, error) {
			return inquiries.Ask(t.Context(), chainID, question, func(context.Context) (int64, error) {
				time.Sleep(time.Millisecond)
				return calls.Add(1), nil
			})
		}
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				answer, err := ask(1, "same")
				assert.NoError(t, err)
				assert.EqualValues(t, 1, answer)
			})
		}
		callers.Wait()
		_, err := ask(1, "other")
		require.ErrorIs(t, err, ErrOverBudget)
		_, err = ask(2, "other")
		require.NoError(t, err)
	})
}
