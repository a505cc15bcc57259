package settle_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

func TestFinalityIsAsymmetric(t *testing.T) {
	w := newWorld(t)
	elsewhere := func(tx txn, nonce uint64) txn { return tx.from(payer, nonce) }
	paid := w.register(coinPayment, finalAt("2"))
	dropped := w.register(elsewhere(coinPayment, 8), finalAt("2"))
	patient := w.register(elsewhere(coinPayment, 9), finalAt("4"))
	safe := w.register(elsewhere(coinPayment, 10), finalAt(wire.Safe))
	w.mine(coinPayment, elsewhere(cancellation, 8), elsewhere(cancellation, 9), elsewhere(coinPayment, 10))
	w.is(paid, included(wire.OutcomeExecuted))
	require.Equal(t, settle.Wake{Indexed: new(uint64(2))}, paid.State.Wake)
	require.Equal(t, settle.Wake{Safe: new(uint64(1)), Finalized: new(uint64(1))}, safe.State.Wake)

	w.mine()
	w.is(paid, executed)
	require.Zero(t, paid.State.Wake)
	require.EqualValues(t, 2, paid.View(w.ctx).Confirmations)
	w.is(dropped, included(wire.OutcomeCancelled))
	require.Equal(t, settle.Wake{Finalized: new(uint64(1))}, dropped.State.Wake)
	w.is(safe, included(wire.OutcomeExecuted))

	w.finalize()
	w.is(dropped, cancelled)
	w.is(safe, executed)
	w.is(patient, included(wire.OutcomeCancelled))
	w.mine()
	w.mine()
	w.is(patient, cancelled)
}

func TestAFinalVerdictShowsThePolicyThatItMet(t *testing.T) {
	w := newWorld(t)
	w.ctx.Policy = "1"
	r := w.register(coinPayment)
	w.mine(coinPayment)
	w.ctx.Policy = "3"
	w.step()
	w.is(r, executed)
	require.EqualValues(t, "1", r.View(w.ctx).Finality)

	w.undo(1)
	w.step()
	w.is(r, pending)
	require.EqualValues(t, "3", r.View(w.ctx).Finality)
}

func TestARequestWithARouteWakesUntilItsSlotIsFinal(t *testing.T) {
	w := newWorld(t)
	r := w.register(coinPayment, finalAt("1"), func(terms *settle.Terms) { terms.Route = "public" })
	w.mine(coinPayment)
	w.is(r, executed)
	require.True(t, r.SlotTaken())
	require.False(t, r.SlotFinal(w.ctx))
	require.Equal(t, settle.Wake{Finalized: new(uint64(1))}, r.State.Wake)
	w.finalize()
	require.True(t, r.SlotFinal(w.ctx))
	require.Zero(t, r.State.Wake)
}

func TestLosingAWinnerIsToldBeforeTheNext(t *testing.T) {
	w := newWorld(t)
	r := w.register(coinPayment, finalAt("2"))
	w.mine(cancellation)
	w.undo(1)
	w.mine(coinPayment)
	w.mine()
	w.undo(2)
	w.step()
	w.is(r, executed)
	w.undo(1)
	w.step()
	w.is(r, pending)
	require.Equal(t, "included reorged included completed reopened", events(r))
	lost := r.Changes[2]
	require.Equal(t, cancellation.Hash.Hex(), lost.Entry.Inclusion.Hash)
	require.Nil(t, lost.Event.Inclusion)
}

func TestAnOpenQuestionHoldsTheVerdict(t *testing.T) {
	w := newWorld(t)
	w.node = silentNode
	r := w.register(coinPayment)
	w.mineFinal(send(stranger, 1))
	w.is(r, included(wire.OutcomeAmbiguous))
	require.Zero(t, r.State.Wake, "a wake that has been reached would spin")
	w.node = tracing()
	w.step()
	w.is(r, replaced)
	require.Len(t, w.required, 2, "the code before and after the block, and no trace")
}

func TestAnAnswerAboutAnOrphanIsDropped(t *testing.T) {
	w := newWorld(t)
	w.node = silentNode
	r := w.register(coinPayment)
	w.mine(send(stranger, 1))
	questions := r.Questions()
	r.Answer(questions[0].Question, chain.Answer{})
	w.undo(1)
	r.Answer(questions[1].Question, chain.Answer{})
	require.Empty(t, r.Evidence.Replies)
}

func (w *world) timeOut(r *settle.Request) {
	w.ctx.DeadLetterAfter, w.ctx.Now = time.Hour, w.ctx.Now.Add(time.Hour)
	w.step()
	w.is(r, timedOut)
}

