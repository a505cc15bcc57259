package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sourcegraph/conc"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
)

const (
	// firstRetry is short because a node often announces a block just before it can serve it.
	firstRetry   = 25 * time.Millisecond
	longestRetry = 2 * time.Second
	// pagePause lies between the steps that only fill the sieve.
	pagePause      = time.Millisecond
	reportInterval = time.Second
	auditInterval  = 5 * time.Second
	pruneInterval  = 30 * time.Second
)

// Run steps whenever there may be something to do, until ctx ends or the lease is lost.
func (ix *Indexer) Run(ctx context.Context, lease schema.Lease) {
	ix.status, ix.backlog = newStatus(ix.PollInterval), nil
	ctx, stop := context.WithCancel(ctx)
	var chores conc.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { ix.every(ctx, lease, reportInterval, "report", ix.saveReport) })
	chores.Go(func() { ix.every(ctx, lease, auditInterval, "audit", ix.audit) })
	chores.Go(func() { ix.every(ctx, lease, pruneInterval, "prune", ix.Prune) })

	work, unsubscribe := ix.Store.Subscribe(schema.TopicTasks(ix.ChainID, schema.TaskDecide))
	defer unsubscribe()
	retry := &backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: longestRetry}
	var again <-chan time.Time
	for askNodes := true; ; {
		more, err := ix.step(ctx, lease, askNodes)
		switch {
		case ctx.Err() != nil || errors.Is(err, schema.ErrLeaseLost):
			return
		case err != nil:
			again = time.After(retry.NextBackOff())
		case askNodes:
			retry.Reset()
			again = nil
		}
		askNodes = true
		if more && err == nil {
			continue
		}
		var nextPage <-chan time.Time
		if err == nil && !ix.sieve.whole {
			nextPage = time.After(pagePause)
		}
		select {
		case <-ctx.Done():
			return
		case <-nextPage:
			askNodes = false
		case <-ix.Nodes.Hints():
		case <-again:
		case <-work:
			askNodes = false
		}
	}
}

// every runs a chore that must go on while a step waits for a node, and logs when it starts to fail.
func (ix *Indexer) every(ctx context.Context, lease schema.Lease, interval time.Duration, name string, chore func(context.Context, schema.Lease) error) {
	delay.Sleep(ctx, interval)
	worker.Loop{Log: ix.Log.With("chore", name), Trouble: "a chore failed and will be tried again"}.Run(ctx, func() (worker.Rest, error) {
		return worker.Rest{Firm: interval}, chore(ctx, lease)
	})
}
