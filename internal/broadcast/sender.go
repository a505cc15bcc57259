package broadcast

import (
	"context"
	"log/slog"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
)

const pollInterval = time.Second

// Config is what a Sender needs.
type Config struct {
	ChainID uint64
	Store   *schema.Store
	Routes  *Routes
	Log     *slog.Logger
}

// Sender broadcasts for one chain.
type Sender struct {
	Config
}

// New does no I/O.
func New(config Config) *Sender { return &Sender{config} }

// Run sends and erases until ctx ends or the chain's lease is lost.
func (s *Sender) Run(ctx context.Context, lease schema.Lease) {
	var loops conc.WaitGroup
	for _, route := range s.Routes.byName {
		poll := pollInterval
		if route.Interval > 0 {
			poll = min(poll, route.Interval)
		}
		loops.Go(func() {
			s.work(ctx, schema.TaskSend(route.Name), poll, func() (bool, error) { return s.sendRound(ctx, lease, route) })
		})
	}
	s.work(ctx, schema.TaskErase, pollInterval, func() (bool, error) { return s.eraseRound(ctx, lease) })
	loops.Wait()
}

// work repeats round for as long as it finds tasks, and then waits for a hint or the next poll.
func (s *Sender) work(ctx context.Context, kind schema.TaskKind, poll time.Duration, round func() (worked bool, err error)) {
	hints, unsubscribe := s.Store.Subscribe(schema.TopicTasks(s.ChainID, kind))
	defer unsubscribe()
	worker.Loop{Log: s.Log.With("task", kind), Trouble: "broadcast is held up", Hints: hints}.Run(ctx, func() (worker.Rest, error) {
		switch worked, err := round(); {
		case err != nil: // sends that could not be recorded will be made again, so do not hurry
			return worker.Rest{Firm: backoff.First}, err
		case worked:
			return worker.Rest{}, nil
		}
		return worker.Rest{Idle: poll}, nil
	})
}
