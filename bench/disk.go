package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

type disk struct {
	Blocks   count `default:"1000" help:"Blocks that are indexed."`
	Requests count `default:"10000" help:"Requests that are registered by raw, completed and delivered to one webhook."`
}

// The groups of tables whose growth is shown, as patterns of their names.
const (
	indexTables   = `^(blocks|transactions|transfers|locators)_`
	requestTables = `^(requests|request_\w+|operations|tasks)$`
	eventTables   = `^(events|deliveries)$`
)

func (w *disk) measure(ctx context.Context, r *rig) error {
	d, err := r.following(ctx)
	if err != nil {
		return err
	}
	conn, err := r.connect(ctx, d.database)
	if err != nil {
		return err
	}
	t := newTable("Disk, with indexes and before any vacuum", "", "count", "bytes each")
	grown := func(name string, n count, before, after map[string]int64, tables string) {
		t.add(name, fmt.Sprint(n), fmt.Sprint((after[tables]-before[tables])/int64(n)))
	}

	empty, err := tableSizes(ctx, conn)
	if err != nil {
		return err
	}
	blocks, err := r.grow(ctx, r.chain, int(w.Blocks))
	if err != nil {
		return err
	}
	if _, err := r.timeToBarrier(ctx, d, last(blocks).ref, 0); err != nil {
		return err
	}
	indexed, err := tableSizes(ctx, conn)
	if err != nil {
		return err
	}
	grown("a block", w.Blocks, empty, indexed, indexTables)

	if err := w.settle(ctx, r, d); err != nil {
		return err
	}
	settled, err := tableSizes(ctx, conn)
	if err != nil {
		return err
	}
	grown("a request and its history", w.Requests, indexed, settled, requestTables)
	grown("its event and delivery", w.Requests, indexed, settled, eventTables)
	return t.print()
}

func (w *disk) settle(ctx context.Context, r *rig, d *finalityd) error {
	receiver, err := r.subscribe(ctx, d)
	if err != nil {
		return err
	}
	payments, ids, err := r.pay(ctx, d, w.Requests)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(payments, deliverBlockSize) {
		block, err := r.blockOf(some)
		if err != nil {
			return err
		}
		if _, err := r.timeToBarrier(ctx, d, refOf(block), 0); err != nil {
			return err
		}
	}
	if _, err := allCompleted(ctx, receiver, ids); err != nil {
		return err
	}
	return r.awaitRest(ctx, d.child)
}

func tableSizes(ctx context.Context, conn *pgx.Conn) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, tables := range []string{indexTables, requestTables, eventTables} {
		var size int64
		err := conn.QueryRow(ctx, `SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class
			WHERE relnamespace = 'finalityd'::regnamespace AND relkind = 'r' AND relname ~ $1`, tables).Scan(&size)
		if err != nil {
			return nil, err
		}
		sizes[tables] = size
	}
	return sizes, nil
}
