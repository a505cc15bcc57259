package settle

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/finalityd/finalityd/wire"
)

// Decide brings the state of each request in line with its evidence, appends what changed to its
// Changes, and sets its Wake. Requests that share a slot or a winner must be given together.
func Decide(requests []*Request, ctx Context) {
	ctx.Now = ctx.Now.UTC()
	Link(requests)
	verdicts := make([]verdict, len(requests))
	for i, r := range requests {
		if len(r.Evidence.Sightings) > 0 {
			verdicts[i] = (&inquiry{Request: r}).judge()
		}
	}
	contest(requests, verdicts)
	for i, r := range requests {
		r.State.Wake = Wake{WaitingSince: r.State.Wake.WaitingSince}
		r.follow(&verdicts[i], ctx)
		if r.Terms.Route != "" {
			r.State.Policy = ctx.Policy
			// The signed bytes are erased when the slot is final by the chain's policy.
			if block := r.slotTakenAt(); block != nil {
				r.State.Wake.await(ctx.Policy, block.Number, &ctx)
			}
		}
	}
}

// follow moves the state to the verdict.
func (r *Request) follow(v *verdict, ctx Context) {
	state := &r.State
	switch byAction := state.Outcome == wire.OutcomeAccepted || state.Outcome == wire.OutcomeReleased; {
	case byAction && r.actionStands(v):
		return
	case byAction || state.Inclusion != nil && !r.intact(v):
		r.loseWinner(ctx)
	case r.Resolved():
		// A final verdict stands. Only its explanation can still arrive.
		if v.outcome == state.Outcome && len(v.revertData) > 0 {
			r.quietly(ctx.Now, func() { r.explain(v, ctx.Errors) })
		}
		return
	}
	if v.winner != nil {
		r.followWinner(v, ctx)
	} else {
		r.Expire(ctx)
	}
}

// Expire dead-letters a pending request whose time has run out. It needs no evidence.
func (r *Request) Expire(ctx Context) {
	if since := r.State.Wake.WaitingSince; since != nil && ctx.DeadLetterAfter > 0 && ctx.Now.Sub(*since) >= ctx.DeadLetterAfter {
		r.giveUp("no transaction was included within "+ctx.DeadLetterAfter.String()+"; it may still land", ctx)
	}
}

// intact reports whether the verdict is on the winner that the state names, or on none as it is,
// and the block that made the state final is still canonical.
func (r *Request) intact(v *verdict) bool {
	state := &r.State
	if v.winner == nil {
		return state.Inclusion == nil
	}
	return v.winner.is(state.Inclusion) && (state.Basis == nil || r.Evidence.holds(*state.Basis))
}

func (r *Request) followWinner(v *verdict, ctx Context) {
	state := &r.State
	state.Diagnosis, state.Wake = nil, Wake{BlockTime: v.deadline}
	wasFinal := state.Status == wire.DeadLetter && state.Inclusion != nil
	final := r.awaitFinality(v, &ctx)
	if !final && v.meanwhile != nil && (wasFinal || !v.waiting) && r.awaitFinality(v.meanwhile, &ctx) {
		v, final = v.meanwhile, true
	}
	if wasFinal && !final {
		return // a dead letter that may still land stays one until its next verdict is final
	}
	status, mayStillLand := wire.Included, true
	if final {
		status, mayStillLand, state.Basis = v.status(), v.mayStillLand, new(v.basis)
		if r.Terms.Finality == "" && !mayStillLand {
			state.FinalUnder = ctx.Policy
		}
	}
	change := func() {
		state.Status, state.Outcome, state.MayStillLand, state.Inclusion = status, v.outcome, mayStillLand, r.inclusion(v)
		r.explain(v, ctx.Errors)
	}
	if state.Inclusion != nil && status == state.Status && mayStillLand == state.MayStillLand {
		r.quietly(ctx.Now, change)
		return
	}
	change()
	r.announce(ctx)
}

// quietly makes a change that is no event, and dates it if users can see it.
func (r *Request) quietly(now time.Time, change func()) {
	state := &r.State
	shown := func() []byte {
		text, _ := json.Marshal([]any{state.Outcome, state.Inclusion, state.ErrorMessage, state.ContractError}) // plain values
		return text
	}
	before := shown()
	change()
	if !bytes.Equal(before, shown()) {
		state.UpdatedAt = now
	}
}

// loseWinner takes back the winner, or the action, that the state rests on.
func (r *Request) loseWinner(ctx Context) {
	event, lost := wire.TransactionReopened, r.State.Inclusion
	if r.State.Status == wire.Included {
		event = wire.TransactionReorged
	}
	r.wait(ctx.Now)
	r.emit(event, lost, ctx)
}

// wait makes the request pending, and starts the dead-letter clock.
func (r *Request) wait(now time.Time) {
	state, since := &r.State, now.UTC()
	state.Status, state.Outcome, state.MayStillLand, state.Forced = wire.Pending, "", true, false
	state.Inclusion, state.Basis, state.FinalUnder, state.ErrorMessage, state.ContractError = nil, nil, "", "", nil
	state.UpdatedAt, state.Wake = since, Wake{WaitingSince: &since}
}

// giveUp dead-letters a request that has no winner.
func (r *Request) giveUp(reason string, ctx Context) {
	r.State.Status, r.State.ErrorMessage, r.State.Wake = wire.DeadLetter, reason, Wake{}
	r.announce(ctx)
}

var statusEvents = map[wire.Status]wire.EventType{
	wire.Included:   wire.TransactionIncluded,
	wire.Completed:  wire.TransactionCompleted,
	wire.Failed:     wire.TransactionFailed,
	wire.Cancelled:  wire.TransactionCancelled,
	wire.DeadLetter: wire.TransactionDeadLettered,
}

// announce emits the event of the status that the request has just reached.
func (r *Request) announce(ctx Context) { r.emit(statusEvents[r.State.Status], r.State.Inclusion, ctx) }

func (r *Request) emit(event wire.EventType, about *wire.Inclusion, ctx Context) {
	r.State.Version++
	r.record(wire.HistoryEntry{Type: string(event), Inclusion: about, Detail: r.State.ErrorMessage}, ctx.Now)
	r.Changes[len(r.Changes)-1].Event = new(r.View(ctx))
}

// record adds an entry to the history.
func (r *Request) record(entry wire.HistoryEntry, now time.Time) {
	state := &r.State
	state.UpdatedAt = now.UTC()
	entry.At, entry.Version, entry.Status, entry.Outcome = state.UpdatedAt, state.Version, state.Status, state.Outcome
	r.Changes = append(r.Changes, Change{Entry: entry})
}
