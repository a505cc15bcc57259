package metrics

import (
	"cmp"
	"math"
	"time"

	"github.com/finalityd/finalityd/internal/config"
	"github.com/finalityd/finalityd/wire"
)

func (c *chainState) report(s series, now time.Time) {
	age := func(since *time.Time) float64 {
		if since == nil {
			return 0
		}
		return max(0, now.Sub(*since).Seconds())
	}
	view := c.View()
	s.gauge("index_lag_blocks", "Blocks between the best head and the index.", float64(view.LagBlocks))
	s.gauge("index_lag_seconds", "Time since the oldest unindexed block was first seen, or since the last writer left; else 0.", age(c.lagSince()))
	s.gauge("head_age_seconds", "Time since the head was first seen, or since start-up if none has been.", age(new(cmp.Or(c.Report.HeadSeenAt, c.addedAt))))
	s.gauge("stale_head_threshold_seconds", "The head's age at which to alert; +Inf for a chain that makes no blocks when idle.", c.staleHeadSeconds())
	s.gauge("finality_lag_seconds", "Age of the oldest indexed block that is not final by the chain's policy; else 0.", age(c.OldestUnfinal))
	s.gauge("oldest_unresolved_seconds", "Age of the oldest request that may still land; else 0.", age(c.OldestUnresolved))
	s.gauge("chain_halted", "Whether the chain waits for an operator to rewind it.", oneIf(c.HaltReason != ""))
	s.gauge("chain_has_writer", "Whether some replica holds the chain's lease.", oneIf(c.HasWriter))
	s.gauge("last_reorg_depth", "Blocks that the latest reorg undid.", float64(c.LastReorgDepth))

	s.counter("reorgs_total", "Reorgs of the index.", c.Events[wire.ChainReorged])
	s.counter("requests_reopened_total", "Final verdicts that were taken back.", c.Events[wire.TransactionReopened])
	s.counter("operation_conflicts_total", "Requests that reopened after their successor was admitted.", c.Events[wire.OperationConflict])
	s.counter("settled_transfers_reorged_total", "Settled transfers of watches that were taken back.", c.Events[wire.TransferReorged])
	s.counter("untracked_transactions_total", "Final transactions of watched addresses that no request claims.", c.Events[wire.SenderUntracked])

	for _, status := range wire.Statuses {
		s.with("status", string(status)).gauge("requests", "Requests by status.", float64(c.Requests[status]))
	}
	for _, state := range []wire.ChainState{wire.Syncing, wire.Following, wire.Stalled, wire.Halted} {
		s.with("state", string(state)).gauge("chain_state", "1 for the state that the chain is in.", oneIf(view.State == state))
	}
	endpoints := map[wire.EndpointState]float64{}
	for _, endpoint := range view.Endpoints {
		endpoints[endpoint.State]++
	}
	for _, state := range []wire.EndpointState{wire.EndpointHealthy, wire.EndpointFailing, wire.EndpointQuarantined} {
		s.with("state", string(state)).gauge("endpoints", "The chain's nodes by state, as its writer sees them.", endpoints[state])
	}
}

// lagSince counts a chain without a writer as lagging, because nobody looks for new blocks then.
func (c *chainState) lagSince() *time.Time {
	switch {
	case !c.Report.LagSince.IsZero():
		return &c.Report.LagSince
	case !c.HasWriter:
		return c.LeaseEnds
	}
	return nil
}

func (c *chainState) staleHeadSeconds() float64 {
	if c.staleHeadAfter == config.Never {
		return math.Inf(1)
	}
	return c.staleHeadAfter.Seconds()
}
