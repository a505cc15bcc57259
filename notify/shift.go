package notify

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/sourcegraph/conc"

	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
)

const (
	pollInterval = time.Second
	// At the end of a shift, attempts under way get this long to finish, and then as long to be recorded.
	stopGrace = time.Second
)

// shift is a dispatcher's state for as long as it holds the lease. One goroutine owns it.
type shift struct {
	*Dispatcher
	lease    schema.Lease
	courier  *courier
	senders  conc.WaitGroup
	sending  context.Context // outlives the shift by stopGrace
	finished chan struct{}   // one slot: a line has a result

	lines      map[uuid.UUID]*line
	unrecorded []schema.DeliveryResult // of a round that failed
	behind     bool                    // the log may have new events
	nextRound  time.Time               // when a retry or probe falls due; zero if none
}

func (d *Dispatcher) work(ctx context.Context, lease schema.Lease) {
	sending, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	s := &shift{
		Dispatcher: d, lease: lease, courier: newCourier(d.config.Guard, attemptTimeout), sending: sending,
		finished: make(chan struct{}, 1), lines: map[uuid.UUID]*line{},
	}
	defer s.courier.transport.CloseIdleConnections()
	s.loop(ctx)

	for _, line := range s.lines {
		line.stop()
	}
	defer time.AfterFunc(stopGrace, abort).Stop()
	s.senders.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if round := s.gather(time.Now()); len(round.Results) > 0 {
		// If this fails, the next holder sends them again.
		_ = d.config.Store.WriteUnder(last, lease, func(tx *schema.Tx) error {
			_, err := tx.DeliveryRound(last, round)
			return err
		})
	}
}

func (s *shift) loop(ctx context.Context) {
	events, unsubscribeEvents := s.config.Store.Subscribe(schema.TopicEvents)
	defer unsubscribeEvents()
	changes, unsubscribeChanges := s.config.Store.Subscribe(schema.TopicWebhooks)
	defer unsubscribeChanges()
	worker.Loop{Log: s.config.Log, Trouble: "webhooks wait for the database"}.Run(ctx, func() (worker.Rest, error) {
		select {
		case <-events: // whatever else woke the loop
			s.behind = true
		default:
		}
		if err := s.round(ctx); err != nil {
			return worker.Rest{Firm: pollInterval}, err
		}
		s.wait(ctx, events, changes)
		return worker.Rest{}, nil
	})
}
