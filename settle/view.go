package settle

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// View is the request as users see it. It does not read Evidence.
func (r *Request) View(ctx Context) wire.Request {
	terms, state, id := &r.Terms, &r.State, r.ID.String()
	view := wire.Request{
		TransactionID: id, StatusURL: "/v1/transaction-requests/" + id, Version: state.Version, ChainID: r.ChainID,
		OperationID: unlessZero(terms.OperationID), Nonce: terms.DeclaredNonce, Broadcast: terms.Route,
		Finality: cmp.Or(terms.Finality, state.FinalUnder, ctx.Policy), NotBefore: terms.NotBefore,
		Status: state.Status, Outcome: unlessZero(state.Outcome), MayStillLand: state.MayStillLand, SafeToResend: state.Status.SafeToResend(),
		Inclusion: state.Inclusion, Diagnosis: state.Diagnosis, ErrorMessage: unlessZero(state.ErrorMessage), ContractError: state.ContractError,
		Metadata: terms.Metadata, CreatedAt: terms.CreatedAt, UpdatedAt: state.UpdatedAt,
		TxHashes:       mapped(terms.Hashes, func(saved SavedHash) string { return saved.Hash.Hex() }),
		Expect:         mapped(r.expectations(r.original()), Expectation.view),
		SharesSlotWith: mapped(state.SharesSlot, uuid.UUID.String),
	}
	view.From = unlessZero(optionalHex(r.Sender()))
	if slot, known := r.Slot(); known {
		view.Nonce = &slot.Nonce
	} else if original := r.original(); original != nil {
		view.Nonce = nil
		if !original.NonceUnknown {
			view.Nonce = new(original.Nonce)
		}
	}
	switch inner := terms.Inner; {
	case inner == nil:
	case inner.Kind == UserOp:
		view.UserOpHash, view.EntryPoint = inner.Hash.Hex(), optionalHex(inner.Contract)
	default:
		view.SafeTxHash, view.Safe = inner.Hash.Hex(), optionalHex(inner.Contract)
	}
	if won := state.Inclusion; won != nil && ctx.Indexed != nil && ctx.Indexed.Number >= won.BlockNumber {
		view.Confirmations = ctx.Indexed.Number - won.BlockNumber + 1
	}
	return view
}

func (e Expectation) view() wire.Expectation {
	view := wire.Expectation{Token: optionalHex(e.Token), From: optionalHex(e.From), To: chain.LowerHex(e.To)}
	if e.AtLeast {
		view.MinAmount = wire.Amount(e.Amount.Dec())
	} else {
		view.Amount = wire.Amount(e.Amount.Dec())
	}
	return view
}

func (m movement) view() wire.Movement {
	view := wire.Movement{From: chain.LowerHex(m.From), To: chain.LowerHex(m.To), Amount: wire.Amount(m.Amount.Dec()), LogIndex: m.logIndex}
	if m.Asset != chain.Native {
		view.Token = new(chain.LowerHex(m.Token))
	}
	if m.Asset == chain.ERC721 {
		view.Amount, view.TokenID = "1", view.Amount
	}
	return view
}

func (r *Request) inclusion(v *verdict) *wire.Inclusion {
	block, tx := v.winner.Block, &v.winner.Tx
	inclusion := &wire.Inclusion{
		Hash: tx.Hash.Hex(), Relation: v.relation, BlockNumber: block.Number, BlockHash: block.Hash.Hex(),
		BlockTime: chain.Timestamp(block.Time), Fee: wire.Amount(tx.Receipt.Fee.Dec()),
		Transfers: mapped(r.Evidence.movements(v.winner), movement.view),
	}
	if tx.Receipt.Succeeded {
		inclusion.ReceiptStatus = 1
	}
	return inclusion
}

func optionalHex(address *chain.Address) string {
	if address == nil {
		return ""
	}
	return chain.LowerHex(*address)
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// mapped never returns nil, so that an empty list is [] in JSON.
func mapped[A, B any](list []A, convert func(A) B) []B {
	converted := make([]B, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
