package settle

import (
	"slices"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// verdict is what the evidence says of one request, finality aside.
type verdict struct {
	// winner is nil while there is none.
	winner *deed
	// others are the rest of the payment, when a bundle's operations ran one by one.
	others   []*deed
	relation wire.Relation
	outcome  wire.Outcome
	reason   string
	// basis is the highest block that the verdict rests on.
	basis        chain.Ref
	mayStillLand bool
	// claims is set when the winner may be this request's payment, and so cannot be another's.
	claims bool
	// slotInDoubt is set when the winner does not prove that the original can no longer be mined.
	slotInDoubt bool
	// waiting is set while a question that could change the verdict is open.
	waiting bool

	// revert is the deed whose failure needs explaining, with its revert data if that is known.
	revert     *deed
	revertData []byte
	// meanwhile holds while the winner is final and basis is not.
	meanwhile *verdict
	// deadline is the block time at which an inner instruction that is still open lapses.
	deadline *uint64
}

// status is the status that the verdict leads to once it is final.
func (v *verdict) status() wire.Status {
	switch v.outcome {
	case wire.OutcomeExecuted:
		return wire.Completed
	case wire.OutcomeReverted:
		return wire.Failed
	case wire.OutcomeNonceConsumed, wire.OutcomeCancelled, wire.OutcomeReplaced:
		return wire.Cancelled
	default:
		return wire.DeadLetter
	}
}

func verdictOn(d *deed, relation wire.Relation) verdict {
	return verdict{winner: d, relation: relation, basis: d.Block.Ref}
}

// doubt makes the verdict ambiguous.
func (v *verdict) doubt(reason string) {
	v.outcome, v.reason = wire.OutcomeAmbiguous, reason
	v.mayStillLand = v.mayStillLand || v.slotInDoubt
}

// judge applies the table, and then the rules that overrule it. The last of those, that one winner
// completes one request, needs the other requests: see contest.
func (q *inquiry) judge() verdict {
	v := q.judgeWinner()
	if v.winner != nil {
		q.applyNotBefore(&v)
		if v.slotInDoubt && v.outcome != wire.OutcomeExecuted {
			v.doubt("the winner is not the payment, and nothing shows that the original had its nonce, so the original may still land")
		}
	}
	if v.winner == nil || v.status().SafeToResend() {
		q.applyStrays(&v)
	}
	if q.State.Accepted && v.status().SafeToResend() {
		v.doubt("an operator accepted the request as paid, but the winner did not pay")
	}
	if v.outcome == wire.OutcomeAmbiguous && q.lacked != "" {
		v.reason += " (" + q.lacked + ")"
	}
	if v.revert != nil {
		v.revertData = q.revertData(v.revert)
	}
	v.waiting = q.waiting
	return v
}

func (q *inquiry) judgeWinner() verdict {
	if inner := q.Terms.Inner; inner != nil {
		for seen := range q.Evidence.each {
			if d := inner.deedIn(seen); d != nil {
				v := verdictOn(d, wire.RelationOriginal)
				q.judgeIntended(&v, q.Terms.Expect, []*deed{d}, d)
				return v
			}
		}
		return verdict{}
	}
	won := q.slotWinner()
	if instructions, isCarrier := q.carried(); isCarrier && (won == nil || !won.intended || !delivered(won.Sighting)) {
		return q.judgeCarrier(instructions, won)
	}
	if won == nil {
		return verdict{}
	}
	return q.table(won)
}

// table is the table of verdicts. The first row that fits decides.
//
//	   The winner                                                   outcome         status
//	1  The intended call; status 0 or a failed inner call           reverted        FAILED
//	2  The same, status 1, every expectation met                    executed        COMPLETED
//	3  The same, status 1, an expectation not met                   mismatch        DEAD_LETTER
//	4  Anything else, unless the evidence rules the payment out     ambiguous       DEAD_LETTER
//	5  An applied EIP-7702 authorization or an OP Stack deposit     nonce_consumed  CANCELLED
//	6  An empty zero-value send to self, or a hash saved as cancel  cancelled       CANCELLED
//	7  Any other call                                               replaced        CANCELLED
func (q *inquiry) table(won *winner) verdict {
	v := verdictOn(won.whole(), won.relation)
	v.slotInDoubt = !won.exclusive
	switch {
	case won.intended: // rows 1 to 3
		inner, _ := innerCalls(won.Sighting)
		q.judgeIntended(&v, q.expectations(&won.Tx), inner, v.winner)
	case v.slotInDoubt: // row 4, whatever the evidence
		q.judgeByExpectationsAlone(&v)
	case !q.rulesOut(won): // row 4
		v.doubt("another call took the nonce, and the evidence does not rule out that it made the payment")
	case won.relation == wire.RelationAuthorization || won.relation == wire.RelationDeposit: // row 5
		v.outcome = wire.OutcomeNonceConsumed
	case won.relation == wire.RelationCancelled: // row 6
		v.outcome = wire.OutcomeCancelled
	default: // row 7
		v.outcome = wire.OutcomeReplaced
	}
	return v
}

// judgeIntended is rows 1 to 3. The inner calls say whether it failed, and the payers what it moved.
func (q *inquiry) judgeIntended(v *verdict, expect []Expectation, inner []*deed, payers ...*deed) {
	failed := slices.DeleteFunc(slices.Clone(inner), func(d *deed) bool { return !d.failed })
	switch {
	case !v.winner.Tx.Receipt.Succeeded:
		v.outcome, v.reason, v.revert = wire.OutcomeReverted, "the transaction reverted", v.winner
	case len(failed) > 0 && len(failed) < len(inner):
		v.doubt(mixedBundle)
	case len(failed) > 0 && len(expect) > 0 && allMet(expect, q.Evidence.movements(v.winner)):
		v.doubt("the inner call failed, yet the expected transfers are there")
	case len(failed) > 0:
		v.outcome, v.reason, v.revert = wire.OutcomeReverted, "the inner call failed", failed[0]
	default:
		v.claims = true
		switch q.meets(expect, payers...) {
		case proved:
			v.outcome = wire.OutcomeExecuted
		case disproved:
			v.outcome, v.reason = wire.OutcomeMismatch, "the call succeeded, but its transfers are not those expected"
		case unproved:
			v.doubt("the call succeeded, but neither a log nor a call trace shows where the native coin went")
		}
	}
}

const mixedBundle = "some of the bundle's operations were carried out and some were not"

// judgeByExpectationsAlone accepts an unsaved winner of a request whose call was never seen, if it
// is all that was expected. An authorization's transaction is somebody else's, and never is.
func (q *inquiry) judgeByExpectationsAlone(v *verdict) {
	v.outcome = wire.OutcomeAmbiguous
	expect := q.Terms.Expect
	if q.original() != nil || len(expect) == 0 || v.winner.failed || v.relation != wire.RelationReplaced {
		return
	}
	met := q.meets(expect, v.winner)
	v.claims = met != disproved
	if met == proved {
		v.outcome = wire.OutcomeExecuted
	}
}

// applyNotBefore keeps an old transaction from paying a new invoice. Block times are whole seconds.
func (q *inquiry) applyNotBefore(v *verdict) {
	notBefore := q.Terms.NotBefore
	if notBefore != nil && !v.mayStillLand && chain.Timestamp(v.winner.Block.Time).Unix() < notBefore.Unix() {
		v.outcome, v.claims = wire.OutcomeMismatch, false
		v.reason = "the winner's block is older than notBefore, " + notBefore.Format(time.RFC3339)
	}
}

// applyStrays permits no resend once a saved hash may have paid from outside the request's slot.
func (q *inquiry) applyStrays(v *verdict) {
	slot, _ := q.Slot()
	for seen := range q.Evidence.each {
		saved := q.saved(seen.Tx.Hash)
		if saved == nil || saved.Purpose == Original || !seen.Tx.Receipt.Succeeded || seen.Tx.UsesSlot() && seen.Tx.Slot == slot {
			continue
		}
		if saved.Purpose == Reprice || q.Evidence.showsPayment(q.expectations(q.original()), seen.whole()) {
			slotOpen := v.winner == nil
			*v = verdictOn(seen.whole(), q.relate(seen, false).relation)
			v.slotInDoubt = slotOpen
			v.doubt("a saved hash was mined with another nonce than the request's, and may have made the payment")
			return
		}
	}
}
