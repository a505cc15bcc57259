package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/client"
	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/wire"
)

// WaitGoal is the flags that say when a wait ends.
type WaitGoal struct {
	Timeout       time.Duration `placeholder:"TIME" help:"Give up after this long, with status 3. Without it, wait for ever."`
	UntilIncluded bool          `help:"Stop as soon as it is in a block. That is not final."`
}

type waitCommand struct {
	RequestChoice
	WaitGoal
	Remote
}

func (c *waitCommand) Run(ctx context.Context, s *session) error {
	return c.await(ctx, s, func(ctx context.Context) (wire.Request, error) {
		for {
			request, err := c.find(ctx, s)
			if !mayPass(err) {
				return request, err
			}
			if !delay.Sleep(ctx, time.Second) {
				return request, fmt.Errorf("%w: %w", client.ErrTimeout, errors.Join(err, ctx.Err()))
			}
		}
	})
}

// await finds a request, waits on it, prints its last state and returns its verdict.
func (g WaitGoal) await(ctx context.Context, s *session, find func(context.Context) (wire.Request, error)) error {
	if g.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.Timeout)
		defer cancel()
	}
	request, err := find(ctx)
	if err != nil {
		return err
	}
	options := []client.WaitOption{client.WithProgress(func(r wire.Request) {
		var depth string
		if r.Inclusion != nil {
			depth = fmt.Sprintf("block %d, confirmations %d, waiting for %s", r.Inclusion.BlockNumber, r.Confirmations, r.Finality)
		}
		s.progress("%s", joined(string(r.Status), show(r.Outcome), depth, diagnosisOf(r)))
	})}
	if g.UntilIncluded {
		options = append(options, client.UntilIncluded())
	}
	latest, err := s.Wait(ctx, request.TransactionID, options...)
	if latest.TransactionID != "" {
		request = latest
	}
	if printErr := s.printRequest(request); err != nil || printErr != nil {
		return errors.Join(err, printErr)
	}
	return verdictOf(request)
}

// mayPass reports whether waiting longer can get past an error.
func mayPass(err error) bool {
	_, away := errors.AsType[*client.UnavailableError](err)
	return away || errors.Is(err, client.ErrTimeout)
}
