package deposit

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
)

// zkSync logs fees and their refunds as payments to and from its bootloader.
var zkSyncBootloader = common.HexToAddress("0x0000000000000000000000000000000000008001")

// IsToken reports whether transfers can ever be reported under this token. Some addresses only
// stand for the native coin.
func IsToken(token chain.Address) bool {
	log := chain.Log{Address: token, Topics: []chain.Hash{chain.TransferTopic, {}, {}}, Data: make([]byte, 32)}
	transfer, _ := log.Transfer()
	return transfer.Asset == chain.ERC20 && token != chain.PolygonCoin && token != chain.Address{}
}

// Movement is a transfer in a transaction.
type Movement struct {
	chain.Transfer
	Tx *chain.Tx
	// Rank counts the identical transfers before it in its transaction.
	Rank     uint32
	LogIndex *uint64
}

// ID is the movement's transferId.
func (m *Movement) ID(chainID uint64) chain.Hash {
	amount := m.Amount.Bytes32()
	id := slices.Concat(binary.BigEndian.AppendUint64(nil, chainID), m.Tx.Hash[:], m.Token[:], m.From[:], m.To[:], amount[:])
	return sha256.Sum256(binary.BigEndian.AppendUint32(id, m.Rank))
}

// Reading is what a block moved.
type Reading struct {
	*chain.Block
	Movements []Movement
	// Traced is whether every transaction that succeeded came with its trace.
	Traced bool
	// TraceOwed is whether the trace failed in a way that may pass.
	TraceOwed bool
}

// TracesOwed lists the heights of the blocks that must be traced again.
func TracesOwed(readings []Reading) (numbers []uint64) {
	for _, reading := range readings {
		if reading.TraceOwed {
			numbers = append(numbers, reading.Number)
		}
	}
	return numbers
}

// Read lists a block's movements of tokens and the native coin. traces may be nil.
func Read(block *chain.Block, traces map[chain.Hash][]chain.Frame) Reading {
	reading := Reading{Block: block, Traced: true}
	ranks := map[chain.Transfer]uint32{}
	for i := range block.Txs {
		tx := &block.Txs[i]
		trace := traces[tx.Hash]
		reading.Traced = reading.Traced && (len(trace) > 0 || !tx.Receipt.Succeeded)
		clear(ranks)
		settle.Moved(withRecipient(tx), trace, func(transfer chain.Transfer, logIndex *uint64) { reading.add(tx, transfer, logIndex, ranks) })
	}
	return reading
}

// add lists a transfer if it counts. ranks is those of its transaction so far.
func (r *Reading) add(tx *chain.Tx, transfer chain.Transfer, logIndex *uint64, ranks map[chain.Transfer]uint32) {
	if counts(transfer) {
		r.Movements = append(r.Movements, Movement{transfer, tx, ranks[transfer], logIndex})
		ranks[transfer]++
	}
}

// withRecipient names the contract that a creation pays.
func withRecipient(tx *chain.Tx) *chain.Tx {
	if tx.To != nil || !tx.UsesSlot() || settle.LogsNative(tx) {
		return tx
	}
	named := *tx
	named.To = new(crypto.CreateAddress(tx.From, tx.Nonce))
	return &named
}

func counts(t chain.Transfer) bool {
	if t.Asset == chain.Native {
		return !t.Amount.IsZero() && t.From != zkSyncBootloader && t.To != zkSyncBootloader
	}
	// A Transfer of Polygon's coin repeats a payment that the call itself makes.
	return t.Asset == chain.ERC20 && !t.Amount.IsZero() && t.Token != chain.PolygonCoin && t.Token != chain.Address{}
}

// Addresses lists once each address that sent a transaction or took part in a movement.
func Addresses(readings []Reading) (addresses []chain.Address) {
	seen := map[chain.Address]bool{}
	add := func(address chain.Address) {
		if !seen[address] {
			seen[address], addresses = true, append(addresses, address)
		}
	}
	for _, reading := range readings {
		for i := range reading.Txs {
			add(reading.Txs[i].From)
		}
		for i := range reading.Movements {
			add(reading.Movements[i].From)
			add(reading.Movements[i].To)
		}
	}
	return addresses
}
