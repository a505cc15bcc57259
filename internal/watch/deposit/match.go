package deposit

import (
	"slices"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// Send is a transaction of a watched address, which a request should claim by the time it is final.
type Send struct {
	wire.UntrackedTransaction
	Wake Wake
}

// Match returns what the blocks hold for the watches, in the order of the chain. A transaction is
// one Send however many watches its sender has.
func Match(readings []Reading, watches []Watch) (transfers []*Entry, sends []Send) {
	byAddress := map[chain.Address][]*Watch{}
	for i := range watches {
		byAddress[watches[i].Address] = append(byAddress[watches[i].Address], &watches[i])
	}
	for _, reading := range readings {
		begun := func(w *Watch) bool { return w.FromBlock == nil || *w.FromBlock <= reading.Number }
		for i := range reading.Movements {
			m := &reading.Movements[i]
			for _, party := range slices.Compact([]chain.Address{m.From, m.To}) {
				for _, w := range byAddress[party] {
					if begun(w) && (w.WantsNative() || w.Token == m.Token) {
						transfers = append(transfers, entryOf(w, &reading.Header, m))
					}
				}
			}
		}
		for i := range reading.Txs {
			tx := &reading.Txs[i]
			if at := slices.IndexFunc(byAddress[tx.From], begun); at >= 0 {
				sends = append(sends, sendOf(byAddress[tx.From][at], &reading.Header, tx))
			}
		}
	}
	return transfers, sends
}

// MatchEarlier is Match for blocks that the writer has passed. Each watch starts at its cohort's goal,
// and one without a goal is left out. Sends are not checked.
func MatchEarlier(readings []Reading, watches []Watch, goals map[uuid.UUID]*uint64) []*Entry {
	var begun []Watch
	for _, w := range watches {
		if w.FromBlock = goals[w.Cohort]; w.FromBlock != nil {
			begun = append(begun, w)
		}
	}
	transfers, _ := Match(readings, begun)
	return transfers
}

func entryOf(w *Watch, block *chain.Header, m *Movement) *Entry {
	direction := wire.Outgoing
	if m.From == m.To {
		direction = wire.ToSelf
	} else if m.To == w.Address {
		direction = wire.Incoming
	}
	key := Key{w.ID, m.ID(w.ChainID)}
	return &Entry{Key: key, Finality: w.Finality, WatchedTransfer: wire.WatchedTransfer{
		TransferID: key.Transfer.Hex(), WatchID: w.ID.String(), ChainID: w.ChainID, Address: chain.LowerHex(w.Address), Direction: direction,
		Token: tokenView(m.Token), From: chain.LowerHex(m.From), To: chain.LowerHex(m.To), Amount: wire.Amount(m.Amount.Dec()), Hash: m.Tx.Hash.Hex(),
		BlockNumber: block.Number, BlockHash: block.Hash.Hex(), BlockTime: chain.Timestamp(block.Time), LogIndex: m.LogIndex,
	}}
}

func sendOf(w *Watch, block *chain.Header, tx *chain.Tx) Send {
	view := wire.Transaction{
		Hash: tx.Hash.Hex(), BlockNumber: block.Number, BlockHash: block.Hash.Hex(), TransactionIndex: int(tx.Index),
		From: chain.LowerHex(tx.From), Value: wire.Amount(tx.Value.Dec()),
	}
	if tx.To != nil {
		view.To = new(chain.LowerHex(*tx.To))
	}
	if tx.UsesSlot() {
		view.Nonce = new(tx.Nonce)
	}
	if tx.Receipt.Succeeded {
		view.ReceiptStatus = 1
	}
	return Send{wire.UntrackedTransaction{WatchID: w.ID.String(), ChainID: w.ChainID, Transaction: view}, wakeOf(w.Finality, block.Number)}
}
