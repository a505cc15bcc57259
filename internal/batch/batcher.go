package batch

import (
	"context"
	"sync"
	"time"

	"github.com/sourcegraph/conc/panics"
)

// Batcher answers many callers with few runs of one function.
type Batcher[Q, A any] struct {
	// Run returns an answer for each question, in order.
	Run func(context.Context, []Q) ([]A, error)
	// Workers is the most runs at once. A batch stops growing once its questions weigh Size.
	Workers, Size int
	// Weigh may be nil, and then each question weighs 1.
	Weigh func(Q) int
	// Timeout bounds a run, which no single caller can cancel.
	Timeout time.Duration

	mu      sync.Mutex
	queue   []*call[Q, A]
	working int
}

type call[Q, A any] struct {
	abandoned func() error
	question  Q
	weight    int
	answer    A
	err       error
	done      chan struct{}
}

// Ask returns the answer from a run that starts after this call.
func (b *Batcher[Q, A]) Ask(ctx context.Context, question Q) (A, error) {
	c := &call[Q, A]{abandoned: ctx.Err, question: question, weight: 1, done: make(chan struct{})}
	if b.Weigh != nil {
		c.weight = b.Weigh(question)
	}
	b.mu.Lock()
	b.queue = append(b.queue, c)
	if b.working < b.Workers {
		b.working++
		go b.work()
	}
	b.mu.Unlock()

	select {
	case <-c.done:
		return c.answer, c.err
	case <-ctx.Done():
		var none A
		return none, ctx.Err()
	}
}

func (b *Batcher[Q, A]) work() {
	for calls := b.take(); len(calls) > 0; calls = b.take() {
		b.answer(calls)
	}
}

// take returns the next batch, or retires the worker.
func (b *Batcher[Q, A]) take() (calls []*call[Q, A]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for weight := 0; len(b.queue) > 0 && weight < b.Size; {
		if c := b.queue[0]; c.abandoned() == nil {
			calls, weight = append(calls, c), weight+c.weight
		}
		b.queue[0], b.queue = nil, b.queue[1:]
	}
	if len(calls) == 0 {
		b.working--
	}
	return calls
}

func (b *Batcher[Q, A]) answer(calls []*call[Q, A]) {
	ctx, cancel := context.WithTimeout(context.Background(), b.Timeout)
	defer cancel()
	questions := make([]Q, len(calls))
	for i, c := range calls {
		questions[i] = c.question
	}
	var answers []A
	var err error
	// A panic fails these calls, as it would on their own goroutines, and not the process.
	if recovered := panics.Try(func() { answers, err = b.Run(ctx, questions) }); recovered != nil {
		err = recovered.AsError()
	}
	for i, c := range calls {
		if c.err = err; err == nil {
			c.answer = answers[i]
		}
		close(c.done)
	}
}
