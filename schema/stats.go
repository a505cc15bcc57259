package schema

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// ChainStats is what the metrics say of a chain. A time is nil when there is no such thing.
type ChainStats struct {
	Chain
	Requests map[wire.Status]int64
	// Events counts the types that the trigger count_event names.
	Events         map[wire.EventType]int64
	LastReorgDepth uint64
	// OldestUnresolved is when the oldest request that may still land was registered.
	OldestUnresolved *time.Time
	// OldestUnfinal is the time of the oldest indexed block that is not final by the chain's policy.
	OldestUnfinal *time.Time
	// LeaseEnds is when the last writer's lease ran out, or will.
	LeaseEnds *time.Time
}

// ChainStats reads a few rows by key, however many requests and blocks there are. It may return ErrNotFound.
func (r Reader) ChainStats(ctx context.Context, id uint64) (ChainStats, error) {
	c, err := r.Chain(ctx, id)
	if err != nil {
		return ChainStats{}, err
	}
	return queryOne(ctx, r, func(row pgx.CollectableRow) (ChainStats, error) {
		stats := ChainStats{Chain: *c}
		err := row.Scan(&stats.Requests, &stats.Events, &stats.LastReorgDepth, &stats.OldestUnresolved, &stats.OldestUnfinal, &stats.LeaseEnds)
		return stats, err
	}, `SELECT
		(SELECT json_object_agg(status, count) FROM finalityd.request_counts WHERE chain_id = $1),
		(SELECT json_object_agg(type, count) FROM finalityd.event_counts WHERE chain_id = $1),
		coalesce((SELECT (reorg->>'depth')::bigint FROM finalityd.reorgs WHERE chain_id = $1 ORDER BY position DESC LIMIT 1), 0),
		-- With chain_id = $1 the primary key would give the order too, and could be walked through every settled request.
		(SELECT (terms->>'createdAt')::timestamptz FROM finalityd.requests
			WHERE chain_id BETWEEN $1 AND $1 AND may_still_land ORDER BY chain_id, id LIMIT 1),
		(SELECT to_timestamp(block_time) FROM finalityd.blocks
			WHERE chain_id = $1 AND block_number BETWEEN $2 AND $2 + $3 ORDER BY block_number LIMIT 1),
		(SELECT expires_at FROM finalityd.leases WHERE name = $4)`,
		id, c.firstUnfinal(), longestSkip, ChainLease(id))
}

// longestSkip bounds the search past heights that the chain has skipped, and so the partitions that are read.
const longestSkip = 100

// firstUnfinal is the lowest height in the index that is not final by the chain's policy.
func (c *Chain) firstUnfinal() uint64 {
	if final, ok := c.FinalHeight(c.Policy); ok {
		return max(final+1, c.Oldest)
	}
	return c.Oldest
}
