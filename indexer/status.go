package indexer

import (
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/watcher"
	"github.com/finalityd/finalityd/wire"
)

// status is what the writer knows of how the chain is doing.
type status struct {
	failureGrace time.Duration

	mu sync.Mutex
	// saved is the report in the database; nil until the first step has read it.
	saved *schema.Report
	tip   *chain.Ref
	heads
	// wasLevel is whether this writer's last commit reached the head that it had seen.
	wasLevel        bool
	finalityTrouble string

	stepStarted time.Time
	failure     failure
	// unresolved is whether the database may list an index error as open.
	unresolved bool
}

func newStatus(pollInterval time.Duration) *status {
	return &status{failureGrace: max(leastFailureGrace, 3*pollInterval), unresolved: true}
}

func (s *status) begin(at *position, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved == nil { // carry on from the previous writer, so that a restart hides no lag
		s.saved, s.heads = &at.Report, headsOf(at.Report)
	}
	s.tip, s.stepStarted = at.Indexed, now
	s.pending = s.pendingAbove(s.tip)
}

func (s *status) sawHead(head chain.Ref, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(head, s.tip, now)
}

func (s *status) explainFinality(trouble string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finalityTrouble = trouble
}

// isLevel reports whether an index that ends at tip has seen all that the nodes have.
func (s *status) isLevel(tip *chain.Ref, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reaches(tip) && s.lowSince.IsZero() && s.stall(tip, now) == ""
}

// report describes an index that ends at tip.
func (s *status) report(tip *chain.Ref, now time.Time) schema.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	report := schema.Report{State: wire.Syncing, Reason: s.finalityTrouble, Head: s.head.ref, HeadSeenAt: s.head.at}
	if pending := s.pendingAbove(tip); len(pending) > 0 {
		report.LagSince = pending[0].at
	}
	if stall := s.stall(tip, now); stall != "" {
		report.State, report.Reason = wire.Stalled, stall
		report.HistoryGone = errors.Is(s.failure.cause, watcher.ErrNoHistory)
	} else if s.reaches(tip) || s.wasLevel && tip.Equal(s.tip) {
		report.State = wire.Following
	}
	return report
}

func (s *status) differsFromSaved(report schema.Report) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !reflect.DeepEqual(&report, s.saved)
}

func (s *status) committed(tip *chain.Ref, report schema.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !tip.Equal(s.tip) {
		s.wasLevel, s.failure.since = s.reaches(tip), time.Time{}
	}
	s.tip, s.saved = tip, &report
}
