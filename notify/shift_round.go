package notify

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/schema"
)

const (
	// A round makes about this many deliveries at most, shared among the webhooks.
	fanOutBudget = 1000
	leastFanOut  = 50
)

func (s *shift) changed(queue schema.WebhookQueue) bool {
	line := s.lines[queue.ID]
	return line == nil || line.hook.Revision != queue.Revision
}

func (s *shift) gather(now time.Time) schema.DeliveryRound {
	round := schema.DeliveryRound{Results: s.unrecorded}
	for _, line := range s.lines {
		line.contribute(&round, now)
	}
	s.unrecorded = round.Results
	return round
}

// round is one transaction: it records results, fans new events out, and claims what is due.
func (s *shift) round(ctx context.Context) error {
	began := time.Now()
	round := s.gather(began)
	if s.behind {
		round.FanOut = max(fanOutBudget/max(len(s.lines), 1), leastFanOut)
	}
	var reply schema.RoundReply
	var changed []*schema.Webhook
	err := s.config.Store.WriteUnder(ctx, s.lease, func(tx *schema.Tx) (err error) {
		if reply, err = tx.DeliveryRound(ctx, round); err != nil {
			return err
		}
		for _, queue := range reply.Queues {
			if s.changed(queue) {
				hook, err := tx.Webhook(ctx, queue.ID)
				if err != nil {
					return err
				}
				changed = append(changed, hook)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.unrecorded = nil
	if reply.GivenUp > 0 {
		s.config.Log.Error("deliveries were given up after three days; they can be listed and replayed", "count", reply.GivenUp)
	}
	s.updateLines(reply.Queues, changed)
	s.handOut(reply.Due, began)
	s.plan(reply.Queues, began)
	if len(changed) > 0 { // their lines asked for nothing, or under the old settings
		s.nextRound = began
	}
	return nil
}

func (s *shift) updateLines(queues []schema.WebhookQueue, changed []*schema.Webhook) {
	for _, hook := range changed {
		if s.lines[hook.ID] == nil {
			s.lines[hook.ID] = newLine(s.config.Log.With("webhook", hook.ID))
		}
		s.lines[hook.ID].configure(hook)
	}
	if len(s.lines) == len(queues) {
		return
	}
	maps.DeleteFunc(s.lines, func(id uuid.UUID, line *line) bool {
		deleted := !slices.ContainsFunc(queues, func(queue schema.WebhookQueue) bool { return queue.ID == id })
		if deleted {
			line.stop()
		}
		return deleted
	})
}

func (s *shift) handOut(due []*schema.DueDelivery, asked time.Time) {
	byWebhook := map[uuid.UUID][]*schema.DueDelivery{}
	for _, delivery := range due {
		byWebhook[delivery.WebhookID] = append(byWebhook[delivery.WebhookID], delivery)
	}
	for id, line := range s.lines {
		for range line.accept(byWebhook[id], asked) {
			s.senders.Go(func() { s.send(line) })
		}
	}
}

// plan sets the time of the next round that no hint or result would bring about.
func (s *shift) plan(queues []schema.WebhookQueue, began time.Time) {
	s.behind, s.nextRound = false, time.Time{}
	for _, queue := range queues {
		s.behind = s.behind || queue.Behind
		at, down := s.lines[queue.ID].nextProbe()
		if !down || !at.After(began) {
			if queue.NextRetry == nil {
				continue
			}
			at = time.Now().Add(*queue.NextRetry)
		}
		if s.nextRound.IsZero() || at.Before(s.nextRound) {
			s.nextRound = at
		}
	}
}
