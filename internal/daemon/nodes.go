package daemon

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/finalityd/finalityd/internal/config"
	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/watcher"
)

const (
	probeTimeout  = 10 * time.Second
	longestRetry  = 4 * time.Second
	unreachedNode = "cannot reach the node, and will keep trying: check that it is running, and its URL and key"
)

// node is one --rpc URL.
type node struct {
	config.Endpoint
	rank int
	// probe only asks for the chain id. The endpoint that does the work has its chain's budget and labels.
	probe *watcher.Endpoint
	// chainID is 0 until the node has joined a chain.
	chainID atomic.Uint64
}

// startNodes starts the chains that are pinned or remembered, and has every node asked for its chain meanwhile.
func (c *chains) startNodes(ctx context.Context) error {
	for rank, at := range c.settings.Endpoints {
		n := &node{Endpoint: at, rank: rank}
		id, err := c.expectedChain(ctx, at)
		if err != nil {
			return err
		}
		if n.probe, err = c.open(at, id, 0); err != nil {
			return fmt.Errorf("--rpc number %d: %w", rank+1, err)
		}
		if id != 0 {
			if err := c.join(ctx, n, id); err != nil {
				return err
			}
		}
		c.nodes = append(c.nodes, n)
	}

	var tried, identified sync.WaitGroup
	for _, n := range c.nodes {
		onTry := func() {}
		if n.chainID.Load() == 0 {
			tried.Add(1)
			onTry = sync.OnceFunc(tried.Done)
		}
		identified.Go(func() { c.identify(ctx, n, onTry) })
	}
	c.contacted = make(chan struct{})
	c.workers.Go(func() {
		tried.Wait()
		close(c.contacted)
		identified.Wait()
		if ctx.Err() == nil {
			c.checkGroups()
		}
	})
	return nil
}

// expectedChain is the pinned id, or else the remembered one, or else 0.
func (c *chains) expectedChain(ctx context.Context, at config.Endpoint) (uint64, error) {
	if at.ChainID != 0 {
		return at.ChainID, nil
	}
	id, err := schema.Get(ctx, c.store, func(r schema.Reader) (uint64, error) { return r.EndpointChain(ctx, at.URL) })
	if errors.Is(err, schema.ErrNotFound) {
		return 0, nil
	}
	return id, err
}

// identify tries until the node has joined the chain that it names, or ctx ends.
func (c *chains) identify(ctx context.Context, n *node, onTry func()) {
	defer onTry()
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 100*time.Millisecond, longestRetry
	for reported := ""; ; {
		problem, err := c.ask(ctx, n)
		if err == nil {
			n.probe.Close()
			return
		}
		if problem != reported && ctx.Err() == nil {
			c.log.Warn(problem, "node", n.probe.Name(), "error", err)
		}
		reported = problem
		onTry()
		if !delay.Sleep(ctx, delays.NextBackOff()) {
			return
		}
	}
}

// ask makes one try. With an error comes the line for the log.
func (c *chains) ask(ctx context.Context, n *node) (problem string, err error) {
	call, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	id, err := n.probe.ChainID(call)
	switch {
	case err != nil:
		return unreachedNode, err
	case id == 0 || id > math.MaxInt64:
		return "the node cannot be used: check its URL", fmt.Errorf("its chain id is %d", id)
	case n.ChainID != 0 && id != n.ChainID:
		return "the node is not used: correct its URL, or the id in its chain's table", fmt.Errorf("it serves chain %d, not chain %d", id, n.ChainID)
	}
	err = c.store.Write(ctx, func(tx *schema.Tx) error {
		tx.RememberEndpoint(n.URL, id)
		return nil
	})
	expected := n.chainID.Load()
	if err == nil && id != expected {
		err = c.join(ctx, n, id)
	}
	if err != nil {
		return "cannot record the node's chain, and will keep trying", err
	}
	if expected != 0 && id != expected {
		c.log.Warn("the node serves another chain than it last did, and now counts for the new one only", "node", n.probe.Name(), "chain", id, "was", expected)
	}
	c.chain(id).reached.Store(true)
	return "", nil
}

// checkGroups reports what the settings could not be checked for before every node's chain was known.
func (c *chains) checkGroups() {
	nodes := map[uint64]int{}
	for _, n := range c.nodes {
		nodes[n.chainID.Load()]++
	}
	for id := range c.settings.Chains {
		if nodes[id] == 0 {
			c.log.Error("no node serves a chain that has a table in the file: add rpc to the table, or correct its id", "chain", id)
		}
	}
	for id, count := range nodes {
		if quorum := c.settings.Chain(id).Quorum; quorum > count {
			c.log.Error("the chain has fewer nodes than its quorum, so nothing can settle: add --rpc URLs or lower --quorum", "chain", id, "nodes", count, "quorum", quorum)
		}
	}
}
