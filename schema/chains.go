package schema

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// ErrChainChanged means that a chain is no longer as it was read. Nothing was written.
var ErrChainChanged = errors.New("the chain's index has changed")

// Chain is the stored state of one chain.
type Chain struct {
	ID     uint64
	Policy wire.Finality
	chain.Marks
	// HaltReason is empty unless the chain is halted.
	HaltReason string
	// RewindFrom is the lowest block of a rewind that is ordered and not yet done.
	RewindFrom *uint64
	Report     Report
	// HasWriter is whether some replica holds the chain's lease.
	HasWriter bool
	// Revision rises with everything that a step of the writer is planned on.
	Revision int64
}

// Report is what the chain's writer last saw of the nodes, kept so that any replica can show it.
type Report struct {
	State     wire.ChainState `json:"state"`
	Reason    string          `json:"reason,omitempty"`
	Transport wire.Transport  `json:"transport"`
	Endpoints []wire.Endpoint `json:"endpoints,omitempty"`
	Head      *chain.Ref      `json:"head,omitempty"`
	// HistoryGone is whether the chain is stalled because the nodes have pruned its next block.
	HistoryGone bool `json:"historyGone,omitempty"`
	// HeadSeenAt is when Head was first seen.
	HeadSeenAt time.Time `json:"headSeenAt,omitzero"`
	// LagSince is when the oldest unindexed block was first seen; zero while there is none.
	LagSince time.Time `json:"lagSince,omitzero"`
}

// SettleContext is the chain as verdicts and views of requests need it.
func (c *Chain) SettleContext(now time.Time) settle.Context {
	return settle.Context{Marks: c.Marks, Policy: c.Policy, Now: now}
}

// View is the chain as users see it.
func (c *Chain) View() wire.Chain {
	view := wire.Chain{
		ChainID: c.ID, State: c.Report.State, Reason: c.Report.Reason, Transport: c.Report.Transport, Finality: c.Policy,
		Head: c.Report.Head.View(), Indexed: c.Indexed.View(), Safe: c.Safe.View(), Finalized: c.Finalized.View(),
		Endpoints: append([]wire.Endpoint{}, c.Report.Endpoints...), RewindFrom: c.RewindFrom,
	}
	if c.Indexed != nil {
		view.OldestBlock = new(c.Oldest)
		if head := c.Report.Head; head != nil && head.Number > c.Indexed.Number {
			view.LagBlocks = head.Number - c.Indexed.Number
		}
	}
	switch {
	case c.HaltReason != "":
		view.State, view.Reason = wire.Halted, c.HaltReason
	case !c.HasWriter && c.Indexed != nil:
		view.State, view.Reason = wire.Stalled, "no replica is writing this chain"
	}
	return view
}

const selectChains = `SELECT id, policy, coalesce(oldest_block, 0), indexed_number, indexed_hash, safe_number, safe_hash,
		finalized_number, finalized_hash, coalesce(halt_reason, ''), rewind_from, revision, report,
		EXISTS (SELECT FROM finalityd.leases WHERE name = 'chain:' || id AND expires_at > now())
	FROM finalityd.chains `

func scanChain(row pgx.CollectableRow) (*Chain, error) {
	var c Chain
	var indexed, safe, finalized nullRef
	err := row.Scan(&c.ID, &c.Policy, &c.Oldest, &indexed.number, &indexed.hash, &safe.number, &safe.hash,
		&finalized.number, &finalized.hash, &c.HaltReason, &c.RewindFrom, &c.Revision, &c.Report, &c.HasWriter)
	c.Indexed, c.Safe, c.Finalized = indexed.ref(), safe.ref(), finalized.ref()
	return &c, err
}

// nullRef is a block reference as two nullable columns.
type nullRef struct {
	number *uint64
	hash   []byte
}

func nullRefOf(ref *chain.Ref) nullRef {
	if ref == nil {
		return nullRef{}
	}
	return nullRef{&ref.Number, ref.Hash[:]}
}

func (n nullRef) ref() *chain.Ref {
	if n.number == nil {
		return nil
	}
	return &chain.Ref{Number: *n.number, Hash: chain.Hash(n.hash)}
}

// Chain returns one chain, or ErrNotFound.
func (r Reader) Chain(ctx context.Context, id uint64) (*Chain, error) {
	return queryOne(ctx, r, scanChain, selectChains+`WHERE id = $1`, id)
}

