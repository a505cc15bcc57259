package notify

import (
	"context"
	"slices"
	"time"

	"github.com/finalityd/finalityd/schema"
)

// wait returns when there is reason for a round.
func (s *shift) wait(ctx context.Context, events, changes <-chan struct{}) {
	var due <-chan time.Time
	if !s.nextRound.IsZero() {
		due = time.After(time.Until(s.nextRound))
	}
	if len(s.lines) == 0 {
		events = nil
	}
	for !s.behind {
		select {
		case <-ctx.Done():
		case <-s.finished:
		case <-changes:
		case <-due:
		case <-events:
			s.behind = true
		case <-time.After(pollInterval):
			if !s.missedHint(ctx) {
				continue
			}
		}
		return
	}
}

// missedHint is the poll: one small read, where a round would plan several writes.
func (s *shift) missedHint(ctx context.Context) bool {
	queues, err := schema.Get(ctx, s.config.Store, func(r schema.Reader) ([]schema.WebhookQueue, error) { return r.WebhookQueues(ctx) })
	s.behind = slices.ContainsFunc(queues, func(queue schema.WebhookQueue) bool { return queue.Behind })
	return err != nil || s.behind || len(queues) != len(s.lines) || slices.ContainsFunc(queues, s.changed)
}
