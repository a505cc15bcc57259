package indexer

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch"
	"github.com/finalityd/finalityd/settle"
)

// reach is whether preparing a step may call nodes. Offline it fails with chain.ErrNeedsNode instead.
type reach bool

const online, offline reach = true, false

// prepare works out what a move means for requests and for watches.
func (ix *Indexer) prepare(ctx context.Context, at *position, next *move, nodes reach) (*docket, error) {
	watched := meanwhile(func() (*watch.Work, error) {
		return ix.Watches.Prepare(ctx, watch.Move{
			UndoFrom: next.undoFrom, Blocks: next.blocks, Before: at.Marks, After: next.marks, Policy: ix.Policy, Offline: nodes == offline,
		})
	})
	d, err := ix.decideRequests(ctx, at, next, nodes)
	work, watchErr := watched()
	if err = cmp.Or(err, watchErr); err != nil {
		return nil, err
	}
	d.watched = work
	return d, nil
}

// decideRequests gathers the requests that are due or touched by the move, and decides them in memory.
func (ix *Indexer) decideRequests(ctx context.Context, at *position, next *move, nodes reach) (*docket, error) {
	d := &docket{
		byID: map[uuid.UUID]*entry{}, claimants: map[chain.Key][]uuid.UUID{}, groups: map[chain.Key]*entry{},
		shown:   map[chain.Key][]sighting{},
		context: settle.Context{Marks: next.marks, Policy: ix.Policy, Now: time.Now().UTC(), Errors: ix.Errors},
	}
	if !next.stuck && !next.more && ix.status.isLevel(next.marks.Indexed, d.context.Now) {
		d.context.DeadLetterAfter = ix.DeadLetterAfter
	}
	g := gathering{Indexer: ix, docket: d, at: at, next: next, reach: nodes}
	if err := g.gather(ctx); err != nil {
		return nil, err
	}

	var requests []*settle.Request
	for _, e := range d.entries {
		if !e.isPutOff() {
			requests = append(requests, e.Request)
		}
	}
	settle.Decide(requests, d.context)
	for _, request := range requests {
		if deadline := request.State.Wake.BlockTime; deadline != nil && *deadline <= next.tipTime {
			d.more = d.more || !g.passed[request.ID]
		}
	}
	return d, nil
}
