package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/barrier"
	"github.com/finalityd/finalityd/internal/batch"
)

// waiting is what a server's waiters share. The batchers' workers stay under the store's connections for callers.
type waiting struct {
	room barrier.Room
	// Bare barriers have a batcher of their own, so that no slow read holds them up.
	barriers, reads batch.Batcher[probe, *finding]
	requestReads    batch.Batcher[uuid.UUID, *requestState]
	feedReads       batch.Batcher[feedQuery, feedPage]
	// Look-ups before a deadline only shorten a wait, so they cannot use up the budget of those at it.
	earlyInquiries, lateInquiries inquiries
	metrics                       *barrierMetrics
}

func (s *Server) setUpWaiting() {
	s.barriers = batch.Batcher[probe, *finding]{Run: s.probeAll, Workers: 2, Size: 2000, Timeout: workTimeout}
	s.reads = batch.Batcher[probe, *finding]{Run: s.probeAll, Workers: 3, Size: 500, Timeout: workTimeout}
	s.requestReads = batch.Batcher[uuid.UUID, *requestState]{Run: s.readRequests, Workers: 3, Size: 500, Timeout: workTimeout}
	s.feedReads = batch.Batcher[feedQuery, feedPage]{Run: s.readFeeds, Workers: 2, Size: 500, Timeout: workTimeout}
	s.earlyInquiries = inquiries{PerSecond: 20, Burst: 100, Timeout: inquiryTimeout}
	s.lateInquiries = inquiries{PerSecond: 100, Burst: 500, Timeout: inquiryTimeout}
	s.metrics = newBarrierMetrics(s.chains)
	if s.config.Registerer != nil {
		s.config.Registerer.MustRegister(s.metrics)
	}
}

// longPoll reads until the read is done or fails, for as long as the call prefers. It reports whether
// a wait ran out; one that shutdown cuts short did not. The last read is made at the deadline.
func (s *Server) longPoll(ctx context.Context, topic barrier.Topic, read func() (done bool, err error)) (ranOut bool, err error) {
	x := exchangeOf(ctx)
	if x.prefer.wait == 0 {
		_, err := read()
		return false, err
	}
	waiter := s.room.Join(topic)
	defer waiter.Leave()
	deadline := time.NewTimer(time.Until(x.started.Add(x.prefer.wait)))
	defer deadline.Stop()
	for {
		waiter.Reset()
		if done, err := read(); done || err != nil {
			return false, err
		} else if ranOut {
			return true, nil
		}
		select {
		case <-waiter.Woken():
		case <-deadline.C:
			ranOut = true
		case <-s.stopping:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
