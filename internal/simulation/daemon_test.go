package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/finalityd/finalityd/indexer"
	"github.com/finalityd/finalityd/internal/lookup"
	"github.com/finalityd/finalityd/internal/testchain/proxy"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/watcher"
)

// process is what a crash loses.
type process struct {
	nodes   *watcher.Watcher
	writer  *indexer.Indexer
	lookUps *lookup.Worker
	lease   schema.Lease
}

type daemon struct {
	process
	endpoints []*proxy.Proxy
	// trusted is the highest block that the daemon has held final.
	trusted *block
	// withheld is set once a node has denied or falsified old state, after which a verdict may be more cautious.
	withheld atomic.Bool
}

func (h *history) startDaemon() {
	h.endpoints, h.trusted = h.proxies[:pick(h, 1, 1, 2)], h.base
	h.tell("%d endpoints", len(h.endpoints))
	h.process = h.newProcess()
}

func (h *history) stopDaemon() { h.nodes.Close() }

func (h *history) newProcess() (p process) {
	log := slog.New(slog.DiscardHandler)
	p.nodes = watcher.New(watcher.Config{ChainID: chainID, Log: log})
	for rank, e := range h.endpoints {
		endpoint, err := watcher.NewEndpoint(watcher.EndpointConfig{URL: e.HTTPURL})
		h.must(err)
		p.nodes.Add(endpoint, rank)
	}
	p.writer = indexer.New(indexer.Config{
		ChainID: chainID, Store: h.store, Nodes: p.nodes, Policy: h.policy, PollInterval: time.Hour, Log: log,
		DeadLetterAfter: pick(h, time.Hour, time.Hour, time.Hour, time.Nanosecond),
		Retention:       100_000 * time.Hour, // so that one partition serves a whole world
	})
	p.lookUps = lookup.New(lookup.Config{ChainID: chainID, Store: h.store, Nodes: p.nodes, Log: log})
	var err error
	p.lease, err = h.store.TakeLease(ctx, schema.ChainLease(chainID), "simulation")
	h.must(err)
	return p
}

func (h *history) restart() {
	h.nodes.Close()
	h.process = h.newProcess()
}

// job is a step or a round of look-ups.
type job func(context.Context, process) error

func step(ctx context.Context, p process) error {
	_, err := p.writer.Step(ctx, p.lease)
	return err
}

func lookUp(ctx context.Context, p process) error {
	_, err := p.lookUps.Round(ctx, p.lease)
	return err
}

// troubledTurn has the daemon do one job, perhaps lied to and perhaps cut short.
func (h *history) troubledTurn() {
	name, work := "step", job(step)
	if tasks := h.dueTasks(); slices.Contains(tasks, string(schema.TaskLookUp)) && h.chance(30) {
		name, work = "look-ups", lookUp
	}
	if h.chance(50) {
		defer h.lie()()
	}

	var err error
	switch n := h.rand.IntN(100); {
	case n < 8:
		h.restart()
		h.reach("a crash between steps")
		err = work(ctx, h.process)
	case n < 16:
		var crashed bool
		if crashed, err = h.interrupt(work, func(cancel func()) { cancel() }); crashed {
			h.restart()
			h.reach("a crash at a node call")
		}
	case n < 22:
		err = h.takeOverDuring(work)
	case n < 25:
		h.writer.Store, h.lookUps.Store = h.lossy, h.lossy
		if h.losingCommit(func() { err = work(ctx, h.process) }) && err != nil {
			h.reach("a writer whose COMMIT got no reply")
		}
		h.writer.Store, h.lookUps.Store = h.store, h.store
	case n < 45:
		_, err = h.interrupt(work, func(func()) {
			h.reach("the world moving under a step")
			h.worldMoves()
		})
	default:
		err = work(ctx, h.process)
	}
	h.tell("%s: %s, error %v", name, h.noteProgress(), err)
}

// interrupt runs a job and, if it gets as far as a node call chosen at random, holds it there meanwhile.
func (h *history) interrupt(work job, meanwhile func(cancel func())) (interrupted bool, err error) {
	reached, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	var calls atomic.Int64
	stopAt := 1 + h.rand.Int64N(12)
	for _, e := range h.endpoints {
		defer e.On(proxy.AnyMethod, proxy.When(func(proxy.Call) bool {
			n := calls.Add(1)
			if n == stopAt {
				close(reached)
			}
			return n >= stopAt
		}, proxy.Hold(resume)))()
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	go func(p process) { done <- work(running, p) }(h.process)
	select {
	case err := <-done:
		close(resume)
		return false, err
	case <-reached:
		meanwhile(cancel)
		close(resume)
		return true, <-done
	}
}

// takeOverDuring gives the lease to a new process while the old is at work, which must then write nothing.
func (h *history) takeOverDuring(work job) error {
	const ledger = `SELECT concat_ws(' ', revision, (SELECT sum(revision) FROM finalityd.requests)) FROM finalityd.chains`
	var successor process
	var before []string
	taken, err := h.interrupt(work, func(func()) { successor, before = h.newProcess(), h.column(ledger) })
	if !taken {
		return err
	}
	if !slices.Equal(before, h.column(ledger)) {
		h.fault("a writer wrote after it had lost the lease")
	}
	if errors.Is(err, schema.ErrLeaseLost) {
		h.reach("a writer fenced by a takeover")
	}
	h.nodes.Close()
	h.process = successor
	return err
}

// dueTasks makes every task due, and returns their kinds.
func (h *history) dueTasks() []string {
	return h.column(`UPDATE finalityd.tasks SET due_at = least(due_at, now()) RETURNING kind`)
}

func (h *history) stored() *schema.Chain {
	return get(h, func(r schema.Reader) (*schema.Chain, error) { return r.Chain(ctx, chainID) })
}

// noteProgress raises trusted, and says where the index stands.
func (h *history) noteProgress() string {
	stored := h.stored()
	if stored.Indexed == nil {
		return "nothing is indexed"
	}
	height, _ := stored.FinalHeight(h.policy)
	if stored.Finalized != nil {
		height = max(height, stored.Finalized.Number)
	}
	if final := h.floor.at(height); final != nil && height > h.trusted.NumberU64() {
		h.trusted = final
	}
	base := int(h.base.NumberU64())
	return fmt.Sprintf("indexed from %d to %d/%x, final %d", int(stored.Oldest)-base, int(stored.Indexed.Number)-base, stored.Indexed.Hash[:2], int(height)-base)
}

// drain has the daemon work, with honest nodes, until it has nothing left to do.
func (h *history) drain() {
	const patience = 40
	var err error
	for range patience {
		h.dueTasks()
		var more bool
		if more, err = h.writer.Step(ctx, h.lease); more || err != nil {
			continue
		}
		if len(h.dueTasks()) == 0 {
			return
		}
		// Look-ups repeat for as long as a request is open. Logs are searched from the second on.
		if err = lookUp(ctx, h.process); err == nil && len(h.column(`SELECT kind FROM finalityd.tasks WHERE rounds < 2 OR kind = 'decide'`)) == 0 {
			return
		}
	}
	h.fault("the daemon does not come to rest: %v", err)
}