func TestTheDeadLetterClock(t *testing.T) {
	w := newWorld(t)
	r := w.register(coinPayment)
	w.ctx.Now = w.ctx.Now.Add(48 * time.Hour)
	w.step()
	w.is(r, pending) // the chain is not following
	w.timeOut(r)
	require.Zero(t, r.State.Wake)

	require.NoError(t, r.Act(wire.ActionRetry, "", false, w.ctx))
	w.step()
	w.is(r, pending)
	r.Reject("intrinsic gas\ntoo low", w.ctx.Now)
	w.step()
	w.is(r, timedOut)
	require.Equal(t, "intrinsic gas too low", r.State.ErrorMessage)
	r.Renew(w.ctx.Now)
	w.is(r, pending)
	w.timeOut(r)

	r.State.Diagnosis = &wire.Diagnosis{Cause: wire.CauseInPool}
	w.mine(coinPayment)
	require.Nil(t, r.State.Diagnosis)
	require.Empty(t, r.State.ErrorMessage)
	w.ctx.Now = w.ctx.Now.Add(2 * time.Hour)
	w.undo(1)
	w.step()
	w.is(r, pending) // a reorg starts the clock afresh
	require.Equal(t, "dead_lettered dead_lettered dead_lettered included reorged", events(r))
}

func TestActions(t *testing.T) {
	act := func(w *world, r *settle.Request, action string, force bool) error {
		return r.Act(action, "checked", force, w.ctx)
	}
	t.Run("on a final winner", func(t *testing.T) {
		for action, want := range map[string]ending{wire.ActionAccept: accepted, wire.ActionRelease: released} {
			w := newWorld(t)
			r := w.register(tokenPayment)
			w.refused(act(w, r, action, true), wire.CodeNotApplicable, "")
			w.mineFinal(tokenPayment.logging())
			w.refused(act(w, r, wire.ActionRetry, false), wire.CodeNotApplicable, "")
			w.refused(act(w, r, "drop", false), wire.CodeInvalidRequest, "action")
			w.refused(r.Act(action, " ", false, w.ctx), wire.CodeInvalidRequest, "statement")
			require.NoError(t, act(w, r, action, false))
			w.mineFinal()
			w.is(r, want)
			require.Equal(t, "checked", r.Changes[len(r.Changes)-2].Entry.Statement)
			w.undo(1)
			w.step()
			w.is(r, pending)
		}
	})
	t.Run("nothing forces the release of a free slot", func(t *testing.T) {
		w := newWorld(t)
		r := w.register(coinPayment)
		w.timeOut(r)
		w.refused(act(w, r, wire.ActionRelease, true), wire.CodeMayStillLand, "")
		r.State.Diagnosis = &wire.Diagnosis{Cause: wire.CauseNonceUsed}
		w.refused(act(w, r, wire.ActionRelease, true), wire.CodeMayStillLand, "")
		r.State.Diagnosis.Final = true
		w.refused(act(w, r, wire.ActionRelease, false), wire.CodeMayStillLand, "")
		require.NoError(t, act(w, r, wire.ActionRelease, true))
	})
	t.Run("a saved hash that lands after all reopens", func(t *testing.T) {
		w := newWorld(t)
		r := w.register(coinPayment, byHash)
		w.timeOut(r)
		require.NoError(t, act(w, r, wire.ActionRelease, true))
		w.mineFinal()
		w.is(r, released)
		w.mineFinal(coinPayment)
		require.Equal(t, "dead_lettered failed reopened included completed", events(r))
	})
	t.Run("what was accepted never permits a resend", func(t *testing.T) {
		for winner, want := range map[*txn]ending{&cancellation: accepted, new(coinPayment.reverted()): ambiguous} {
			w := newWorld(t)
			r := w.register(coinPayment)
			w.timeOut(r)
			w.refused(act(w, r, wire.ActionAccept, false), wire.CodeMayStillLand, "")
			require.NoError(t, act(w, r, wire.ActionAccept, true))
			w.mineFinal(*winner)
			w.is(r, want)
		}
	})
}

