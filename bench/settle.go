package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/wire"
)

type settle struct {
	Requests count `default:"10000" help:"Requests that one block pays."`
	Rounds   count `default:"5" help:"Such blocks, one after another on one ledger."`
}

// logPerRequest is more write-ahead log than a request takes, from registration to verdict.
const logPerRequest = 12 << 10

func (w *settle) measure(ctx context.Context, r *rig) error {
	if err := r.postgres.preallocateLog(ctx, w.Rounds*w.Requests*logPerRequest); err != nil {
		return err
	}
	d, err := r.following(ctx)
	if err != nil {
		return err
	}
	t := newTable(fmt.Sprintf("%d requests that settle in one block", w.Requests), "round", "head to barrier", "program CPU", "PostgreSQL CPU", "peak memory")
	var settled []string
	for round := range int(w.Rounds) {
		payments, ids, err := r.pay(ctx, d, w.Requests)
		if err != nil {
			return err
		}
		block, err := r.blockOf(payments)
		if err = errors.Join(err, r.node.flush(), r.awaitRest(ctx, d.child)); err != nil {
			return err
		}
		var took time.Duration
		cpu, err := r.cost(d.child, func() (err error) {
			took, err = r.timeToBarrier(ctx, d, refOf(block), finalityLag)
			return err
		})
		if err != nil {
			return err
		}
		_, peak, err := d.memory()
		settled = append(settled, ids...)
		// Verdicts commit with their block, so none may be missing once the barrier has passed.
		if err = errors.Join(err, d.checkRequests(ctx, wire.Completed, settled)); err != nil {
			return err
		}
		t.add(fmt.Sprint(round+1), seconds(took), seconds(cpu.program), seconds(cpu.postgres), megabytes(peak))
	}
	return t.print()
}
