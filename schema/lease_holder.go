package schema

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/finalityd/finalityd/internal/delay"
)

// HoldLease runs work whenever this replica holds the named lease, until ctx ends. Work's context ends
// when the lease is lost.
//
// The holder is a name that only one live process can have, such as its host and port. A restarted
// daemon then need not wait for its own old lease to run out.
func (s *Store) HoldLease(ctx context.Context, name, holder string, log *slog.Logger, work func(context.Context, Lease)) {
	s.hold(ctx, name, holder, func() bool { return false }, log, work)
}

// HoldChain is HoldLease for a chain's lease, and spreads the chains over the replicas: while fit says that
// this one can do the work, it also takes the chain from one that writes at least two chains more.
func (s *Store) HoldChain(ctx context.Context, chainID uint64, holder string, fit func() bool, log *slog.Logger, work func(context.Context, Lease)) {
	s.hold(ctx, ChainLease(chainID), holder, fit, log, work)
}

func (s *Store) hold(ctx context.Context, name, holder string, share func() bool, log *slog.Logger, work func(context.Context, Lease)) {
	released, unsubscribe := s.Subscribe(topicLeases)
	defer unsubscribe()
	// Only the first try claims by name, so that two holders that are named alike by mistake do not fight.
	for first, failing := true, false; ctx.Err() == nil; first = false {
		lease, err := s.acquire(ctx, name, holder, claim{own: first, share: share()})
		if err == nil {
			s.workUnder(ctx, lease, log, work)
		}
		failed := err != nil && !errors.Is(err, ErrNotFound) && ctx.Err() == nil
		if failed && !failing {
			log.Warn("cannot take the lease; trying again", "lease", name, "error", err)
		}
		failing = failed
		select {
		case <-ctx.Done():
		case <-released:
		case <-time.After(leaseRenewal):
		}
	}
}

func (s *Store) workUnder(ctx context.Context, lease Lease, log *slog.Logger, work func(context.Context, Lease)) {
	held, lose := context.WithCancel(ctx)
	var renewer conc.WaitGroup
	renewer.Go(func() {
		for delay.Sleep(held, leaseRenewal) {
			if errors.Is(s.extend(held, lease, leaseTerm), ErrLeaseLost) {
				log.Warn("another replica has taken over", "lease", lease.name)
				lose()
			}
		}
	})
	work(held, lease)
	lose()
	renewer.Wait()
	// If this fails the lease runs out by itself.
	_ = s.ReleaseLease(context.WithoutCancel(ctx), lease)
}
