package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/internal/caller"
)

type reads struct {
	Blocks count `default:"300" help:"The smaller history. The larger is ten times as long, and has a day's number of partitions. 720 makes it a day."`
	Calls  count `default:"1000" help:"Calls of each kind, one at a time."`
}

// read is a kind of call. path is given a block, and one of its transactions.
type read struct {
	name string
	path func(block summary, tx caller.Transaction) string
}

func (r *rig) readKinds() []read {
	fixed := func(path string) func(summary, caller.Transaction) string {
		return func(summary, caller.Transaction) string { return path }
	}
	return []read{
		{"block by number", func(b summary, _ caller.Transaction) string { return fmt.Sprint("/blocks/", b.number) }},
		{"block by hash", func(b summary, _ caller.Transaction) string { return "/blocks/" + b.header.Hash }},
		{"transaction by hash", func(_ summary, tx caller.Transaction) string { return "/transactions/" + tx.Hash }},
		{"transaction by nonce", func(_ summary, tx caller.Transaction) string { return noncePath(tx) }},
		{"transfers of a block", func(b summary, _ caller.Transaction) string { return fmt.Sprint("/transfers?block=", b.number) }},
		{"transfers of a sender", func(_ summary, tx caller.Transaction) string { return "/transfers?address=" + tx.From }},
		{"transfers of the busiest address", fixed("/transfers?address=" + r.chain.BusiestAccount().Hex())},
		{"transfers of the busiest address in one block", func(b summary, _ caller.Transaction) string {
			return fmt.Sprint("/transfers?address=", r.chain.BusiestAccount().Hex(), "&block=", b.number)
		}},
		{"transfers of the busiest address and token", fixed("/transfers?address=" + r.chain.BusiestAccount().Hex() + "&token=" + r.chain.BusiestToken().Hex())},
		{"transfers of the busiest token", fixed("/transfers?token=" + r.chain.BusiestToken().Hex())},
		{"transfers of a token that has none", fixed("/transfers?token=" + r.chain.BusiestAccount().Hex())},
	}
}

// history is a daemon with an index of one size, and how long each kind of read has taken there.
type history struct {
	daemon     *finalityd
	blocks     []summary
	partitions int
	times      map[string][]time.Duration
}

func (w *reads) measure(ctx context.Context, r *rig) error {
	small, err := w.index(ctx, r, w.Blocks)
	if err != nil {
		return err
	}
	if err := r.newChain(); err != nil {
		return err
	}
	// There is no rest after this one: reads must be quick as soon as the barrier passes.
	large, err := w.index(ctx, r, 10*w.Blocks)
	if err != nil {
		return err
	}
	kinds := r.readKinds()
	for call := range int(w.Calls) {
		if err := errors.Join(w.time(ctx, small, kinds, call), w.time(ctx, large, kinds, call)); err != nil {
			return err
		}
	}
	t := newTable(fmt.Sprintf("Reads at %d and %d blocks, in %d and %d partitions", len(small.blocks), len(large.blocks), small.partitions, large.partitions),
		"", "p50", "p99", "p50 at 10x", "p99 at 10x", "growth of p50")
	for _, kind := range kinds {
		small, large := small.times[kind.name], large.times[kind.name]
		t.add(kind.name, millis(percentile(small, 50)), millis(percentile(small, 99)), millis(percentile(large, 50)), millis(percentile(large, 99)),
			ratio(percentile(large, 50), percentile(small, 50)))
	}
	return t.print()
}

func (w *reads) index(ctx context.Context, r *rig, blocks count) (h *history, err error) {
	h = &history{times: map[string][]time.Duration{}}
	// Partitions are sized by the retention. This one splits the larger history as a day is split by default.
	retention := max(10*time.Duration(w.Blocks)*mainnet.BlockTime, time.Hour)
	if h.daemon, err = r.following(ctx, "--retention", retention.String()); err != nil {
		return nil, err
	}
	conn, err := r.connect(ctx, h.daemon.database)
	if err != nil {
		return nil, err
	}
	if h.blocks, err = r.grow(ctx, r.chain, int(blocks)); err != nil {
		return nil, err
	}
	if _, err := r.timeToBarrier(ctx, h.daemon, last(h.blocks).ref, finalityLag); err != nil {
		return nil, err
	}
	return h, conn.QueryRow(ctx, "SELECT count(*) FROM finalityd.partitions").Scan(&h.partitions)
}

// time makes one call of each kind. Calls are spread evenly over the history.
func (w *reads) time(ctx context.Context, h *history, kinds []read, call int) error {
	block := h.blocks[call*len(h.blocks)/int(w.Calls)]
	for _, kind := range kinds {
		path, start := kind.path(block, block.samples[call%len(block.samples)]), time.Now()
		if err := h.daemon.index.Get(ctx, path, nil); err != nil {
			return err
		}
		h.times[kind.name] = append(h.times[kind.name], time.Since(start))
	}
	return nil
}
