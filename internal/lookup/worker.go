package lookup

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/holiman/uint256"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/watcher"
	"github.com/finalityd/finalityd/wire"
)

// The budget: in each round at most this many requests are looked up for the first time, and this many again.
const (
	firstsPerRound  = 50
	repeatsPerRound = 5
	roundInterval   = 250 * time.Millisecond
	idleInterval    = 500 * time.Millisecond
	roundTimeout    = 30 * time.Second
)

// Nodes is what look-ups need of a chain's endpoints. See watcher.Watcher.
type Nodes interface {
	Find(ctx context.Context, hashes []chain.Hash) ([]*chain.Whereabouts, error)
	OldBlock(ctx context.Context, number uint64, anchor chain.Ref) (*chain.Block, error)
	Header(ctx context.Context, hash chain.Hash) (chain.Header, error)
	NonceAt(ctx context.Context, account chain.Address, number uint64) (uint64, error)
	Accounts(ctx context.Context, accounts []chain.Address, block chain.Hash) ([]watcher.AccountState, error)
	BaseFee(ctx context.Context) (uint256.Int, error)
	Logs(ctx context.Context, filter chain.LogFilter, from, to uint64) ([]chain.PlacedLog, error)
	Ask(ctx context.Context, questions []chain.Question) map[chain.Question]chain.Answer
}

// Config describes one chain's look-ups.
type Config struct {
	ChainID uint64
	Store   *schema.Store
	Nodes   Nodes
	Log     *slog.Logger
}

// Worker does one chain's look-ups.
type Worker struct {
	Config
	sweeps *lru.Cache[uuid.UUID, *sweep]
	// backlog is whether the last round left requests waiting for their first look-up.
	backlog bool
}

// New returns a worker, which does nothing until it is run.
func New(config Config) *Worker {
	sweeps, _ := lru.New[uuid.UUID, *sweep](rememberedSweeps) // fails only for a size below 1
	return &Worker{Config: config, sweeps: sweeps}
}

// Run does look-ups as they fall due, until ctx ends or the lease is lost.
func (w *Worker) Run(ctx context.Context, lease schema.Lease) {
	hints, unsubscribe := w.Store.Subscribe(schema.TopicTasks(w.ChainID, schema.TaskLookUp))
	defer unsubscribe()
	worker.Loop{Log: w.Log, Trouble: "look-ups failed and will be tried again", Hints: hints}.Run(ctx, func() (rest worker.Rest, err error) {
		worked, err := w.Round(ctx, lease)
		if worked {
			rest.Firm = roundInterval
		}
		if !w.backlog {
			rest.Idle = idleInterval
		}
		return rest, err
	})
}

// Round does one batch of the look-ups that are due, and reports whether there were any.
func (w *Worker) Round(ctx context.Context, lease schema.Lease) (worked bool, err error) {
	batch, err := w.read(ctx)
	w.backlog = err == nil && len(batch.cases) >= firstsPerRound
	if err != nil || len(batch.cases) == 0 {
		return false, err
	}
	asking, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	nodeErr := w.investigate(asking, batch)
	return true, errors.Join(w.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error { return w.save(ctx, tx, batch) }), nodeErr)
}

// batch is the requests of one round, and the index as it stood when they were read.
type batch struct {
	cases []*inquiry
	tip   chain.Ref
	// final is the newest indexed block that is final by the chain's policy, if there is one.
	final *chain.Ref
	// anchor is the oldest indexed block.
	anchor chain.Ref
	// gap is why the index cannot go on, if that is because the nodes have pruned its next block.
	gap error
	// old caches the blocks below the index that this round has fetched.
	old map[uint64]*chain.Block
	// searches counts the searches for a slot's block, which cost dozens of calls each.
	searches int
}

// inquiry is one request and what the nodes have said of it.
type inquiry struct {
	*schema.Record
	task schema.Task

	learned   []chain.Tx
	blocks    []*chain.Block
	answers   map[chain.Question]chain.Answer
	diagnosis *wire.Diagnosis
	// inPool and mined are whether a node shows any of its hashes there.
	inPool, mined bool
	// postponed is whether it ran into this round's limits.
	postponed bool
}

func (w *Worker) read(ctx context.Context) (*batch, error) {
	b := &batch{old: map[uint64]*chain.Block{}}
	return b, w.Store.Read(ctx, func(r schema.Reader) error {
		firsts, err := r.DueTasks(ctx, w.ChainID, schema.TaskLookUp, false, firstsPerRound)
		if err != nil {
			return err
		}
		repeats, err := r.DueTasks(ctx, w.ChainID, schema.TaskLookUp, true, repeatsPerRound)
		if err != nil || len(firsts)+len(repeats) == 0 {
			return err
		}
		stored, err := r.Chain(ctx, w.ChainID)
		if err != nil || stored.Indexed == nil || stored.HaltReason != "" {
			return err
		}
		anchor, err := r.FirstHeaderFrom(ctx, stored, 0)
		if err != nil {
			return err
		}
		b.tip, b.anchor = *stored.Indexed, anchor.Ref
		if height, ok := stored.FinalHeight(stored.Policy); ok {
			finals, err := r.Headers(ctx, w.ChainID, height, height)
			if err != nil {
				return err
			}
			if len(finals) > 0 {
				b.final = &finals[0].Ref
			}
		}
		if report := stored.Report; report.HistoryGone {
			b.gap = errors.New(report.Reason)
		}

		tasks := map[uuid.UUID]schema.Task{}
		var ids []uuid.UUID
		for _, task := range append(firsts, repeats...) {
			tasks[task.RequestID], ids = task, append(ids, task.RequestID)
		}
		records, err := r.Records(ctx, ids)
		for _, record := range records {
			b.cases = append(b.cases, &inquiry{Record: record, task: tasks[record.ID]})
		}
		return err
	})
}
