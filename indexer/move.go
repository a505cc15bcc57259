package indexer

import (
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// move is what one step does to the index.
type move struct {
	// undoFrom is the lowest height that is undone, if any is.
	undoFrom *uint64
	reorg    *wire.Reorg
	rewind   bool
	blocks   []schema.IndexBlock
	// marks and tipTime describe the index after the move.
	marks   chain.Marks
	tipTime uint64
	// head is the nodes' head, if they were asked.
	head *chain.Header
	// more is whether the head is still ahead afterwards.
	more bool
	// stuck is whether the nodes failed to give a head or a block.
	stuck bool
}

func standStill(at *position) *move { return &move{marks: at.Marks, tipTime: at.tipTime} }

// isIdle reports whether the move leaves the index as it is.
func (m *move) isIdle(at *position) bool {
	return !m.rewind && m.undoFrom == nil && m.marks.Equal(at.Marks)
}

func (m *move) addsOneBlock() bool { return len(m.blocks) == 1 && m.undoFrom == nil }

// undo takes the index back to ancestor, or empties it if that is nil. Evidence goes from the height from.
func (m *move) undo(at *position, from uint64, ancestor *chain.Header, newTip chain.Ref) {
	m.undoFrom, m.marks.Indexed, m.tipTime = &from, nil, 0
	if ancestor != nil {
		m.marks.Indexed, m.tipTime = &ancestor.Ref, ancestor.Time
	}
	if finalized := m.marks.Finalized; finalized != nil && finalized.Number >= from {
		m.marks.Finalized = m.marks.Indexed
	}
	if safe := m.marks.Safe; safe != nil && safe.Number >= from {
		m.marks.Safe = m.marks.Indexed
	}
	m.reorg = &wire.Reorg{
		ChainID: at.ID, Depth: at.Indexed.Number + 1 - max(from, at.Oldest), Ancestor: m.marks.Indexed.View(),
		OldTip: *at.Indexed.View(), NewTip: *newTip.View(), At: time.Now().UTC(),
	}
}

// apply puts linked blocks on top.
func (m *move) apply(chainID uint64, blocks []*chain.Block) {
	for _, block := range blocks {
		indexed := schema.IndexBlock{Block: block}
		for i := range block.Txs {
			for _, key := range settle.Locators(chainID, &block.Txs[i]) {
				indexed.Locators = append(indexed.Locators, schema.Locator{Key: key, Tx: &block.Txs[i]})
			}
		}
		m.blocks = append(m.blocks, indexed)
		m.marks.Indexed, m.tipTime = new(block.Ref), block.Time
	}
}

// keptEnd is one above the highest height whose indexed blocks the move leaves in place.
func (m *move) keptEnd(at *position) uint64 {
	switch {
	case at.Indexed == nil:
		return 0
	case m.undoFrom != nil:
		return *m.undoFrom
	}
	return at.Indexed.Number + 1
}

// eachKey visits every key of every transaction that the move applies.
func (m *move) eachKey(visit func(chain.Key, *chain.Header, *chain.Tx)) {
	for _, block := range m.blocks {
		for i := range block.Txs {
			tx := &block.Txs[i]
			visit(chain.HashKey(tx.Hash), &block.Header, tx)
			if tx.UsesSlot() {
				visit(tx.Key(), &block.Header, tx)
			}
		}
		for _, locator := range block.Locators {
			visit(locator.Key, &block.Header, locator.Tx)
		}
	}
}
