package schema

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// The reasons why the feed cannot go on from an event.
var (
	ErrEventPruned  = errors.New("the event has been pruned")
	ErrEventUnknown = errors.New("the log does not hold the event")
)

// Feed returns up to limit events after the one with the given id, or from the oldest if that is empty.
func (r Reader) Feed(ctx context.Context, after string, limit int) ([]wire.Event, error) {
	if after == "" {
		return r.feedFrom(ctx, 0, limit)
	}
	position, _, ok := parseEventID(after)
	if !ok || position <= 0 {
		return nil, ErrEventUnknown
	}
	events, err := r.feedFrom(ctx, position, limit+1)
	if err != nil {
		return nil, err
	}
	if len(events) > 0 {
		if events[0].ID == after {
			return events[1:], nil
		}
		if first, _, _ := parseEventID(events[0].ID); first == position {
			return nil, ErrEventUnknown
		}
	}
	// Positions have no gaps, so one that was given out and is missing has been pruned.
	if last, err := r.FeedEnd(ctx); err != nil {
		return nil, err
	} else if position > last {
		return nil, ErrEventUnknown
	}
	return nil, ErrEventPruned
}

func (r Reader) feedFrom(ctx context.Context, position int64, limit int) ([]wire.Event, error) {
	return queryAll(ctx, r, func(row pgx.CollectableRow) (event wire.Event, err error) {
		var position, salt int64
		err = row.Scan(&position, &salt, (*string)(&event.Type), &event.Timestamp, (*[]byte)(&event.Data))
		event.ID, event.Timestamp = eventID(position, salt), event.Timestamp.UTC()
		return event, err
	}, `SELECT position, salt, type, created_at, data FROM finalityd.events WHERE position >= $1 ORDER BY position LIMIT $2`, position, limit)
}

// FeedEnd returns the position of the newest event, or zero.
func (r Reader) FeedEnd(ctx context.Context) (int64, error) {
	return queryOne(ctx, r, pgx.RowTo[int64], `SELECT position FROM finalityd.event_counter WHERE single`)
}

// SubjectsSince returns the subjects of the events after a position.
func (r Reader) SubjectsSince(ctx context.Context, position int64) ([]string, error) {
	return queryAll(ctx, r, pgx.RowTo[string], `SELECT subject FROM finalityd.events WHERE position > $1`, position)
}
