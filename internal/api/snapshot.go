package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/barrier"
	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// probe is one try at a condition and the read behind it.
type probe struct {
	*Condition
	// read is nil for the bare barrier.
	read *indexRead
	testimony
}

// indexRead is what to read once a condition holds.
type indexRead struct {
	// key is the same for reads that give the same result.
	key string
	// aboutBlocks reads cannot be had for a condition that lies below the index.
	aboutBlocks bool
	// transaction is fetched into the snapshot beforehand, together with those of other reads.
	transaction *chain.Hash
	run         func(context.Context, *snapshot) (any, error)
}

// finding is what a probe found.
type finding struct {
	chain   *schema.Chain
	request *settle.Request
	// height and hash are the block that the condition leads to, as far as it is known.
	height *uint64
	hash   *string
	cursor *chain.Ref
	barrier.Standing
	result
}

// result is how a read ended. A refusal also ends a wait.
type result struct {
	value   any
	refusal *wire.Problem
}

// snapshot is one chain at one moment, with all that a number of probes need to know of it.
type snapshot struct {
	schema.Reader
	chain        *schema.Chain
	transactions map[chain.Hash]wire.Transaction
	requests     map[uuid.UUID]*settle.Request
	cursors      map[string]*chain.Ref
	hashes       map[uint64]chain.Hash
	results      map[string]result
}

// probeAll tries any number of probes in one snapshot, with a few queries for each chain.
func (s *Server) probeAll(ctx context.Context, probes []probe) ([]*finding, error) {
	byChain := map[uint64][]probe{}
	for _, p := range probes {
		byChain[p.chainID()] = append(byChain[p.chainID()], p)
	}
	return schema.Get(ctx, s.routine, func(r schema.Reader) (findings []*finding, err error) {
		snapshots := map[uint64]*snapshot{}
		for chainID, probes := range byChain {
			if snapshots[chainID], err = takeSnapshot(ctx, r, chainID, probes); err != nil && !errors.Is(err, schema.ErrNotFound) {
				return nil, err
			}
		}
		findings = make([]*finding, len(probes))
		for i, p := range probes {
			if snap := snapshots[p.chainID()]; snap == nil {
				findings[i] = &finding{result: result{refusal: unavailable("the chain is still being set up")}}
			} else if findings[i], err = snap.try(ctx, p); err != nil {
				return nil, err
			}
		}
		return findings, nil
	})
}

func takeSnapshot(ctx context.Context, r schema.Reader, chainID uint64, probes []probe) (*snapshot, error) {
	c, err := r.Chain(ctx, chainID)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{
		Reader: r, chain: c, requests: map[uuid.UUID]*settle.Request{}, cursors: map[string]*chain.Ref{},
		hashes: map[uint64]chain.Hash{}, results: map[string]result{},
	}
	var txHashes []chain.Hash
	var ids []uuid.UUID
	names, heights := map[string]bool{}, map[uint64]bool{}
	for _, p := range probes {
		txHashes, ids = appendIfGiven(txHashes, p.AfterTx.value), appendIfGiven(ids, p.AfterRequest.value)
		if p.read != nil {
			txHashes = appendIfGiven(txHashes, p.read.transaction)
		}
		if p.Cursor.value != "" {
			names[p.Cursor.value] = true
		}
		if p.MinBlock.value != nil && c.Indexed != nil && *p.MinBlock.value <= c.Indexed.Number {
			heights[*p.MinBlock.value] = true
		}
	}

	if snap.transactions, err = r.Transactions(ctx, c, txHashes); err != nil {
		return nil, err
	}
	requests, err := r.RequestOutlines(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		snap.requests[request.ID] = request
	}
	cursors, err := r.Cursors(ctx, slices.Collect(maps.Keys(names)))
	if err != nil {
		return nil, err
	}
	for _, cursor := range cursors {
		if cursor.ChainID == chainID {
			snap.cursors[cursor.Name], heights[cursor.Number] = &cursor.Ref, true
		}
	}
	headers, err := r.HeadersAt(ctx, c, slices.Collect(maps.Keys(heights)))
	for _, header := range headers {
		snap.hashes[header.Number] = header.Hash
	}
	return snap, err
}

func appendIfGiven[T any](list []T, item *T) []T {
	if item == nil {
		return list
	}
	return append(list, *item)
}

// try judges a probe's condition and, if it holds, makes the read.
func (snap *snapshot) try(ctx context.Context, p probe) (*finding, error) {
	f := &finding{chain: snap.chain, cursor: snap.cursors[p.Cursor.value]}
	if p.isSet() {
		f.refusal = snap.judge(p, f)
	}
	if holds := f.refusal == nil && f.WaitingFor == ""; !holds || p.read == nil {
		return f, nil
	}
	var done bool
	if f.result, done = snap.results[p.read.key]; !done {
		value, err := p.read.run(ctx, snap)
		refusal, refused := errors.AsType[*wire.Problem](err)
		if err != nil && !refused {
			return nil, err
		}
		f.result = result{value, refusal}
		snap.results[p.read.key] = f.result
	}
	return f, nil
}

// judge fills in where the condition stands, and refuses one that waiting cannot help.
func (snap *snapshot) judge(p probe, f *finding) *wire.Problem {
	if snap.chain.HaltReason != "" {
		return chainHalted(snap.chain)
	}
	if problem := snap.locate(p, f); problem != nil {
		return problem
	}
	if p.read != nil && p.read.aboutBlocks && f.height != nil && snap.isBelow(*f.height) {
		return indexPruned(snap.chain, *f.height)
	}
	facts := barrier.Facts{
		Marks: snap.chain.Marks, Height: f.height, Pin: p.BlockHash.value, Level: cmp.Or(p.Level.value, barrier.Index),
		WantsCursor: p.Cursor.value != "", Cursor: f.cursor, InIndex: snap.hashes, AtNode: p.canonical,
	}
	if f.Standing = facts.Judge(); f.Rival != nil {
		return blockReorged(snap.chain, chain.Ref{Number: *f.height, Hash: *p.BlockHash.value}, f.Rival)
	}
	return nil
}

func (snap *snapshot) isBelow(height uint64) bool {
	return snap.chain.Indexed != nil && height < snap.chain.Oldest
}

// locate finds the block that a condition leads to.
func (snap *snapshot) locate(p probe, f *finding) *wire.Problem {
	switch {
	case p.MinBlock.value != nil:
		f.height = p.MinBlock.value
		if pin := p.BlockHash.value; pin != nil {
			f.hash = new(pin.Hex())
		} else if hash, ok := snap.hashes[*f.height]; ok {
			f.hash = new(hash.Hex())
		}
	case p.AfterTx.value != nil:
		if tx, ok := snap.transactions[*p.AfterTx.value]; ok {
			f.height, f.hash = &tx.BlockNumber, &tx.BlockHash
		} else if p.minedIn != nil && snap.isBelow(p.minedIn.Number) {
			f.height, f.hash = &p.minedIn.Number, new(p.minedIn.Hash.Hex())
		}
	default:
		switch f.request = snap.requests[*p.AfterRequest.value]; {
		case f.request == nil:
			return errNoRequest
		case f.request.ChainID != snap.chain.ID:
			return wire.Invalid("afterRequest", "is a request on another chain")
		case f.request.State.Inclusion != nil:
			f.height, f.hash = &f.request.State.Inclusion.BlockNumber, &f.request.State.Inclusion.BlockHash
		case f.request.Resolved():
			return endedWithoutWinner(f.request)
		}
	}
	return nil
}
