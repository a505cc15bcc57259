package watch

import (
	"context"
	"reflect"
	"slices"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

// stepLimit bounds what one step takes up by choice, so that blocks never wait long behind it.
const stepLimit = 2000

// Follower does the watches' part of a chain writer's steps. It is for one goroutine at a time.
type Follower struct{ tracer }

// NewFollower returns a chain's follower.
func NewFollower(config Config) *Follower {
	return &Follower{tracer{Config: config, timeout: writerTraceTimeout}}
}

// Move is what a step does to the index.
type Move struct {
	// UndoFrom is the lowest height that is undone, if any is.
	UndoFrom *uint64
	Blocks   []schema.IndexBlock
	// Before and After are the marks.
	Before, After chain.Marks
	Policy        wire.Finality
	// Offline has Prepare fail with chain.ErrNeedsNode rather than call one.
	Offline bool
}

// Work is what a step has to commit for watches. Nil is none.
type Work struct {
	chainID uint64
	move    Move
	agenda  schema.WatchAgenda
	sight   deposit.Sight
	change  deposit.Change
	sends   []deposit.Send
	// untraced is the blocks to trace again.
	untraced []uint64
	more     bool
}

// Prepare matches a move against the watches. A nil follower has none.
func (f *Follower) Prepare(ctx context.Context, move Move) (*Work, error) {
	if f == nil {
		return nil, nil
	}
	heights := deposit.HeightsOf(move.After, move.Policy)
	agenda, err := schema.Get(ctx, f.Store, func(r schema.Reader) (schema.WatchAgenda, error) {
		return r.WatchAgenda(ctx, f.ChainID, heights, stepLimit)
	})
	if err != nil || !agenda.Any || len(agenda.New) == 0 && !agenda.Due && len(move.Blocks) == 0 && move.UndoFrom == nil {
		return nil, err
	}
	w := &Work{chainID: f.ChainID, move: move, agenda: agenda, sight: agenda.Sight, change: deposit.Change{UndoFrom: move.UndoFrom, Heights: heights}}
	if move.Offline && w.NeedsNodes() {
		return nil, chain.ErrNeedsNode
	}
	if move.UndoFrom != nil {
		w.sight.Undo(*move.UndoFrom)
	}
	blocks := make([]*chain.Block, len(move.Blocks))
	for i := range blocks {
		blocks[i] = move.Blocks[i].Block
	}
	readings, err := f.read(ctx, blocks, agenda.Native, &w.sight)
	if err != nil {
		return nil, err
	}
	if agenda.Native && w.sight.Source == "" && move.After.Indexed != nil {
		f.probe(ctx, *move.After.Indexed, &w.sight)
	}
	w.untraced = deposit.TracesOwed(readings)
	watches, err := f.watchesOn(ctx, readings)
	w.change.Found, w.sends = deposit.Match(readings, watches)
	return w, err
}

func (c Config) watchesOn(ctx context.Context, readings []deposit.Reading) ([]deposit.Watch, error) {
	addresses := deposit.Addresses(readings)
	if len(addresses) == 0 {
		return nil, nil
	}
	return schema.Get(ctx, c.Store, func(r schema.Reader) ([]deposit.Watch, error) { return r.WatchesOn(ctx, c.ChainID, addresses) })
}

// NeedsNodes reports whether preparing the work can take calls to a node, for traces.
func (w *Work) NeedsNodes() bool { return w != nil && w.agenda.Native }

// More reports, after Save, whether another step is needed.
func (w *Work) More() bool { return w != nil && w.more }

// Save does the work inside the step's transaction.
func (w *Work) Save(ctx context.Context, tx *schema.Tx) error {
	if w == nil {
		return nil
	}
	var stored []*deposit.Entry
	var err error
	if from := w.move.UndoFrom; from != nil {
		if stored, err = tx.TransfersFrom(ctx, w.chainID, *from); err != nil {
			return err
		}
		if err := tx.UndoSends(ctx, w.chainID, *from); err != nil {
			return err
		}
		tx.UndoUntraced(w.chainID, *from)
	}
	if w.agenda.Due {
		due, moreTransfers, err := tx.DueTransfers(ctx, w.chainID, w.change.Heights, stepLimit)
		if err != nil {
			return err
		}
		moreSends, err := tx.CloseSends(ctx, w.chainID, w.change.Heights, stepLimit)
		if err != nil {
			return err
		}
		stored, w.more = append(stored, due...), moreTransfers || moreSends
	}
	if err := record(ctx, tx, w.chainID, w.change, stored); err != nil {
		return err
	}
	w.saveCoverage(tx)
	// A send that is final at once waits a step, for this one's verdicts to be stored.
	w.more = w.more || slices.ContainsFunc(w.sends, func(send deposit.Send) bool { return w.change.Heights.Reached(send.Wake) })
	return tx.AddSends(w.chainID, w.sends)
}

func (w *Work) saveCoverage(tx *schema.Tx) {
	if !reflect.DeepEqual(w.sight, w.agenda.Sight) {
		tx.SaveSight(w.chainID, w.sight)
	}
	tx.AddUntraced(w.chainID, w.untraced)
	if len(w.move.Blocks) > 0 {
		tx.TakeUpCohorts(w.chainID, w.agenda.New, w.move.Blocks[0].Number)
	} else if tip := w.move.After.Indexed; tip != nil {
		tx.TakeUpCohorts(w.chainID, w.agenda.New, tip.Number+1)
	}
	w.more = w.more || len(w.agenda.New) == stepLimit
	// The chain may have changed below the index, where the writer will not read it again.
	if from := w.move.UndoFrom; from != nil && *from <= w.move.Before.Oldest {
		tx.UncoverCohorts(w.chainID, w.move.Before.Oldest)
		w.more = true
	}
	// An index that a rewind has emptied may start again higher up.
	if w.move.Before.Indexed == nil && len(w.move.Blocks) > 0 {
		tx.UncoverCohorts(w.chainID, w.move.Blocks[0].Number)
		w.more = true
	}
}

// record applies a change to the transfers at hand and to those that it has found.
func record(ctx context.Context, tx *schema.Tx, chainID uint64, change deposit.Change, stored []*deposit.Entry) error {
	known, err := tx.KnownTransfers(ctx, change.Found)
	if err != nil {
		return err
	}
	// Checked second, because a deleted watch's transfers are not among the known, and would pass for new.
	if change.Found, err = tx.OfLiveWatches(ctx, change.Found); err != nil {
		return err
	}
	altered, events := change.Apply(append(stored, known...))
	return tx.SaveTransfers(chainID, altered, events)
}
