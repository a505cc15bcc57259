package indexer

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
)

// How long each kind of trouble lasts before the chain is called stalled.
const (
	leastFailureGrace = 2 * time.Second
	slowStepGrace     = 15 * time.Second
	laggingNodeGrace  = 30 * time.Second
)

// failure is a run of failed steps.
type failure struct {
	since           time.Time
	cause           error
	attempts, saved int
}

// stepNews is a change between failing and working.
type stepNews struct{ failure error }

func (n *stepNews) log(log *slog.Logger) {
	if n.failure != nil {
		log.Warn("the index is held up, and keeps trying", "error", n.failure)
	} else {
		log.Info("the index is moving again")
	}
}

// noteworthyAttempts is how many steps in a row must fail before that is logged and listed.
const noteworthyAttempts = 3

// end notes how a step ended. A step that left the nodes alone cannot tell that they have recovered.
func (s *status) end(err error, askedNodes bool, now time.Time) *stepNews {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stepStarted = time.Time{}
	was := s.failure
	switch {
	case err != nil:
		s.failure = failure{cmp.Or(was.since, now), err, was.attempts + 1, was.saved}
		if s.failure.attempts == noteworthyAttempts {
			return &stepNews{err}
		}
	case askedNodes:
		s.failure, s.wasLevel = failure{}, s.reaches(s.tip)
		if was.attempts >= noteworthyAttempts {
			return &stepNews{}
		}
	}
	return nil
}

// stall says why an index that ends at tip is stalled, if it is. One that has just moved is not.
func (s *status) stall(tip *chain.Ref, now time.Time) string {
	lasted := func(since time.Time, grace time.Duration) bool { return !since.IsZero() && now.Sub(since) >= grace }
	switch {
	case !tip.Equal(s.tip):
		return ""
	case lasted(s.failure.since, s.failureGrace):
		return s.failure.cause.Error()
	case lasted(s.stepStarted, slowStepGrace):
		return "a step is waiting for a node or the database"
	case lasted(s.lowSince, laggingNodeGrace):
		return fmt.Sprintf("the best head that any node shows is %d, below the index: the nodes are syncing, or have been reset", s.head.ref.Number)
	}
	return ""
}
