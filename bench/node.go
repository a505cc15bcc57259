package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/internal/mocknode"
)

// finalityLag is how far the safe and finalized tags trail the head: two epochs.
const finalityLag = 64

type ref struct {
	number uint64
	hash   common.Hash
}

func refOf(b *mainnet.Block) ref { return ref{b.Number, b.Hash} }

// node steers a mock node in another process. Blocks reach it through files that it maps, so a chain
// may be larger than memory.
type node struct {
	urls    URLs
	control *rpc.Client
	store   *blockStore
	adding  []*rpc.Call
	parents map[common.Hash]common.Hash
	bytes   int
	// announcedAt is when the last head was announced, by the wall clock.
	announcedAt time.Time
}

func (r *rig) startNode(chainID uint64) (*node, error) {
	store, err := openBlockStore(r.Cache)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(r.self, "node", fmt.Sprint(chainID))
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if _, err := r.spawn("the node", cmd); err != nil {
		return nil, err
	}
	n := &node{control: rpc.NewClient(pipes{replies, requests}), store: store, parents: map[common.Hash]common.Hash{}}
	return n, n.control.Call("Control.URLs", true, &n.urls)
}

// add returns while the node is still reading the block.
func (n *node) add(block *mainnet.Block) error {
	path, size, err := n.store.put(block)
	if err != nil {
		return err
	}
	n.bytes += size
	n.parents[block.Hash] = block.Parent
	n.adding = append(n.adding, n.control.Go("Control.Add", path, nil, make(chan *rpc.Call, 1)))
	return n.awaitAdded(runtime.NumCPU())
}

// awaitAdded returns once the node has only so many blocks left to read.
func (n *node) awaitAdded(left int) (err error) {
	for ; len(n.adding) > left; n.adding = n.adding[1:] {
		err = errors.Join(err, (<-n.adding[0].Done).Error)
	}
	return err
}

// flush keeps the reading and writing of blocks out of a measurement.
func (n *node) flush() error { return errors.Join(n.awaitAdded(0), n.store.sync()) }

func (n *node) addPending(payments []mainnet.Payment) error {
	pool := map[common.Hash][]byte{}
	for i := range payments {
		pool[payments[i].Hash] = payments[i].PendingJSON()
	}
	return n.control.Call("Control.AddPending", pool, nil)
}

func (n *node) announce(head ref) error { return n.announceAbove(head, finalityLag) }

// announceAbove moves the head, and puts the tags lag blocks below it.
func (n *node) announceAbove(head ref, lag uint64) error {
	if err := n.awaitAdded(0); err != nil {
		return err
	}
	final := head.hash
	for range min(lag, head.number) {
		final = n.parents[final]
	}
	return n.control.Call("Control.Move", Move{Head: head.hash, Final: final}, &n.announcedAt)
}

func (n *node) setLatency(roundTrip time.Duration) error {
	return n.control.Call("Control.SetLatency", roundTrip, nil)
}

func (n *node) calls() (counts calls, err error) {
	err = n.control.Call("Control.Calls", true, &counts)
	return counts, err
}

// callsDuring runs work and returns the calls that the node got meanwhile.
func (n *node) callsDuring(work func() error) (calls, error) {
	before, err := n.calls()
	if err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	after, err := n.calls()
	for method := range after {
		after[method] -= before[method]
	}
	return after, err
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// nodeProcess is the other side: a mock node that takes orders on standard input.
type nodeProcess struct {
	ChainID uint64 `arg:""`
}

func (p *nodeProcess) serve(ctx context.Context) error {
	mock := mocknode.Start(p.ChainID)
	defer mock.Close()
	if err := rpc.Register(&Control{mock}); err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	go func() {
		rpc.ServeConn(pipes{os.Stdin, os.Stdout})
		hangUp()
	}()
	<-ctx.Done()
	return nil
}

// Control has the orders. net/rpc needs it and its arguments exported.
type Control struct {
	mock *mocknode.Node
}

// URLs is where the node listens.
type URLs struct{ HTTP, WS string }

// Move is a new head and its tags.
type Move struct{ Head, Final common.Hash }

func (c *Control) URLs(_ bool, urls *URLs) error { //nolint:unparam // net/rpc sets the signature
	*urls = URLs{c.mock.HTTPURL(), c.mock.WSURL()}
	return nil
}

func (c *Control) Add(path string, _ *bool) error {
	full, receipts, err := mapBlock(path)
	if err == nil {
		_, err = c.mock.Add(full, receipts)
	}
	return err
}

func (c *Control) AddPending(pool map[common.Hash][]byte, _ *bool) error { //nolint:unparam // net/rpc sets the signature
	for hash, json := range pool {
		c.mock.AddPending(hash, json)
	}
	return nil
}

func (c *Control) Move(m Move, announcedAt *time.Time) error {
	// The tags go first, to be in place when the announcement brings a client to look.
	c.mock.SetTag("safe", m.Final)
	c.mock.SetTag("finalized", m.Final)
	err := c.mock.SetHead(m.Head)
	*announcedAt = c.mock.AnnouncedAt()
	return err
}

func (c *Control) SetLatency(roundTrip time.Duration, _ *bool) error { //nolint:unparam // net/rpc sets the signature
	c.mock.SetLatency(roundTrip)
	return nil
}

func (c *Control) Calls(_ bool, calls *map[string]int) error { //nolint:unparam // net/rpc sets the signature
	*calls = c.mock.Calls()
	return nil
}
