package indexer

import (
	"context"
	"errors"
	"fmt"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

// violation is a final block that an endpoint contradicts and none confirms.
type violation struct{ reason string }

func (v *violation) Error() string { return v.reason }

// auditFork has the endpoints checked against a final block, if there is one.
func (ix *Indexer) auditFork(ctx context.Context, final *chain.Ref) error {
	if final == nil {
		return nil
	}
	contradicted, err := ix.Nodes.Audit(ctx, *final)
	if err != nil || !contradicted {
		return err
	}
	return &violation{fmt.Sprintf("block %d %s is final, but a node shows another there and none confirms ours: check the nodes, then run `finalityd rewind --chain %d`",
		final.Number, final.Hash, ix.ChainID)}
}

// refuseFork deals with a branch that lacks our final block at a height.
func (ix *Indexer) refuseFork(ctx context.Context, at *position, height uint64) error {
	final := at.Finalized
	ours, err := ix.indexedAt(ctx, at, height)
	if err != nil {
		return err
	}
	if ours != nil {
		final = &ours.Ref
	}
	if err := ix.auditFork(ctx, final); err != nil {
		return err
	}
	return fmt.Errorf("a node's head is on a branch without the final block %d, and is not followed", final.Number)
}

// audit finds the endpoints that contradict the finalized block though their head is not the one followed.
func (ix *Indexer) audit(ctx context.Context, lease schema.Lease) error {
	stored, err := schema.Get(ctx, ix.Store, func(r schema.Reader) (*schema.Chain, error) { return r.Chain(ctx, ix.ChainID) })
	if err != nil || stored.HaltReason != "" {
		return err
	}
	if stored.Finalized == nil { // as after a rewind, which another replica may have made
		ix.Nodes.LiftQuarantines()
	}
	// A node that does not answer is reported by the step.
	if violation, ok := errors.AsType[*violation](ix.auditFork(ctx, stored.Finalized)); ok {
		return ix.halt(ctx, lease, *stored.Finalized, violation.reason)
	}
	return nil
}

func (ix *Indexer) halt(ctx context.Context, lease schema.Lease, final chain.Ref, reason string) error {
	ix.Log.Error("the chain is halted", "reason", reason)
	return ix.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error { return tx.Halt(ctx, ix.ChainID, final, reason) })
}

// planRewind carries out an operator's order.
func (ix *Indexer) planRewind(ctx context.Context, at *position, next *move) error {
	next.rewind, next.more = true, true
	from := *at.RewindFrom
	if at.Indexed == nil || from > at.Indexed.Number {
		return nil
	}
	ancestor, err := schema.Get(ctx, ix.Store, func(r schema.Reader) (chain.Header, error) { return r.LastHeaderBelow(ctx, at.Chain, from) })
	switch {
	case errors.Is(err, schema.ErrNotFound):
		next.undo(at, from, nil, chain.Ref{Number: from - min(from, 1)})
	case err != nil:
		return err
	default:
		next.undo(at, from, &ancestor, ancestor.Ref)
	}
	return nil
}
