package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

// errPlanAgain means that something changed while a step was being planned. Nothing was written.
var errPlanAgain = errors.New("the step was overtaken")

// position is where the index stands.
type position struct {
	*schema.Chain
	// tipTime is the time of the newest indexed block.
	tipTime    uint64
	partitions []schema.Partition
}

// Step moves the index once towards the nodes' head and decides the requests that are due. It
// reports whether more is waiting.
func (ix *Indexer) Step(ctx context.Context, lease schema.Lease) (more bool, err error) {
	return ix.step(ctx, lease, true)
}

func (ix *Indexer) step(ctx context.Context, lease schema.Lease, askNodes bool) (more bool, err error) {
	awaitLook := func() (*look, error) { return nil, nil }
	if backlog := ix.backlog; askNodes {
		awaitLook = meanwhile(func() (*look, error) { return ix.lookAtNodes(ctx, backlog) })
	}
	at, err := ix.position(ctx)
	if err == nil {
		ix.status.begin(at, time.Now())
		err = ix.sieve.keepUp(ctx, ix.Store, lease, at.Chain)
	}
	seen, lookErr := awaitLook()
	if err == nil {
		if seen != nil {
			ix.status.sawHead(seen.Head.Ref, seen.at)
		}
		more, err = ix.stepFrom(ctx, lease, at, seen, lookErr)
	}
	if errors.Is(err, errPlanAgain) || errors.Is(err, schema.ErrChainChanged) {
		more, err = true, nil
	}
	if ctx.Err() != nil || errors.Is(err, schema.ErrLeaseLost) {
		return false, errors.Join(err, ctx.Err())
	}
	if err != nil {
		ix.backlog = nil
	}
	if change := ix.status.end(err, askNodes, time.Now()); change != nil {
		change.log(ix.Log)
	}
	return more, errors.Join(err, ix.saveReport(ctx, lease))
}

// stepFrom takes the step. seen is nil if the nodes were not asked for their head, or stuck says why they gave none.
func (ix *Indexer) stepFrom(ctx context.Context, lease schema.Lease, at *position, seen *look, stuck error) (more bool, err error) {
	if at.Policy != ix.Policy {
		return true, ix.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error {
			tx.SetPolicy(ix.ChainID, ix.Policy)
			return nil
		})
	}
	next := standStill(at)
	switch {
	case at.RewindFrom != nil:
		if err := ix.planRewind(ctx, at, next); err != nil {
			return false, err
		}
	case at.HaltReason != "":
		return false, nil
	case seen != nil:
		stuck = ix.plan(ctx, at, seen, next)
		if violation, ok := errors.AsType[*violation](stuck); ok {
			return false, ix.halt(ctx, lease, *at.Finalized, violation.reason)
		}
	}
	if next.marks.Indexed == nil && !next.rewind {
		return false, stuck
	}

	// Requests are attended to even while no block can be had.
	next.stuck = stuck != nil
	docket, err := ix.carryOut(ctx, lease, at, next)
	if err != nil {
		return false, err
	}
	if next.rewind {
		ix.Nodes.LiftQuarantines()
	}
	ix.logMove(next)
	return next.more || docket.more || docket.watched.More(), stuck
}

// carryOut prepares a move's verdicts and commits both.
func (ix *Indexer) carryOut(ctx context.Context, lease schema.Lease, at *position, next *move) (*docket, error) {
	if next.addsOneBlock() {
		if d, err := ix.rush(ctx, lease, at, next); !errors.Is(err, errNotRushed) {
			return d, err
		}
	}
	d, err := ix.prepare(ctx, at, next, online)
	if err != nil || next.isIdle(at) && d.isEmpty() {
		return d, err
	}
	if next.addsOneBlock() && d.neededNodes() {
		ix.unrushed = unrushedBlocks
	}
	return d, ix.commit(ctx, lease, at, next, func() (*docket, error) { return d, nil })
}

func (ix *Indexer) position(ctx context.Context) (*position, error) {
	var at position
	return &at, ix.Store.Read(ctx, func(r schema.Reader) (err error) {
		if at.Chain, err = r.Chain(ctx, ix.ChainID); err != nil {
			return err
		}
		if at.Indexed != nil {
			tip, err := r.HeaderAt(ctx, ix.ChainID, at.Indexed.Number)
			if err != nil {
				return err
			}
			at.tipTime = tip.Time
		}
		at.partitions, err = r.Partitions(ctx, ix.ChainID)
		return err
	})
}

// indexedAt returns the indexed block at a height, or nil.
func (ix *Indexer) indexedAt(ctx context.Context, at *position, number uint64) (*chain.Header, error) {
	if at.Indexed == nil || number < at.Oldest || number > at.Indexed.Number {
		return nil, nil
	}
	header, err := schema.Get(ctx, ix.Store, func(r schema.Reader) (chain.Header, error) { return r.HeaderAt(ctx, ix.ChainID, number) })
	if errors.Is(err, schema.ErrNotFound) {
		return nil, nil
	}
	return &header, err
}
