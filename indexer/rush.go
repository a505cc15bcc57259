package indexer

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

// calmBlocks is how many blocks go the usual way after one that needed a node, or whose rush failed.
// A rush that fails leaves the block's rows behind for vacuum.
const calmBlocks = 16

// rushPatience is how long a rush holds its connection and the lease's lock for verdicts that are not ready.
// Behind a pooler, their reads and the lease's renewal may be waiting for that very connection.
const rushPatience = 2 * time.Second

var errNotPrepared = errors.New("the verdicts are not ready")

// rushes bounds those of all chains. Each holds a connection while it waits for reads that need others.
var rushes = semaphore.NewWeighted(2)

// reach is whether preparing a step may call nodes. Offline it fails with chain.ErrNeedsNode instead.
type reach bool

const online, offline reach = true, false

// carryOut prepares a move's verdicts and commits both.
func (ix *Indexer) carryOut(ctx context.Context, lease schema.Lease, at *position, next *move) (*docket, error) {
	if len(next.blocks) != 1 || next.undoFrom != nil {
		return ix.prepareThenCommit(ctx, lease, at, next)
	}
	if ix.calm == 0 && rushes.TryAcquire(1) {
		d, err := ix.rush(ctx, lease, at, next)
		rushes.Release(1)
		if err != nil {
			ix.calm = calmBlocks
		}
		if !errors.Is(err, chain.ErrNeedsNode) {
			return d, err
		}
	}
	d, err := ix.prepareThenCommit(ctx, lease, at, next)
	if ix.calm = max(ix.calm-1, 0); err == nil && (d.calledNodes || d.watched.NeedsNodes()) {
		ix.calm = calmBlocks
	}
	return d, err
}

func (ix *Indexer) prepareThenCommit(ctx context.Context, lease schema.Lease, at *position, next *move) (*docket, error) {
	d, err := ix.prepare(ctx, at, next, online)
	if err != nil || next.isIdle(at) && d.isEmpty() {
		return d, err
	}
	return d, ix.commit(ctx, lease, at, next, func() (*docket, error) { return d, nil })
}

// rush stores a new head's rows while its verdicts are being prepared, which most often takes no node.
// If it does take one, none is called, and the transaction is rolled back.
func (ix *Indexer) rush(ctx context.Context, lease schema.Lease, at *position, next *move) (*docket, error) {
	ready := make(chan struct{})
	prepared := meanwhile(func() (*docket, error) {
		defer close(ready)
		return ix.prepare(ctx, at, next, offline)
	})
	err := ix.commit(ctx, lease, at, next, func() (*docket, error) {
		select {
		case <-ready:
			return prepared()
		case <-time.After(rushPatience):
			return nil, errNotPrepared
		}
	})
	d, failure := prepared()
	if !errors.Is(err, errNotPrepared) {
		return d, err
	}
	if ix.calm = calmBlocks; failure != nil {
		return nil, failure
	}
	return d, ix.commit(ctx, lease, at, next, prepared)
}
