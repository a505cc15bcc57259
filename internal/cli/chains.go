package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/finalityd/finalityd/client"
	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/wire"
)

type chainsCommand struct{ Remote }

func (c *chainsCommand) Run(ctx context.Context, s *session) error {
	return printList(s.output, Listing{Limit: ^uint(0)}, s.Chains(ctx), chainColumns)
}

var chainColumns = []column[wire.Chain]{
	{"chain", func(c wire.Chain) any { return c.ChainID }},
	{"state", func(c wire.Chain) any { return c.State }},
	{"finality", func(c wire.Chain) any { return c.Finality }},
	{"head", func(c wire.Chain) any { return heightOf(c.Head) }},
	{"indexed", func(c wire.Chain) any { return heightOf(c.Indexed) }},
	{"finalized", func(c wire.Chain) any { return heightOf(c.Finalized) }},
	{"lag", func(c wire.Chain) any { return c.LagBlocks }},
	{"nodes", func(c wire.Chain) any {
		var nodes []string
		for _, e := range c.Endpoints {
			nodes = append(nodes, fmt.Sprintf("%s (%s)", e.Name, joined(string(e.State), e.LastError)))
		}
		return strings.Join(nodes, ", ")
	}},
	{"reason", func(c wire.Chain) any { return c.Reason }},
}

func heightOf(block *wire.BlockRef) any {
	if block == nil {
		return nil
	}
	return block.Number
}

type barrierCommand struct {
	ChainChoice
	MinBlock     *number       `required:"" xor:"subject" placeholder:"N" help:"Wait for this block."`
	AfterTx      word          `required:"" xor:"subject" placeholder:"HASH" help:"Wait for this transaction."`
	AfterRequest word          `required:"" xor:"subject" placeholder:"ID" help:"Wait until this request has a winner, which need not have paid."`
	BlockHash    word          `placeholder:"HASH" help:"With --min-block: the block that must stand there."`
	Level        word          `placeholder:"LEVEL" help:"safe or finalized, if the block must reach that."`
	Cursor       word          `placeholder:"NAME" help:"A read model that must reach the block too."`
	Timeout      time.Duration `default:"1m" help:"Give up after this long, with status 3."`
	Remote
}

func (c *barrierCommand) Run(ctx context.Context, s *session) error {
	const progressEvery = 5 * time.Second
	chainID, err := c.chainID(ctx, s)
	if err != nil {
		return err
	}
	condition := client.Condition{
		MinBlock: c.MinBlock.value(), BlockHash: string(c.BlockHash), AfterTx: string(c.AfterTx), AfterRequest: string(c.AfterRequest),
		Level: string(c.Level), Cursor: string(c.Cursor),
	}
	for deadline := time.Now().Add(c.Timeout); ; {
		condition.Wait = min(progressEvery, time.Until(deadline))
		passed, err := s.Barrier(ctx, chainID, condition)
		switch {
		case err == nil:
			return s.record(passed, field{"Block", passed.BlockNumber}, field{"Hash", passed.BlockHash},
				field{"Indexed", passed.IndexedBlock}, field{"Outcome", passed.Outcome})
		case !mayPass(err) || time.Until(deadline) <= 0 || !delay.Sleep(ctx, 100*time.Millisecond):
			return err
		}
		s.progress("not yet: %s", strings.TrimPrefix(err.Error(), client.ErrTimeout.Error()+": "))
	}
}

type transfersCommand struct {
	ChainChoice
	Address word    `placeholder:"ADDRESS" help:"The sender or the recipient."`
	Asset   word    `placeholder:"ADDRESS" help:"The token's contract."`
	Block   *number `placeholder:"N" help:"Only this block."`
	Export
	Remote
}

func (c *transfersCommand) Run(ctx context.Context, s *session) error {
	if err := s.checkAsset(); err != nil {
		return err
	}
	chainID, err := c.chainID(ctx, s)
	if err != nil {
		return err
	}
	var covered wire.Coverage
	filter := client.TransferFilter{Address: string(c.Address), Token: string(c.Asset), Block: c.Block.value(), Covered: &covered}
	columns := []column[wire.Transfer]{
		{"blockNumber", func(t wire.Transfer) any { return t.BlockNumber }},
		{"token", func(t wire.Transfer) any { return t.Token }},
		{"from", func(t wire.Transfer) any { return t.From }},
		{"to", func(t wire.Transfer) any { return t.To }},
		{"amount", func(t wire.Transfer) any { return t.Amount }},
		{"hash", func(t wire.Transfer) any { return t.Hash }},
		{"logIndex", func(t wire.Transfer) any { return t.LogIndex }},
		{"blockTime", func(t wire.Transfer) any { return t.BlockTime }},
		{"blockHash", func(t wire.Transfer) any { return t.BlockHash }},
	}
	if err := export(s.output, c.Export, s.Transfers(ctx, chainID, filter, client.Condition{}), columns[:5], columns); err != nil {
		return err
	}
	if covered.CoveredFrom == nil {
		s.note("the index is still empty")
	} else {
		s.note("the index covers blocks %s to %s, final or not", show(covered.CoveredFrom), show(covered.IndexedBlock))
	}
	return nil
}

type auditCommand struct {
	Listing
	Remote
}

func (c *auditCommand) Run(ctx context.Context, s *session) error {
	return printList(s.output, c.Listing, s.Audit(ctx), []column[wire.AuditEntry]{
		{"at", func(e wire.AuditEntry) any { return e.At }},
		{"action", func(e wire.AuditEntry) any { return e.Action }},
		{"chain", func(e wire.AuditEntry) any { return e.ChainID }},
		{"caller", func(e wire.AuditEntry) any { return e.Caller }},
		{"detail", func(e wire.AuditEntry) any { return e.Detail }},
		{"statement", func(e wire.AuditEntry) any { return e.Statement }},
	})
}
