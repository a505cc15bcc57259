package watch

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sourcegraph/conc"
	"golang.org/x/time/rate"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
)

const (
	// widestStride bounds the blocks in memory, and the time for which a commit holds up the writer.
	widestStride = 16
	// fastestPace is in blocks a second from the nodes, whose rate limit the writer shares.
	fastestPace = 100
	// budgetShare is how many calls of a budget stand against one block: three of its own, and as many for the writer.
	budgetShare = 6
	cohortLimit = 10_000
	idlePoll    = 5 * time.Second
)

// Backfiller reads the blocks below the watches' coveredFrom. It always serves the cohorts that
// stand highest, so those meet the others on the way down and then share each block. It also traces the
// blocks that were read without their trace.
type Backfiller struct {
	tracer
	pace *rate.Limiter
	// width is how many blocks the next stride takes from the nodes.
	width uint64
}

// NewBackfiller returns a chain's backfiller.
func NewBackfiller(config Config) *Backfiller {
	pace := float64(fastestPace)
	if config.CallBudget > 0 {
		pace = min(pace, config.CallBudget/budgetShare)
	}
	return &Backfiller{tracer: tracer{Config: config, timeout: backgroundTraceTimeout}, pace: rate.NewLimiter(rate.Limit(pace), min(max(1, int(pace)), widestStride)), width: 1}
}

// Run works until ctx ends or the lease is lost.
func (b *Backfiller) Run(ctx context.Context, lease schema.Lease) {
	var retracing conc.WaitGroup
	defer retracing.Wait()
	retracing.Go(func() {
		own := &tracer{Config: b.Config, timeout: backgroundTraceTimeout}
		// It only polls: while traces fail, a hint with each block would defeat the backoff.
		b.repeat(ctx, "tracing blocks again", nil, func() (bool, error) { return b.retrace(ctx, lease, own) })
	})
	work, unsubscribe := b.Store.Subscribe(schema.TopicBackfill(b.ChainID))
	defer unsubscribe()
	b.repeat(ctx, "backfill", work, func() (bool, error) { return b.advance(ctx, lease) })
}

// repeat runs a job for as long as it moves, and then waits for more. After failures it backs off.
func (b *Backfiller) repeat(ctx context.Context, name string, work <-chan struct{}, job func() (moved bool, err error)) {
	retry := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: time.Minute}
	loop := worker.Loop{Log: b.Log.With("job", name), Trouble: "a job of watches is held up, and will be tried again", Hints: work}
	loop.Run(ctx, func() (worker.Rest, error) {
		switch moved, err := job(); {
		case errors.Is(err, schema.ErrChainChanged):
			return worker.Rest{}, nil
		case err != nil:
			return worker.Rest{Idle: retry.NextBackOff()}, err
		case moved:
			retry.Reset()
			return worker.Rest{}, nil
		}
		return worker.Rest{Idle: idlePoll}, nil
	})
}

// advance takes a stride, and fits the width of the next to how that went.
func (b *Backfiller) advance(ctx context.Context, lease schema.Lease) (moved bool, err error) {
	moved, err = b.stride(ctx, lease)
	_, nodeFailed := errors.AsType[nodeError](err)
	switch {
	case nodeFailed && b.width > 1:
		b.width /= 2 // so as to get right down to the block that fails
		return true, nil
	case nodeFailed:
		_ = b.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error { // if this fails, so does the next stride
			tx.ExplainBackfill(b.ChainID, err.Error())
			return nil
		})
	case moved && err == nil:
		b.width = min(2*b.width, uint64(b.pace.Burst()))
	}
	return moved, err
}

// nodeError is a failure that users may read. The database's are for the log alone.
type nodeError struct{ error }

// commit records the transfers that save returns, if the index still holds the anchor.
func (b *Backfiller) commit(ctx context.Context, lease schema.Lease, anchor chain.Ref, save func(*schema.Tx) ([]*deposit.Entry, error)) error {
	return b.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error {
		now, err := tx.Chain(ctx, b.ChainID)
		if err != nil {
			return err
		}
		held, err := tx.HeadersAt(ctx, now, []uint64{anchor.Number})
		if err != nil {
			return err
		}
		if !trusted(now) || len(held) == 0 || held[0].Ref != anchor {
			return schema.ErrChainChanged
		}
		found, err := save(tx)
		if err != nil || len(found) == 0 {
			return err
		}
		// A step that is under way may raise the marks without knowing of these.
		tx.Hint(schema.TopicTasks(b.ChainID, schema.TaskDecide))
		return record(ctx, tx, b.ChainID, deposit.Change{Found: found, Heights: deposit.HeightsOf(now.Marks, now.Policy)}, nil)
	})
}

// anchorFor picks the lowest indexed block that can vouch for a height: it is the least likely to be reorged meanwhile.
func anchorFor(ctx context.Context, r schema.Reader, c *schema.Chain, height uint64) (chain.Ref, error) {
	lowest, err := r.FirstHeaderFrom(ctx, c, height)
	return lowest.Ref, err
}

// trusted reports whether the index can vouch for a branch.
func trusted(c *schema.Chain) bool {
	return c.Indexed != nil && c.HaltReason == "" && c.RewindFrom == nil
}

func (b *Backfiller) fetch(ctx context.Context, from, to uint64, anchor chain.Ref) ([]*chain.Block, error) {
	if err := b.pace.WaitN(ctx, int(to-from+1)); err != nil {
		return nil, err
	}
	blocks, err := b.Nodes.OldBlocks(ctx, from, to, anchor)
	if err != nil {
		return nil, nodeError{err}
	}
	return blocks, nil
}
