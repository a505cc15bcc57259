package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/finalityd/finalityd/internal/caller"
)

type follow struct {
	Blocks  count         `default:"200" help:"Heads announced for each size."`
	Open    []count       `default:"100,100000" help:"The sizes: numbers of requests that stay open, in rising order."`
	Watches bool          `help:"The sizes count watches instead."`
	Gap     time.Duration `default:"50ms" help:"The pause before finalityd's turn at a block, and before the floor's."`
	Rest    time.Duration `default:"10s" help:"How long CPU is watched with no new block."`
}

func (w *follow) Validate() error {
	if len(w.Open) == 0 || w.Open[0] < 1 || !slices.IsSorted(w.Open) || len(slices.Compact(slices.Clone(w.Open))) < len(w.Open) {
		return errors.New("--open needs numbers from 1 up, in rising order")
	}
	if w.Rest <= 0 {
		return errors.New("--rest must be above zero")
	}
	return nil
}

// logPerBlock is more write-ahead log than a block takes.
const logPerBlock = 300 << 10

// follower feeds blocks one by one to finalityd and then to the floor. Each block pays one request.
type follower struct {
	*rig
	*follow
	daemon   *finalityd
	floor    floor
	receiver *caller.Receiver
}

// stretch is what a run of blocks took.
type stretch struct {
	floor, barrier, webhook []time.Duration
	cpu, atRest             usage
	took                    time.Duration
	calls, callsAtRest      calls
}

func (w *follow) measure(ctx context.Context, r *rig) error {
	f := &follower{rig: r, follow: w}
	if err := f.start(ctx); err != nil {
		return err
	}
	what, fill := "open requests", r.fillRequests
	if w.Watches {
		what, fill = "watches", r.fillWatches
	}
	latency := newTable(fmt.Sprintf("From the head's announcement, over %d blocks", w.Blocks), what, "until", "p50", "p99", "p99 vs floor")
	cost := newTable("CPU", what, "a block", "vs first", "at rest", "a block, less that", "vs first")
	asked := newTable("Node calls", what, "", "calls")
	var first *stretch
	var open count
	for _, target := range w.Open {
		progress("filling to %d %s", target, what)
		if err := fill(ctx, f.daemon, target-open); err != nil {
			return err
		}
		open = target
		s, err := f.run(ctx)
		if err != nil {
			return err
		}
		size := fmt.Sprint(open)
		if err := r.printStatements(ctx, "Statements with "+size+" "+what); err != nil {
			return err
		}
		first = cmp.Or(first, s)
		row := func(name string, times []time.Duration) {
			latency.add(size, name, millis(percentile(times, 50)), millis(percentile(times, 99)), ratio(percentile(times, 99), percentile(s.floor, 99)))
		}
		row("floor has committed", s.floor)
		row("barrier passes", s.barrier)
		row("webhook arrives", s.webhook)
		cost.add(size, millis(s.cpu.total()/time.Duration(w.Blocks)), ratio(s.cpu.total(), first.cpu.total()), share(s.atRest.total(), w.Rest),
			millis(w.aboveRest(s)/time.Duration(w.Blocks)), ratio(w.aboveRest(s), w.aboveRest(first)))
		lookUps, others := s.calls.splitLookUps()
		asked.add(size, "a block", others.per(float64(w.Blocks)))
		asked.add(size, "a block, less the rate at rest", others.less(s.callsAtRest, s.took.Seconds()/w.Rest.Seconds()).per(float64(w.Blocks)))
		asked.add(size, "look-ups a second", lookUps.per(s.took.Seconds()))
		asked.add(size, "a second at rest", s.callsAtRest.per(w.Rest.Seconds()))
	}
	return errors.Join(latency.print(), cost.print(), asked.print())
}

// aboveRest is a stretch's CPU less what the same time would have cost with no new block.
func (w *follow) aboveRest(s *stretch) time.Duration {
	return s.cpu.total() - time.Duration(float64(s.atRest.total())*s.took.Seconds()/w.Rest.Seconds())
}

func (f *follower) start(ctx context.Context) error {
	// The floor has a server of its own, so that the first one's CPU is all finalityd's.
	server, err := f.startPostgres(ctx, "floor")
	if err != nil {
		return err
	}
	conn, err := f.connect(ctx, server.url.String())
	if err != nil {
		return err
	}
	if f.floor, err = newFloor(ctx, f.node.urls.HTTP, conn); err != nil {
		return err
	}
	logBytes := f.Blocks * count(len(f.Open)) * logPerBlock
	if err := errors.Join(server.preallocateLog(ctx, logBytes), f.postgres.preallocateLog(ctx, logBytes)); err != nil {
		return err
	}
	if f.daemon, err = f.following(ctx); err != nil {
		return err
	}
	f.receiver, err = f.subscribe(ctx, f.daemon)
	return err
}

func (f *follower) run(ctx context.Context) (*stretch, error) {
	payments, ids, err := f.pay(ctx, f.daemon, f.Blocks)
	if err != nil {
		return nil, err
	}
	heads, encoded := make([]ref, f.Blocks), make([]rows, f.Blocks)
	for i := range payments {
		block, err := f.blockOf(payments[i : i+1])
		if err != nil {
			return nil, err
		}
		heads[i], encoded[i] = refOf(block), encodeRows(block)
	}
	// The look-ups of many open requests never end, so rest may not come.
	if err := errors.Join(f.node.flush(), f.awaitRestFor(ctx, f.daemon.child, 5), f.resetStatements(ctx)); err != nil {
		return nil, err
	}
	s, start := new(stretch), time.Now()
	s.cpu, s.calls, err = f.costAndCalls(f.daemon.child, func() error {
		for i, head := range heads {
			if err := f.timeDaemon(ctx, s, head, ids[i]); err != nil {
				return err
			}
			if err := f.timeFloor(ctx, s, encoded[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.took = time.Since(start)
	for _, method := range floorMethods {
		s.calls[method] -= len(heads)
	}
	s.atRest, s.callsAtRest, err = f.costAndCalls(f.daemon.child, func() error { return pause(ctx, f.Rest) })
	return s, err
}

func (f *follower) timeDaemon(ctx context.Context, s *stretch, head ref, paid string) error {
	var passed time.Time
	barrier := make(chan error, 1)
	go func() {
		err := f.daemon.awaitBlock(ctx, head)
		passed = time.Now()
		barrier <- err
	}()
	time.Sleep(f.Gap) // in which the caller reaches the barrier
	if err := f.node.announce(head); err != nil {
		return err
	}
	if err := <-barrier; err != nil {
		return err
	}
	id, arrived, err := nextCompleted(ctx, f.receiver)
	if err == nil && id != paid {
		err = fmt.Errorf("block %d pays request %s, but the webhook is about %s", head.number, paid, id)
	}
	s.barrier, s.webhook = append(s.barrier, passed.Sub(f.node.announcedAt)), append(s.webhook, arrived.Sub(f.node.announcedAt))
	return err
}

func (f *follower) timeFloor(ctx context.Context, s *stretch, block rows) error {
	time.Sleep(f.Gap)
	start := time.Now()
	err := f.floor.index(ctx, block)
	s.floor = append(s.floor, time.Since(start))
	return err
}
