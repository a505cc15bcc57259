package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/wire"
)

const (
	// longPoll is the most that one call is held: under the idle timeouts of usual proxies.
	longPoll = 25 * time.Second
	// progressPoll takes its place while somebody watches.
	progressPoll = 2 * time.Second
	// minPoll paces a daemon that holds nothing, as with --max-wait 0.
	minPoll = 200 * time.Millisecond
)

type waitSettings struct {
	untilIncluded bool
	poll          time.Duration
	progress      func(wire.Request)
}

// WaitOption changes one Wait.
type WaitOption func(*waitSettings)

// UntilIncluded also ends a wait as soon as there is a winner, which a reorg can still take back.
func UntilIncluded() WaitOption { return func(s *waitSettings) { s.untilIncluded = true } }

// WithProgress reports the request about every two seconds while the wait goes on.
func WithProgress(report func(wire.Request)) WaitOption {
	return func(s *waitSettings) { s.progress, s.poll = report, progressPoll }
}

// Wait returns a request once it can no longer land, whether it was paid or not: read its Status and
// SafeToResend. It outlasts any outage until ctx ends. At ctx's deadline the error is ErrTimeout.
// With any error the request is the last one seen, if any.
func (c *Client) Wait(ctx context.Context, id string, options ...WaitOption) (latest wire.Request, _ error) {
	settings := waitSettings{poll: longPoll, progress: func(wire.Request) {}}
	for _, option := range options {
		option(&settings)
	}
	// The first read is not held, so that even a short wait has a state to show.
	poll := call{method: http.MethodGet, path: pathOf(requestsPath, id), retryFor: forever}
	if settings.untilIncluded {
		poll.query = url.Values{"until": {"included"}}
	}
	for {
		start := time.Now()
		request, err := do[wire.Request](ctx, c, poll)
		switch {
		case err == nil && request.TransactionID == "":
			return latest, errors.New("the reply is not a request; check the URL")
		case err == nil && (!request.MayStillLand || settings.untilIncluded && request.Inclusion != nil):
			return request, nil
		case err == nil:
			latest = request
			settings.progress(latest)
		case ctx.Err() != nil:
			return latest, waitEnded(ctx, latest, err)
		case !ranOut(err):
			return latest, err
		}
		if !poll.holdUntil.IsZero() && !pace(ctx, start) {
			return latest, waitEnded(ctx, latest, ctx.Err())
		}
		poll.holdUntil = time.Now().Add(settings.poll)
	}
}

func waitEnded(ctx context.Context, latest wire.Request, last error) error {
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ctx.Err()
	case latest.TransactionID == "":
		return fmt.Errorf("%w: %w", ErrTimeout, last)
	}
	return fmt.Errorf("%w: the request was last %s, and may still land (%w)", ErrTimeout, latest.Status, ctx.Err())
}

// pace waits until the poll after one that began at start is due. It reports false if ctx ended first.
func pace(ctx context.Context, start time.Time) bool {
	return delay.Sleep(ctx, minPoll-time.Since(start))
}
