package settle

import (
	"fmt"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// MaxHashes is how many hashes one request can save, the original included.
const MaxHashes = 64

// Replace saves another hash for the request's slot. Saving one again changes nothing, except that
// it may add its bytes.
func (r *Request) Replace(saved SavedHash, now time.Time) error {
	if seen := r.Evidence.sightingOf(saved.Hash); seen != nil && saved.Tx == nil {
		saved.Tx = &seen.Tx
	}
	if err := r.checkReplacement(saved); err != nil {
		return err
	}
	if known := r.saved(saved.Hash); known != nil {
		if known.Purpose != saved.Purpose {
			return r.alreadyTracked("it is saved as " + string(known.Purpose))
		}
		if saved.Tx != nil {
			r.Learn(*saved.Tx)
		}
		return nil
	}
	if won := r.State.Inclusion; r.Resolved() && (won == nil || won.Hash != saved.Hash.Hex()) {
		return r.conflict(wire.CodeNotApplicable, "the request is already "+string(r.State.Status), "Do not send the replacement. Read the request to see how it ended.")
	}
	if len(r.Terms.Hashes) >= MaxHashes {
		return wire.Invalid("hash", fmt.Sprintf("a request can save at most %d hashes", MaxHashes))
	}
	saved.Tx = withoutReceipt(saved.Tx)
	r.reviseTerms(func() { r.Terms.Hashes = append(r.Terms.Hashes, saved) })
	r.record(wire.HistoryEntry{Type: wire.HistoryReplacement, Hash: saved.Hash.Hex(), Relation: string(saved.Purpose)}, now)
	return nil
}

func (r *Request) checkReplacement(saved SavedHash) error {
	if saved.Purpose != Reprice && saved.Purpose != Cancel {
		return wire.Invalid("relation", `must be "reprice" or "cancel"`)
	}
	if r.Terms.Inner != nil {
		return r.conflict(wire.CodeNotApplicable, "a request registered by userOpHash or safeTxHash has no slot to replace",
			"Register the other operation as a request of its own.")
	}
	if err := saved.check(); err != nil || saved.Tx == nil {
		return err
	}
	tx, original := saved.Tx, r.original()
	if slot, known := r.Slot(); known && tx.Slot != slot {
		return wire.Invalid("raw", fmt.Sprintf("is for nonce %d of %s, but the request's slot is nonce %d of %s",
			tx.Nonce, chain.LowerHex(tx.From), slot.Nonce, chain.LowerHex(slot.From)))
	}
	switch from := r.Sender(); {
	case from != nil && *from != tx.From:
		return wire.Invalid("raw", "is from "+chain.LowerHex(tx.From)+", but the request is from "+chain.LowerHex(*from))
	case original == nil:
		return nil
	case saved.Purpose == Reprice && !original.Equal(&tx.Call):
		return wire.Invalid("raw", "makes another call than the original, so it is not a reprice")
	case saved.Purpose == Cancel && original.Equal(&tx.Call) && !isEmptySelfSend(tx):
		return wire.Invalid("relation", "the transaction makes the original's call, so it would pay, not cancel")
	}
	return nil
}
