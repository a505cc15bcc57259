package indexer

import (
	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// docketLimit bounds the requests that one step takes up by choice, so that blocks never wait long
// behind them. Those that a block or a reorg touches are always taken.
const docketLimit = 2000

// docket is the requests that one step decides, and its work for watches.
type docket struct {
	entries []*entry
	byID    map[uuid.UUID]*entry
	context settle.Context
	// more is whether requests are still waiting afterwards.
	more bool
	// calledNodes is whether the requests needed a node.
	calledNodes bool
	// watched is nil if there is nothing to do for watches.
	watched *watch.Work

	// What gathering has found so far.
	claimants map[chain.Key][]uuid.UUID
	groups    map[chain.Key]*entry
	shown     map[chain.Key][]sighting
	oldBlocks int
}

func (d *docket) isEmpty() bool { return len(d.entries) == 0 && d.watched == nil }

// neededNodes only steers rushing.
func (d *docket) neededNodes() bool { return d.calledNodes || d.watched.NeedsNodes() }

// sighting is a canonical transaction. It points into a block or into some request's evidence.
type sighting struct {
	block *chain.Header
	tx    *chain.Tx
}

// entry is a request on the docket.
type entry struct {
	*schema.Record
	// undone is whether the move takes evidence from it, which cannot be put off.
	undone bool
	// admitted is whether a block has been fetched for it in this step.
	admitted bool
	// rounds counts how often it was put off because a block could not be had.
	rounds int
	// lacking names that block.
	lacking *wire.Diagnosis
	// matched is the keys that have been matched in this step; claims is those not yet stored.
	matched map[chain.Key]bool
	claims  []chain.Key
	// held is stored keys that it may have stopped waiting for: those in the move's blocks, and those from before an undo.
	held []chain.Key
	// offered is how many of each key's sightings it has been shown; shared is the transactions of its evidence that others have.
	offered map[chain.Key]int
	shared  map[chain.Hash]bool

	// Entries form groups, each led by its root, which alone carries the group's fate.
	parent *entry
	fate   fate
}

// fate is what becomes of a group in this step. A later one overrules an earlier.
type fate uint8

const (
	decideNow fate = iota
	nextStep       // it waits its turn, or has changed meanwhile
	muchLater      // the node could not serve a block that it needs
)

func (e *entry) root() *entry {
	for e.parent != nil {
		if e.parent.parent != nil {
			e.parent = e.parent.parent
		}
		e = e.parent
	}
	return e
}

func (e *entry) join(other *entry) {
	if a, b := e.root(), other.root(); a != b {
		b.parent, a.fate = a, max(a.fate, b.fate)
	}
}

func (e *entry) putOff(fate fate) { e.root().fate = max(e.root().fate, fate) }

func (e *entry) isPutOff() bool { return e.root().fate != decideNow }
