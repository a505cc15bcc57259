package settle

import (
	"bytes"
	"slices"
	"strings"

	"github.com/finalityd/finalityd/internal/chain"
)

// rulesOut reports whether the evidence proves that a winner other than the intended call did not
// make the payment.
func (q *inquiry) rulesOut(won *winner) bool {
	for _, seen := range append([]*Sighting{won.Sighting}, won.alike...) {
		if !q.didNotPay(seen) {
			return false
		}
	}
	return true
}

func (q *inquiry) didNotPay(seen *Sighting) bool {
	tx, original := &seen.Tx, q.original()
	switch expect := q.expectations(original); {
	case !tx.Receipt.Succeeded:
		return true
	case isEmptySelfSend(tx) && !codeLogged(tx):
		return true
	case len(expect) > 0:
		return q.movedNothingExpected(expect, seen.whole())
	case original != nil:
		return q.avoided(&original.Call, seen)
	}
	return false
}

// movedNothingExpected reports whether the deed provably moved no expected asset to an expected
// recipient, in any amount and from anyone.
func (q *inquiry) movedNothingExpected(expect []Expectation, d *deed) bool {
	if q.Evidence.showsPayment(expect, d) {
		return false
	}
	return !slices.ContainsFunc(expect, Expectation.isNative) || q.showsAllNative(d)
}

// showsPayment reports whether the evidence at hand has an expected asset reaching an expected
// recipient, or a transfer of an expected token that cannot be read.
func (e *Evidence) showsPayment(expect []Expectation, d *deed) bool {
	moves := e.movements(d)
	return slices.ContainsFunc(expect, func(expected Expectation) bool {
		reached := func(m movement) bool {
			return expected.reachedBy(m) && (m.Asset == chain.ERC721 || !m.Amount.IsZero() || expected.Amount.IsZero())
		}
		unreadable := func(log chain.Log) bool {
			_, readable := log.Transfer()
			return !readable && !expected.isNative() && log.Address == *expected.Token && hasTopic(&log, chain.TransferTopic)
		}
		return slices.ContainsFunc(moves, reached) || slices.ContainsFunc(d.logs, unreadable)
	})
}

// mayHavePaidOneNamed reports whether the deed may have moved anything to an address that an instruction's
// orders hold. Without expectations, that is the only sign of whom it was to pay.
func (q *inquiry) mayHavePaidOneNamed(signed instruction, d *deed) bool {
	// Each account has its own form of call data, so only a trace or logs show the coin that it sent.
	if _, opaque := signed.(*userOp); opaque && !q.showsAllNative(d) {
		return true
	}
	return slices.ContainsFunc(q.Evidence.movements(d), func(m movement) bool { return bytes.Contains(signed.orders(), m.To[:]) })
}

// avoided reports whether a transaction provably never touched the intended call's contract.
func (q *inquiry) avoided(intended *chain.Call, seen *Sighting) bool {
	tx := &seen.Tx
	touches := func(frame chain.Frame) bool { return strings.HasPrefix(frame.Type, "CREATE") }
	if to := intended.To; to != nil {
		touches = func(frame chain.Frame) bool { return frame.To == *to }
		if slices.ContainsFunc(tx.Receipt.Logs, func(log chain.Log) bool { return log.Address == *to }) {
			return false
		}
	}
	if samePointee(tx.To, intended.To) {
		// Coin sent to the same account may be the payment, though no code ran.
		return tx.Value.IsZero() && q.ranNoCode(seen)
	}
	if q.ranNoCode(seen) {
		return true
	}
	frames := q.trace(seen.whole())
	return len(frames) > 0 && !slices.ContainsFunc(frames, touches)
}

// plainSendGas is what a send to an account without code uses on Ethereum.
const plainSendGas = 21_000

// ranNoCode reports whether the transaction's recipient provably had neither code nor a delegation.
func (q *inquiry) ranNoCode(seen *Sighting) bool {
	tx := &seen.Tx
	if tx.To == nil || codeLogged(tx) {
		return false
	}
	// State is read between blocks, and code can come or go within one.
	before, after, known := q.askAround(chain.AskCode, *tx.To, seen.Block)
	if !known || before.HasCode || after.HasCode {
		return false
	}
	if tx.Receipt.GasUsed <= plainSendGas {
		return true
	}
	// A delegation that was both set and cleared within the block took two of the account's nonces.
	before, after, known = q.askAround(chain.AskNonce, *tx.To, seen.Block)
	return known && after.Nonce-before.Nonce < 2
}

// codeLogged reports whether the receipt has a log other than those that the chain itself adds for
// the fee or for the transaction's own value.
func codeLogged(tx *chain.Tx) bool {
	return slices.ContainsFunc(tx.Receipt.Logs, func(log chain.Log) bool {
		if transfer, ok := log.Transfer(); ok && transfer.Asset == chain.Native {
			return !isTo(&tx.Call, transfer.To) || transfer.From != tx.From
		}
		// This one logs the fee, and the value sent, of every transaction on Polygon.
		return log.Address != chain.PolygonCoin || !hasTopic(&log, polygonFeeTopic) && (tx.Value.IsZero() || !hasTopic(&log, polygonValueTopic))
	})
}

var (
	polygonFeeTopic   = topicOf("LogFeeTransfer(address,address,address,uint256,uint256,uint256,uint256,uint256)")
	polygonValueTopic = topicOf("LogTransfer(address,address,address,uint256,uint256,uint256,uint256,uint256)")
)

func hasTopic(log *chain.Log, topic chain.Hash) bool {
	return len(log.Topics) > 0 && log.Topics[0] == topic
}