func TestReplacements(t *testing.T) {
	w := newWorld(t)
	r := w.register(coinPayment)
	replace := func(tx txn, purpose settle.Purpose) error {
		return r.Replace(settle.SavedHash{Hash: tx.Hash, Purpose: purpose, Tx: &tx.Tx}, w.ctx.Now)
	}
	w.refused(replace(coinPayment.from(payer, slotNonce+1), settle.Reprice), wire.CodeInvalidRequest, "raw")
	w.refused(replace(send(payee, 6), settle.Reprice), wire.CodeInvalidRequest, "raw")
	w.refused(replace(coinPayment.repriced(), settle.Cancel), wire.CodeInvalidRequest, "relation")
	w.refused(replace(cancellation, settle.Original), wire.CodeInvalidRequest, "relation")
	w.refused(replace(coinPayment, settle.Reprice), wire.CodeHashAlreadyTracked, "")
	require.Len(t, r.Terms.Hashes, 1)

	w.save(r, cancellation, settle.Cancel)
	require.NoError(t, replace(cancellation, settle.Cancel))
	require.Len(t, r.Terms.Hashes, 2)
	require.Zero(t, r.Terms.Hashes[1].Tx.Receipt)
	bump := coinPayment.repriced()
	for ; len(r.Terms.Hashes) < settle.MaxHashes; bump = bump.repriced() {
		require.NoError(t, replace(bump, settle.Reprice))
	}
	w.refused(replace(bump, settle.Reprice), wire.CodeInvalidRequest, "hash")
	require.EqualValues(t, 1, r.State.Version)
	w.mineFinal(coinPayment)
	w.refused(replace(bump, settle.Reprice), wire.CodeNotApplicable, "")
}

func TestOnlyTheSameRegistrationAttaches(t *testing.T) {
	w := newWorld(t)
	metadata := func(text string) term { return func(terms *settle.Terms) { terms.Metadata = json.RawMessage(text) } }
	same := metadata(`{"b": 10000000000000000001, "a": 1}`)
	r := w.register(coinPayment, declared, metadata(`{"a":1,"b":10000000000000000001}`))
	for field, other := range map[string]term{
		"operationId": func(terms *settle.Terms) { terms.OperationID = "other" },
		"broadcast":   func(terms *settle.Terms) { terms.Route = "public" },
		"notBefore":   func(terms *settle.Terms) { terms.NotBefore = &w.ctx.Now },
		"nonce":       func(terms *settle.Terms) { terms.DeclaredNonce = new(uint64(1)) },
		"expect":      expecting(),
		"finality":    finalAt("3"),
		"metadata":    metadata(`{"a":1,"b":10000000000000000002}`),
	} {
		err := r.Attach(w.termsOf(coinPayment, byHash, same, other))
		w.refused(err, wire.CodeHashAlreadyTracked, "")
		require.ErrorContains(t, err, field)
	}
	require.False(t, r.SlotProved())
	require.NoError(t, r.Attach(w.termsOf(coinPayment, same)))
	require.True(t, r.SlotProved())
}

func TestTheViewNeedsNoEvidence(t *testing.T) {
	w := newWorld(t)
	r := w.register(tokenPayment)
	w.mineFinal(tokenPayment)
	r.Evidence = settle.Evidence{}
	view := r.View(w.ctx)
	require.Equal(t, *r.Changes[len(r.Changes)-1].Event, view)
	lower := func(address chain.Address) string { return strings.ToLower(address.Hex()) }
	require.Equal(t, []wire.Expectation{{Token: lower(token), From: lower(payer), To: lower(payee), Amount: "5"}}, view.Expect)
	require.Equal(t, &wire.Inclusion{
		Hash: tokenPayment.Hash.Hex(), Relation: wire.RelationOriginal, BlockNumber: 1, BlockHash: w.tip().Hash.Hex(),
		BlockTime: time.Unix(genesisAt+12, 0).UTC(), ReceiptStatus: 1, Fee: "42",
		Transfers: []wire.Movement{{Token: new(lower(token)), From: lower(payer), To: lower(payee), Amount: "5", LogIndex: new(uint64(0))}},
	}, view.Inclusion)
}

func TestOrdinaryTransactionsHaveNoLocators(t *testing.T) {
	tx := routed(slices.Repeat([]chain.Log{moved(token, payer, payee, 1), {Topics: []chain.Hash{{1}, {2}, {3}}}, {}}, 5)...)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		if settle.Locators(chainID, &tx.Tx) != nil {
			t.Fail()
		}
	}))
}

// Every request shares one slot and one winner, which is the most that Decide has to compare.
func BenchmarkDecide(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newWorld(b)
			w.extend(coinPayment.repriced())
			for range count {
				r := w.register(coinPayment)
				r.ID = uuid.New()
				w.offer(r, w.tip())
			}
			for b.Loop() {
				settle.Decide(w.requests, w.ctx)
			}
		})
	}
}