// Chains returns every chain that the database knows, by id.
func (r Reader) Chains(ctx context.Context) ([]*Chain, error) {
	return queryAll(ctx, r, scanChain, selectChains+`ORDER BY id`)
}

// AddChain makes a chain known, if it is not. Only its writer changes the policy afterwards.
func (s *Store) AddChain(ctx context.Context, id uint64, policy wire.Finality) error {
	return s.Write(ctx, func(tx *Tx) error {
		tag, err := tx.conn.Exec(ctx, `INSERT INTO finalityd.chains (id, policy) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, string(policy))
		if err == nil && tag.RowsAffected() > 0 {
			tx.createChainTables(id)
			tx.Hint(TopicProgress)
		}
		return err
	})
}

// SetPolicy changes a chain's finality, and has every request that waits for a mark decided again.
func (tx *Tx) SetPolicy(id uint64, policy wire.Finality) {
	tx.queued.Queue(`UPDATE finalityd.chains SET policy = $2, revision = revision + 1 WHERE id = $1`, id, string(policy))
	tx.queued.Queue(`INSERT INTO finalityd.tasks SELECT id, $2, chain_id, 0, now() FROM finalityd.requests
		WHERE chain_id = $1 AND (wake_indexed IS NOT NULL OR wake_safe IS NOT NULL OR wake_finalized IS NOT NULL)
		ORDER BY id FOR UPDATE ON CONFLICT DO NOTHING`, id, string(TaskDecide))
	tx.Hint(TopicProgress)
}

// MoveMarks stores the marks, moved or not, if the chain is still as it was read. Comparing tips
// would not do: a commit whose reply was lost can land late, and may have added only claims.
func (tx *Tx) MoveMarks(ctx context.Context, read *Chain, marks chain.Marks) error {
	indexed, safe, finalized := nullRefOf(marks.Indexed), nullRefOf(marks.Safe), nullRefOf(marks.Finalized)
	tag, err := tx.conn.Exec(ctx, `UPDATE finalityd.chains SET revision = revision + 1, oldest_block = $3,
			indexed_number = $4, indexed_hash = $5, safe_number = $6, safe_hash = $7, finalized_number = $8, finalized_hash = $9
		WHERE id = $1 AND revision = $2`,
		read.ID, read.Revision, marks.Oldest, indexed.number, indexed.hash, safe.number, safe.hash, finalized.number, finalized.hash)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrChainChanged
	}
	if !marks.Equal(read.Marks) {
		tx.Hint(TopicProgress)
	}
	return err
}

// SaveReport stores what the writer sees.
func (tx *Tx) SaveReport(id uint64, report Report) {
	tx.queued.Queue(`UPDATE finalityd.chains SET report = $2 WHERE id = $1`, id, report)
	tx.Hint(TopicProgress)
}

// Halt stops a chain until an operator rewinds it, unless it is halted or no longer holds that block final.
func (tx *Tx) Halt(ctx context.Context, id uint64, final chain.Ref, reason string) error {
	tag, err := tx.conn.Exec(ctx, `UPDATE finalityd.chains SET halt_reason = $3, revision = revision + 1
		WHERE id = $1 AND finalized_hash = $2 AND halt_reason IS NULL`, id, final.Hash[:], reason)
	if err == nil && tag.RowsAffected() > 0 {
		tx.Emit(NewEvent{ChainID: id, Type: wire.ChainHalted, Subject: ChainLease(id), Data: wire.Halt{ChainID: id, Reason: reason}})
		tx.Hint(TopicProgress)
	}
	return err
}

// OrderRewind has the chain's writer undo every block at or above a height, final or not.
// Of two orders that wait, the deeper stands.
func (tx *Tx) OrderRewind(id, from uint64) {
	tx.queued.Queue(`UPDATE finalityd.chains SET rewind_from = least(rewind_from, $2), revision = revision + 1 WHERE id = $1`, id, from)
	tx.Hint(TopicTasks(id, TaskDecide))
}

// FinishRewind notes that the order has been carried out, which ends a halt.
func (tx *Tx) FinishRewind(id uint64) {
	tx.queued.Queue(`UPDATE finalityd.chains SET rewind_from = NULL, halt_reason = NULL WHERE id = $1`, id)
	tx.Hint(TopicProgress)
}
