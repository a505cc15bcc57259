package indexer

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/finalityd/finalityd/schema"
)

const (
	// rushPatience is how long a rush holds its connection and the lease's lock for verdicts that are not
	// ready. Behind a pooler, their reads and the lease's renewal may be waiting for that very connection.
	rushPatience = 2 * time.Second
	// unrushedBlocks is how many go the usual way after one that needed a node, or whose rush failed.
	// A rush that fails leaves the block's rows behind for vacuum.
	unrushedBlocks = 16
)

// errNotRushed means that the move has to go the usual way. Nothing was written.
var errNotRushed = errors.New("the move was not rushed")

// rushes bounds those of all chains. Each holds a connection while it waits for reads that need others.
var rushes = semaphore.NewWeighted(2)

// rush stores a new head's rows while its verdicts are being prepared, which most often takes no node.
// If it does take one, none is called, and the transaction is rolled back.
func (ix *Indexer) rush(ctx context.Context, lease schema.Lease, at *position, next *move) (*docket, error) {
	if ix.unrushed > 0 {
		ix.unrushed--
		return nil, errNotRushed
	}
	if !rushes.TryAcquire(1) {
		return nil, errNotRushed
	}
	defer rushes.Release(1)

	hurried, cancel := context.WithTimeout(ctx, rushPatience)
	defer cancel()
	prepared := meanwhile(func() (*docket, error) { return ix.prepare(hurried, at, next, offline) })
	err := ix.commit(ctx, lease, at, next, prepared)
	d, unprepared := prepared()
	if unprepared != nil {
		err = errNotRushed
	}
	if err != nil {
		ix.unrushed = unrushedBlocks
	}
	return d, err
}
