package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/internal/caller"
)

// deliverBlockSize keeps each block's receipts within a node's usual limit on a reply.
const deliverBlockSize = 5000

type deliver struct {
	Events count `default:"20000" help:"Requests that complete at once, each with one event."`
}

func (w *deliver) measure(ctx context.Context, r *rig) error {
	d, err := r.following(ctx)
	if err != nil {
		return err
	}
	receiver, err := r.subscribe(ctx, d)
	if err != nil {
		return err
	}
	payments, ids, err := r.pay(ctx, d, w.Events)
	if err != nil {
		return err
	}
	var tip *mainnet.Block
	for some := range slices.Chunk(payments, deliverBlockSize) {
		if tip, err = r.blockOf(some); err != nil {
			return err
		}
	}
	if err := errors.Join(r.node.flush(), r.awaitRest(ctx, d.child)); err != nil {
		return err
	}
	if err := r.node.announce(refOf(tip)); err != nil {
		return err
	}
	arrivals, err := allCompleted(ctx, receiver, ids)
	if err != nil {
		return err
	}
	_, peak, err := d.memory()
	if err != nil {
		return err
	}
	first, final := slices.MinFunc(arrivals, time.Time.Compare).Sub(r.node.announcedAt), slices.MaxFunc(arrivals, time.Time.Compare).Sub(r.node.announcedAt)
	t := newTable("Delivery to one endpoint, from the head's announcement", "events", "first", "last", "deliveries/s", "peak memory")
	t.add(fmt.Sprint(len(ids)), seconds(first), seconds(final), rate(len(ids), final-first), megabytes(peak))
	return t.print()
}

// allCompleted waits for one webhook about each request, and returns when they arrived.
func allCompleted(ctx context.Context, receiver *caller.Receiver, ids []string) (arrivals []time.Time, err error) {
	delivered, arrivals := make([]string, len(ids)), make([]time.Time, len(ids))
	for i := range ids {
		if delivered[i], arrivals[i], err = nextCompleted(ctx, receiver); err != nil {
			return nil, fmt.Errorf("after %d deliveries: %w", i, err)
		}
	}
	if !sameIDs(delivered, ids) {
		return nil, errors.New("the webhooks do not name each request once")
	}
	return arrivals, nil
}
