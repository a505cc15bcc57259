package watcher

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
)

// Sizes are weights; see weigh.
const (
	// What one call of Blocks returns at most, give or take a chunk, and how long it waits to fill
	// that up: few large commits cost less than many small ones.
	portionWeight = 12 << 20
	portionBlocks = 1000
	linger        = 250 * time.Millisecond

	// What one request asks for at most. The count bounds the harm when blocks suddenly grow.
	chunkWeight = 800 << 10
	chunkBlocks = 16

	// What is fetched ahead, and in how many requests at a time.
	aheadWeight = 16 << 20
	aheadChunks = 128
	lanes       = 16

	// shelfLife is how long a chunk may wait, since the chain can reorg meanwhile.
	shelfLife = 30 * time.Second
)

// readers counts the chains of this process that are reading ahead. They share one allowance.
var readers atomic.Int64

// readAhead is a queue of consecutive chunks, each fetched in the background.
type readAhead struct {
	mu    sync.Mutex
	queue []*chunk
	// ctx ends when the queue is dropped; it is nil while there is none.
	ctx    context.Context
	cancel context.CancelFunc
	// held is the weight of the queue's finished chunks.
	held *atomic.Int64
	// blockWeight is the recent average, or 0 before the first block.
	blockWeight int
	// closedLanes narrows the fetch after a failure, for a node or link that cannot take it all.
	closedLanes int
	// last is the hash of the block returned last.
	last chain.Hash
}

type chunk struct {
	// limit is the end of the range that the chunk was cut from.
	from, to, limit uint64
	// announced is whether it was fetched as the head, before anyone asked for it.
	announced bool
	// The rest may be read once done is closed. With neither blocks nor err, there was no room.
	done      chan struct{}
	blocks    []*chain.Block
	weight    int
	err       error
	fetchedAt time.Time
}

// Blocks returns a non-empty, parent-linked prefix of a range, without the heights that the chain
// skipped. It goes on fetching the rest, for a next call that starts where this one ended.
func (w *Watcher) Blocks(ctx context.Context, from, to uint64) ([]*chain.Block, error) {
	if from > to {
		return nil, fmt.Errorf("blocks %d to %d: the range is empty", from, to)
	}
	r := &w.ahead
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.continues(from, to) {
		r.drop()
	}

	var blocks []*chain.Block
	var enough <-chan time.Time
	for weight := 0; from <= to && weight < portionWeight/share() && len(blocks) < portionBlocks; {
		early := len(r.queue) > 0 && len(blocks) == 0
		w.fillQueue(from, to)
		next := r.queue[0]
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-enough:
			return blocks, nil
		case <-next.done:
		}
		if len(next.blocks) == 0 || (early || len(blocks) > 0) && next.blocks[0].Parent != r.last {
			if next.err != nil && !isAbsence(next.err) {
				r.closedLanes += (lanes - r.closedLanes) / 2
			}
			r.drop()
			switch {
			case len(blocks) > 0:
				return blocks, nil
			case early:
				continue // it was fetched before this call, and things may have changed
			}
			return nil, next.err
		}

		r.queue[0], r.queue = nil, r.queue[1:]
		r.held.Add(-int64(next.weight))
		r.closedLanes = max(0, r.closedLanes-1)
		r.learnWeight(next.weight / len(next.blocks))
		for _, block := range next.blocks {
			w.remember(block)
			from, r.last = block.Number+1, block.Hash
		}
		if blocks == nil {
			enough = time.After(linger)
		}
		blocks, weight = append(blocks, next.blocks...), weight+next.weight
		if !r.continues(from, to) {
			r.drop()
		}
	}
	w.fillQueue(from, to)
	return blocks, nil
}

// anticipate starts to fetch an announced block that follows the one returned last, so that it comes
// while the caller is still looking at the head. A quorum would seldom have it yet.
func (w *Watcher) anticipate(head chain.Header) {
	r := &w.ahead
	if w.config.Quorum > 1 || !r.mu.TryLock() {
		return
	}
	defer r.mu.Unlock()
	if len(r.queue) == 0 && head.Parent == r.last {
		w.fillQueue(head.Number, head.Number)
		r.queue[0].announced = true
	}
}

// continues reports whether the queue is of use for a range.
func (r *readAhead) continues(from, to uint64) bool {
	if len(r.queue) == 0 {
		return false
	}
	first := r.queue[0]
	// It may have been orphaned since, and the caller can check only the range's last block against the head.
	if first.announced && first.to != to {
		return false
	}
	return first.from == from && r.queue[len(r.queue)-1].limit <= to &&
		(!isClosed(first.done) || time.Since(first.fetchedAt) < shelfLife)
}

// learnWeight is quick to follow blocks that grow, and slow to follow those that shrink.
func (r *readAhead) learnWeight(weight int) {
	if weight > 2*r.blockWeight {
		r.blockWeight = weight
	} else {
		r.blockWeight = (3*r.blockWeight + weight) / 4
	}
}

func share() int { return int(max(1, readers.Load())) }

// fillQueue starts chunks towards the end of the range, as far as the allowance goes.
func (w *Watcher) fillQueue(from, to uint64) {
	if from > to {
		return
	}
	r := &w.ahead
	if r.ctx == nil {
		r.ctx, r.cancel = context.WithCancel(w.life)
		r.held = new(atomic.Int64)
		readers.Add(1)
	}
	size, depth := 2, 1
	if r.blockWeight > 0 {
		size = min(max(1, chunkWeight/r.blockWeight), chunkBlocks)
		if line, err := w.lineUp(0, 1); err == nil {
			size = min(size, max(1, line[0].rpc.BatchLimit()/2))
		}
		depth = min(max(2, aheadWeight/share()/(size*r.blockWeight)), aheadChunks)
	}
	if len(r.queue) > 0 {
		from = r.queue[len(r.queue)-1].to + 1
	}
	width := max(2, (lanes-r.closedLanes)/share()/w.config.Quorum)
	for ; from <= to && len(r.queue) < depth; from += uint64(size) {
		c := &chunk{from: from, to: min(from+uint64(size)-1, to), limit: to, done: make(chan struct{})}
		var after *chunk
		if len(r.queue) >= width {
			after = r.queue[len(r.queue)-width]
		}
		r.queue = append(r.queue, c)
		ctx, held := r.ctx, r.held
		w.spawn(func() { w.fetchChunk(ctx, c, after, held) })
	}
}

// fetchChunk waits its turn behind an earlier chunk, if it has one.
func (w *Watcher) fetchChunk(ctx context.Context, c, after *chunk, held *atomic.Int64) {
	defer close(c.done)
	if after != nil {
		<-after.done
		// The estimate of what fits can be far out, so the real weight has the last word.
		if len(after.blocks) == 0 || held.Load() > int64(aheadWeight/share()+portionWeight/share()) {
			return
		}
	}
	c.blocks, c.err = w.span(ctx, c.from, c.to, c.limit)
	for _, block := range c.blocks {
		c.weight += weigh(block)
	}
	held.Add(int64(c.weight))
	c.fetchedAt = time.Now()
}

func (r *readAhead) drop() {
	if r.ctx != nil {
		r.cancel()
		r.ctx, r.queue = nil, nil
		readers.Add(-1)
	}
}

func (r *readAhead) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop()
}
