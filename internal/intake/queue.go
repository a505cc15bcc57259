package intake

import (
	"context"
	"time"

	"github.com/finalityd/finalityd/internal/batch"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	// While one commit waits for the disk or a lock, the other gathers and writes.
	committers = 2
	// A group stops growing at this many items. Signed bytes count as one item for each itemBytes.
	groupItems    = wire.MaxBatchItems
	itemBytes     = 8 << 10
	commitTimeout = 30 * time.Second
)

// write is the registrations of one call, and what became of them.
type write struct {
	key   schema.IdempotencyKey
	items []*item
	// recoveredBy is the operator who brings back lost requests, which a hold does not stop.
	recoveredBy string

	outcomes []outcome
	results  []wire.BatchResult
	err      error
}

// weight is the share of a group that the write takes, in bytes: by its items or its signed bytes, whichever is more.
func (w *write) weight() (bytes int) {
	for _, item := range w.items {
		if item.request != nil {
			bytes += len(item.raw)
		}
	}
	return max(bytes, len(w.items)*itemBytes)
}

// newQueue lets concurrent writes share a commit. Each comes back with its results or its own error.
func newQueue(store *schema.Store) *batch.Batcher[*write, *write] {
	return &batch.Batcher[*write, *write]{
		Workers: committers, Size: groupItems * itemBytes, Weigh: (*write).weight, Timeout: commitTimeout,
		Run: func(ctx context.Context, group []*write) ([]*write, error) {
			return group, store.Write(ctx, func(tx *schema.Tx) error { return admit(ctx, tx, group) })
		},
	}
}
