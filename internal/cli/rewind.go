package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/wire"
)

type rewindCommand struct {
	Chain     number        `required:"" placeholder:"ID" help:"The chain id."`
	FromBlock *number       `placeholder:"N" help:"The lowest block to undo. Without it, the first that differs from the nodes' chain."`
	Statement word          `placeholder:"TEXT" help:"Who decided this and why, for the audit trail. Needed to act."`
	Yes       bool          `xor:"mode" help:"Act without asking."`
	DryRun    bool          `xor:"mode" help:"Only show the plan."`
	Timeout   time.Duration `default:"2m" help:"How long to wait for the chain's writer."`
	Remote
}

func (c *rewindCommand) Run(ctx context.Context, s *session) error {
	chainID := uint64(c.Chain)
	plan, err := s.PlanRewind(ctx, chainID, c.FromBlock.value())
	if err != nil {
		return err
	}
	chain, err := s.Chain(ctx, chainID)
	if err != nil {
		return err
	}
	if err := s.printPlan(plan, chain); err != nil {
		return err
	}
	switch {
	case plan.Blocks == 0 && chain.State != wire.Halted:
		s.note("there is nothing to undo, and the chain is not halted")
		return nil
	case c.DryRun:
		return nil
	case c.Statement == "":
		return misuse("nothing was changed: to act, add --statement with who decided this and why")
	case !c.Yes && !s.confirm(ctx, "Type yes to rewind: "):
		return errors.New("not confirmed, so nothing was changed; a script can add --yes")
	}

	if plan, err = s.Rewind(ctx, chainID, wire.Rewind{FromBlock: &plan.FromBlock, Statement: string(c.Statement)}); err != nil {
		return err
	}
	if chain, err = s.awaitRewind(ctx, chainID, c.Timeout); err != nil {
		return err
	}
	if chain.State == wire.Halted {
		return fmt.Errorf("the blocks were undone, but the chain has halted again: %s", chain.Reason)
	}
	s.note("rewound: blocks undone %d, requests touched %d", plan.Blocks, plan.RequestCount)
	return printList(s.output, Listing{}, allOf([]wire.Chain{chain}), chainColumns)
}

func (o *output) printPlan(plan wire.RewindPlan, chain wire.Chain) error {
	undone := "no block"
	if plan.Blocks > 0 {
		undone = fmt.Sprintf("blocks %d to %d: %d in all, %d of them final", plan.Tip.Number+1-plan.Blocks, plan.Tip.Number, plan.Blocks, plan.FinalBlocks)
	}
	err := o.record(plan, field{"Chain", joined(show(chain.ChainID), string(chain.State), chain.Reason)},
		field{"Undoes", undone}, field{"Requests touched", plan.RequestCount})
	if err != nil || o.json || plan.RequestCount == 0 {
		return err
	}
	fmt.Fprintf(o.Out, "\nA final request reopens, and its verdict may change. %d of %d are listed:\n", len(plan.Requests), plan.RequestCount)
	return printList(o, Listing{Limit: wire.MaxLimit}, allOf(plan.Requests), briefRequest)
}

func (o *output) confirm(ctx context.Context, question string) bool {
	fmt.Fprint(o.Err, question)
	answer := make(chan string, 1)
	go func() { // a read cannot be interrupted
		line, _ := bufio.NewReader(o.In).ReadString('\n')
		answer <- line
	}()
	select {
	case <-ctx.Done():
		return false
	case line := <-answer:
		return strings.EqualFold(strings.TrimSpace(line), "yes")
	}
}

func (s *session) awaitRewind(ctx context.Context, chainID uint64, timeout time.Duration) (wire.Chain, error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for delay.Sleep(waiting, 200*time.Millisecond) {
		switch chain, err := s.Chain(waiting, chainID); {
		case err != nil && !mayPass(err):
			return chain, fmt.Errorf("the rewind is ordered, but its end cannot be seen: %w", err)
		case err != nil:
		case chain.RewindFrom == nil:
			return chain, nil
		default:
			s.progress("waiting for the writer: %s", joined(string(chain.State), chain.Reason))
		}
	}
	if ctx.Err() != nil {
		return wire.Chain{}, exitWith(ExitInterrupted, "interrupted, but the rewind is ordered and will be carried out")
	}
	return wire.Chain{}, exitWith(ExitTimeout, "the rewind is ordered, but not yet seen done: `finalityd chains` shows the chain's state")
}
