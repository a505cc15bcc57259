package watcher

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-faster/jx"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/watcher/internal/decode"
	"github.com/finalityd/finalityd/watcher/internal/jsonrpc"
)

const (
	// quietCheck is how long a subscription may be quiet before the node is asked for its head.
	quietCheck = 5 * time.Second
	// silenceGrace is how long a head may go unannounced after the node has shown it.
	silenceGrace = 2 * time.Second
	// levelWithin is how far behind the best head an endpoint's subscription is still of use.
	levelWithin = 3
)

var errSilent = errors.New("the node has a head that it did not announce")

// Run gives hints until ctx ends: for each head that an endpoint announces, and by the clock.
func (w *Watcher) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.life, cancel)()
	defer w.ahead.stop()
	var listeners sync.WaitGroup
	defer listeners.Wait()

	interval := w.config.PollInterval
	quietTicks := int(max(1, min(5, quietCheck/interval)))
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	listening := map[*member]bool{}
	heard := make(chan struct{}, 1)
	signal(w.hints)
	for ticks := 0; ; {
		for _, m := range w.everyone() {
			if m.rpc.CanSubscribe() && !listening[m] {
				listening[m] = true
				listeners.Go(func() { w.listen(ctx, m, heard) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-w.added:
		case <-heard:
			ticks = 0
			signal(w.hints)
		case <-ticker.C:
			if ticks++; ticks >= quietTicks || !w.subscribed() {
				ticks = 0
				signal(w.hints)
			}
		}
	}
}

// subscribed reports whether a sound endpoint that is level with the best announces its heads.
func (w *Watcher) subscribed() bool {
	var best, bestSubscribed uint64
	found := false
	for _, m := range w.everyone() {
		s := m.snapshot()
		if s.excluded() != nil || s.down != nil {
			continue
		}
		var head uint64
		if s.outlook != nil {
			head = s.outlook.Head.Number
		}
		best = max(best, head)
		if s.subscribed {
			found, bestSubscribed = true, max(bestSubscribed, head)
		}
	}
	return found && bestSubscribed+levelWithin >= best
}

// listen keeps a subscription to one endpoint's heads.
func (w *Watcher) listen(ctx context.Context, m *member, heard chan struct{}) {
	pause := backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 4 * time.Second}
	// After a silence, a subscription counts only once it has delivered.
	doubted, warned := false, false
	for {
		subscription, err := m.rpc.Subscribe(ctx, "newHeads")
		if err == nil {
			err = w.relay(ctx, m, subscription, doubted, heard)
			subscription.Close()
		}
		worked := m.snapshot().subscribed
		m.update(func(s *memberState) { s.subscribed = false })
		if ctx.Err() != nil {
			return
		}
		if worked || !warned {
			m.log.Warn("no subscription to heads: polling until there is", "reason", err)
			pause.Reset()
			signal(heard)
		}
		doubted, warned = errors.Is(err, errSilent) || doubted && !worked, true
		if !delay.Sleep(ctx, pause.NextBackOff()) {
			return
		}
	}
}

// relay passes announcements on until the subscription drops or proves silent.
func (w *Watcher) relay(ctx context.Context, m *member, subscription *jsonrpc.Subscription, doubted bool, heard chan struct{}) error {
	// Every head after this one is owed to us.
	start, err := m.header(ctx, "latest")
	if err != nil {
		return err
	}
	announced, heardAt := start.Number, time.Now()
	m.update(func(s *memberState) { s.subscribed = !doubted })
	signal(heard)
	for overdue := false; ; {
		waiting, cancel := context.WithTimeout(ctx, silenceGrace)
		result, err := subscription.Next(waiting)
		cancel()
		switch {
		case err == nil:
			head, unreadable := decode.Header(jx.DecodeBytes(result))
			if unreadable == nil {
				announced = head.Number
			}
			heardAt, overdue = time.Now(), false
			m.update(func(s *memberState) { s.subscribed, s.heardAt, s.announced = true, heardAt, announced })
			if unreadable == nil {
				w.anticipate(head.Header)
			}
			signal(heard)
		case ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
			return err
		case overdue:
			return errSilent
		default:
			s := m.snapshot()
			overdue = s.outlook != nil && s.seenAt.After(heardAt) && s.outlook.Head.Number > announced
			// As a rule the caller looks often enough, but it may be busy, or poll seldom.
			if min(time.Since(heardAt), time.Since(s.seenAt)) > quietCheck+time.Second/2 {
				w.probe(m)
			}
		}
	}
}
