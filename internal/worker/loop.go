package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
)

// Rest is the time from one round to the next. The zero Rest is none.
type Rest struct {
	// Firm is sat out whatever happens. Idle follows it, and a hint ends that.
	Firm, Idle time.Duration
}

// Loop describes a job.
type Loop struct {
	Log *slog.Logger
	// Trouble is the warning for when rounds start to fail.
	Trouble string
	// Hints may be nil.
	Hints <-chan struct{}
}

// Run repeats round until ctx ends or the lease is lost. A round that fails names its rest too.
func (l Loop) Run(ctx context.Context, round func() (Rest, error)) {
	for failing := false; ctx.Err() == nil; {
		rest, err := round()
		if ctx.Err() != nil || errors.Is(err, schema.ErrLeaseLost) {
			return
		}
		if err != nil && !failing {
			l.Log.Warn(l.Trouble, "error", err)
		}
		failing = err != nil
		if rest.Firm > 0 {
			delay.Sleep(ctx, rest.Firm)
		}
		if rest.Idle > 0 {
			select {
			case <-ctx.Done():
			case <-l.Hints:
			case <-time.After(rest.Idle):
			}
		}
	}
}
