package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/reorg"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func (s *Server) rewindRoutes() {
	const path = "/v1/chains/{chainId}/rewind"
	route(s, operation{
		ID: "planRewind", Method: http.MethodGet, Path: path, Tag: "Operations", Admin: true, Errors: []int{http.StatusConflict},
		Summary: "Show what a rewind would undo",
	}, s.planRewind)
	route(s, operation{
		ID: "rewind", Method: http.MethodPost, Path: path, Tag: "Operations", Admin: true, Errors: []int{http.StatusConflict}, Body: wire.Rewind{},
		Summary: "Undo blocks, final or not, and end a halt", Description: "The chain's writer carries the order out in its next step, and then follows the nodes again.",
	}, s.rewind)
}

func (s *Server) planRewind(ctx context.Context, in *struct {
	ChainPath
	FromBlock heightParam `query:"fromBlock" doc:"The lowest block to undo. By default, the first that differs from the nodes' chain."`
},
) (*reply[wire.RewindPlan], error) {
	chainID, from := *in.ChainID.value, in.FromBlock.value
	if err := s.checkChain(chainID); err != nil {
		return nil, err
	}
	if from == nil {
		fork, err := s.findFork(ctx, chainID)
		if err != nil {
			return nil, err
		}
		from = &fork
	}
	return replyWith(schema.Get(ctx, s.store, func(r schema.Reader) (wire.RewindPlan, error) { return rewindPlan(ctx, r, chainID, *from) }))
}

func (s *Server) rewind(ctx context.Context, in *struct {
	ChainPath
	Keyed
},
) (*reply[wire.RewindPlan], error) {
	chainID := *in.ChainID.value
	key, err := in.keyInForce(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkChain(chainID); err != nil {
		return nil, err
	}
	var order wire.Rewind
	switch err := decodeBody(ctx, &order); {
	case err != nil:
		return nil, err
	case order.FromBlock == nil || *order.FromBlock > 1<<62:
		return nil, wire.Invalid("fromBlock", "is required: the lowest block to undo")
	}
	if err := checkStatement(order.Statement); err != nil {
		return nil, err
	}
	return replyWith(writeOnce(ctx, s, key, []any{chainID, order}, func(tx *schema.Tx) (wire.RewindPlan, error) {
		plan, err := rewindPlan(ctx, tx.Reader, chainID, *order.FromBlock)
		tx.OrderRewind(chainID, *order.FromBlock)
		tx.Audit(audited(ctx, wire.AuditEntry{
			Action: "rewind", ChainID: &chainID, Statement: order.Statement,
			Detail: fmt.Sprintf("from block %d: %d blocks, %d of them final, and %d requests", plan.FromBlock, plan.Blocks, plan.FinalBlocks, plan.RequestCount),
		}))
		return plan, err
	}))
}

func cannotRewind(detail, fix string) *wire.Problem {
	return &wire.Problem{Status: http.StatusConflict, Code: wire.CodeNotApplicable, Detail: detail, Fix: fix}
}

func chainToRewind(ctx context.Context, r schema.Reader, chainID uint64) (*schema.Chain, error) {
	c, err := r.Chain(ctx, chainID)
	if err == nil && c.Indexed == nil {
		err = cannotRewind("the index is empty", "Nothing needs undoing.")
	}
	return c, err
}

func rewindPlan(ctx context.Context, r schema.Reader, chainID, from uint64) (wire.RewindPlan, error) {
	c, err := chainToRewind(ctx, r, chainID)
	if err != nil {
		return wire.RewindPlan{}, err
	}
	if from > c.Indexed.Number+1 {
		return wire.RewindPlan{}, wire.Invalid("fromBlock", fmt.Sprintf("is above the index, which ends at block %d", c.Indexed.Number))
	}
	lowest := max(from, c.Oldest)
	plan := wire.RewindPlan{ChainID: chainID, FromBlock: from, Tip: *c.Indexed.View(), Blocks: c.Indexed.Number + 1 - lowest, Requests: []wire.Request{}}
	if c.Finalized != nil && c.Finalized.Number >= lowest {
		plan.FinalBlocks = c.Finalized.Number + 1 - lowest
	}
	ids, err := r.RequestsRestingOn(ctx, chainID, from)
	if err != nil {
		return plan, err
	}
	plan.RequestCount = len(ids)
	requests, err := r.RequestOutlines(ctx, ids[:min(len(ids), wire.MaxLimit)])
	for _, request := range requests {
		plan.Requests = append(plan.Requests, request.View(c.SettleContext(time.Now())))
	}
	return plan, err
}

// findFork returns the first indexed block that the nodes do not have; one above the tip if they have all.
func (s *Server) findFork(ctx context.Context, chainID uint64) (uint64, error) {
	c, err := schema.Get(ctx, s.store, func(r schema.Reader) (*schema.Chain, error) { return chainToRewind(ctx, r, chainID) })
	if err != nil {
		return 0, err
	}
	node, _ := s.chains.Node(chainID)
	top := c.Indexed.Number
	if head := c.Report.Head; head != nil {
		top = max(c.Oldest, min(top, head.Number))
	}
	fork, err := reorg.FirstDifference(c.Oldest, top, func(height uint64) (bool, error) {
		ours, err := schema.Get(ctx, s.store, func(r schema.Reader) (chain.Header, error) {
			return r.FirstHeaderFrom(ctx, c, height)
		})
		if err != nil {
			return false, err
		}
		theirs, err := node.HeaderAt(ctx, ours.Number)
		if err != nil {
			return false, cannotRewind("the fork cannot be found: "+err.Error(), "Repair the nodes, or name the lowest block to undo.")
		}
		return theirs.Hash == ours.Hash, nil
	})
	switch {
	case errors.Is(err, schema.ErrNotFound):
		return 0, unavailable("the index changed meanwhile")
	case err != nil:
		return 0, err
	case fork == c.Oldest && fork > 0:
		return 0, cannotRewind(fmt.Sprintf("the nodes' chain leaves ours at or below block %d, where the index starts", fork), "Name the lowest block to undo; 0 undoes everything.")
	case fork > top:
		return c.Indexed.Number + 1, nil
	}
	return fork, nil
}
