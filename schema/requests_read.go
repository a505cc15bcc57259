package schema

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// RequestOutlines returns those of the requests that exist, in no order, without their evidence. That is
// enough for View.
func (r Reader) RequestOutlines(ctx context.Context, ids []uuid.UUID) ([]*settle.Request, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return queryAll(ctx, r, func(row pgx.CollectableRow) (*settle.Request, error) {
		var request settle.Request
		var stored documents
		if err := row.Scan((*[16]byte)(&request.ID), &request.ChainID, &stored.terms, &stored.state); err != nil {
			return nil, err
		}
		return &request, stored.decode(&request)
	}, `SELECT id, chain_id, terms, state FROM finalityd.requests WHERE id = ANY((SELECT $1::uuid[])::uuid[])`, uuids(ids))
}

// RequestFilter selects requests. A zero field selects all.
type RequestFilter struct {
	Statuses    []wire.Status
	ChainID     *uint64
	OperationID string
	// Hash is a saved hash or the winner's.
	Hash *chain.Hash
	From *chain.Address
	// Since is inclusive and Until is not. Both count in milliseconds.
	Since, Until *time.Time
	// After is the last id of the page before.
	After       *uuid.UUID
	OldestFirst bool
}

// idAt is below every version 7 id of a millisecond and above those of the one before.
func idAt(at time.Time) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], uint64(max(at.UnixMilli(), 0))<<16)
	return id
}

// FindRequests returns up to limit ids, in the order of their creation or its reverse.
func (r Reader) FindRequests(ctx context.Context, filter RequestFilter, limit int) ([]uuid.UUID, error) {
	sql, args := requestsQuery(filter, limit)
	return queryAll(ctx, r, scanID, sql, args)
}

func requestsQuery(filter RequestFilter, limit int) (string, pgx.NamedArgs) {
	args, where := pgx.NamedArgs{"limit": limit}, `true`
	and := func(condition, name string, value any) { where, args[name] = where+` AND `+condition, value }
	direction, beyond := ` DESC`, `<`
	if filter.OldestFirst {
		direction, beyond = ``, `>`
	}
	if filter.After != nil {
		and(`id `+beyond+` @after`, "after", [16]byte(*filter.After))
	}
	if filter.Since != nil {
		and(`id >= @since`, "since", [16]byte(idAt(*filter.Since)))
	}
	if filter.Until != nil {
		and(`id < @until`, "until", [16]byte(idAt(*filter.Until)))
	}
	page := ` ORDER BY id` + direction + ` LIMIT @limit`

	if filter.Hash != nil || filter.OperationID != "" {
		// These match a handful. OFFSET 0 has them fetched first, and the rest applied to them.
		few := `operation_id = @operation`
		if filter.Hash != nil {
			few, args["hash"] = `id = ANY(ARRAY(SELECT request_id FROM finalityd.request_hashes WHERE hash = @hash
				UNION SELECT id FROM finalityd.requests WHERE winner_hash = @hash))`, filter.Hash[:]
		}
		if filter.OperationID != "" {
			and(`operation_id = @operation`, "operation", filter.OperationID)
		}
		if filter.Statuses != nil {
			and(`status = ANY(@statuses)`, "statuses", filter.Statuses)
		}
		if filter.ChainID != nil {
			and(`chain_id = @chain`, "chain", *filter.ChainID)
		}
		if filter.From != nil {
			and(`sender = @sender`, "sender", filter.From[:])
		}
		return `SELECT id FROM (SELECT * FROM finalityd.requests WHERE ` + few + ` OFFSET 0) AS few WHERE ` + where + page, args
	}
	if filter.Statuses == nil && filter.ChainID == nil && filter.From == nil {
		return `SELECT id FROM finalityd.requests WHERE ` + where + page, args
	}

	// One run of an index for each status and chain, merged. Comparing an index's first column with an
	// array keeps it in the sort order, which the primary key then cannot give: the planner would take
	// that for a common status, and walk every request in search of a rare one.
	runs, first := `status = ANY(ARRAY[run.status])`, `status`
	if filter.From != nil {
		runs, first, args["sender"] = `sender = ANY(ARRAY[@sender::bytea]) AND status = run.status`, `sender`, filter.From[:]
	}
	args["statuses"], args["chain"] = wire.Statuses, filter.ChainID
	if filter.Statuses != nil {
		args["statuses"] = filter.Statuses
	}
	return `SELECT id FROM (SELECT status, chain_id FROM finalityd.request_counts
			WHERE status = ANY(@statuses) AND chain_id = coalesce(@chain, chain_id)) AS run,
		LATERAL (SELECT id FROM finalityd.requests WHERE ` + runs + ` AND chain_id = run.chain_id AND ` + where + `
			ORDER BY ` + first + direction + `, id` + direction + ` LIMIT @limit) AS found` + page, args
}

// HistoryAfter returns up to limit entries of a request's history, oldest first, or ErrNotFound.
func (r Reader) HistoryAfter(ctx context.Context, id uuid.UUID, position int64, limit int) ([]Placed[wire.HistoryEntry], error) {
	if _, err := queryOne(ctx, r, scanID, `SELECT id FROM finalityd.requests WHERE id = $1`, [16]byte(id)); err != nil {
		return nil, err
	}
	return queryAll(ctx, r, pgx.RowToStructByPos[Placed[wire.HistoryEntry]], `SELECT position, entry FROM finalityd.request_history
		WHERE request_id = $1 AND position > $2 ORDER BY position LIMIT $3`, [16]byte(id), position, limit)
}
