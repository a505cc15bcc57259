package jsonrpc

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/finalityd/finalityd/internal/delay"
)

const (
	maxBatch = 100
	// growAfter is how many full batches must work before a larger one is tried.
	growAfter = 16

	firstBackoff  = 250 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = time.Hour
	// maxWait is the longest pause that a call sits out. In a longer one it fails at once, so that
	// another node can be asked.
	maxWait = 2 * time.Second
)

// pace is how much a node takes: our budget, its rate limit, and its batch size.
type pace struct {
	budget   *rate.Limiter
	maxBatch int

	mu      sync.Mutex
	batch   int
	streak  int
	pauses  backoff.ExponentialBackOff
	current time.Duration // the last of the pauses; 0 once the node is calm
	until   time.Time
	reason  string
}

func newPace(budget float64) *pace {
	limit, size := rate.Inf, maxBatch
	if budget > 0 {
		// A batch spends its calls at once, so it holds a small part of a second's worth.
		limit, size = rate.Limit(budget), int(max(1, min(budget/5, maxBatch)))
	}
	return &pace{
		budget: rate.NewLimiter(limit, size), maxBatch: size, batch: size,
		pauses: backoff.ExponentialBackOff{InitialInterval: firstBackoff, Multiplier: 2, MaxInterval: maxBackoff},
	}
}

// wait returns when that many calls may be sent.
func (p *pace) wait(ctx context.Context, calls int) error {
	for {
		p.mu.Lock()
		left, reason := time.Until(p.until), p.reason
		p.mu.Unlock()
		if left <= 0 {
			return p.budget.WaitN(ctx, calls)
		}
		if left > maxWait {
			return &limitError{reason: reason, wait: left}
		}
		if !delay.Sleep(ctx, left) {
			return ctx.Err()
		}
	}
}

// pause holds calls back for as long as the node asked, or for longer each time if it did not say.
func (p *pace) pause(limit *limitError) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.After(p.until) {
		p.current = p.pauses.NextBackOff()
	}
	if limit.wait <= 0 {
		limit.wait = p.current
	}
	if until := now.Add(limit.wait); until.After(p.until) {
		p.until, p.reason = until, limit.reason
	}
}

func (p *pace) calm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses.Reset()
	p.current = 0
}

func (p *pace) batchLimit() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.batch
}

func (p *pace) shrinkTo(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batch, p.streak = min(p.batch, size), 0
}

// batchWorked notes a batch of that length, sent under a size that may just have been lowered.
func (p *pace) batchWorked(length, size int, shrunk bool) {
	if shrunk {
		p.shrinkTo(size)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Callers cut their work to fit, so a batch that is half full counts.
	if 2*length < p.batch {
		return
	}
	if p.streak++; p.streak >= growAfter {
		p.batch, p.streak = min(2*p.batch, p.maxBatch), 0
	}
}
