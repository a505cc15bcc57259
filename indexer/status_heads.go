package indexer

import (
	"slices"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

// mostPendingHeads bounds the memory of a stuck index. Past it, lag errs on the high side.
const mostPendingHeads = 4096

// heads is what the nodes have shown, against which the index's lag is measured.
type heads struct {
	head seenHead
	// pending is the heads above the tip, lowest first.
	pending []seenHead
	// looked is whether this writer has seen a head.
	looked bool
	// lowSince is since when the head has been below the tip.
	lowSince time.Time
}

type seenHead struct {
	ref *chain.Ref
	at  time.Time
}

func headsOf(saved schema.Report) heads {
	h := heads{head: seenHead{saved.Head, saved.HeadSeenAt}}
	if !saved.LagSince.IsZero() && saved.Head != nil {
		h.pending = []seenHead{{saved.Head, saved.LagSince}}
	}
	return h
}

func (h *heads) note(head chain.Ref, tip *chain.Ref, now time.Time) {
	if h.head.ref == nil || *h.head.ref != head {
		h.head = seenHead{&head, now.UTC()}
	}
	if tip != nil && head.Number <= tip.Number {
		h.pending = nil
	}
	if n := len(h.pending); n == mostPendingHeads {
		h.pending[n-1].ref = &head
	} else if n == 0 || h.pending[n-1].ref.Number < head.Number {
		h.pending = append(h.pending, seenHead{&head, now.UTC()})
	}
	if tip == nil || head.Number >= tip.Number {
		h.lowSince = time.Time{}
	} else if h.lowSince.IsZero() {
		h.lowSince = now
	}
	h.looked = true
}

func (h *heads) pendingAbove(tip *chain.Ref) []seenHead {
	i := slices.IndexFunc(h.pending, func(head seenHead) bool { return tip == nil || head.ref.Number > tip.Number })
	if i < 0 {
		return nil
	}
	return h.pending[i:]
}

func (h *heads) reaches(tip *chain.Ref) bool {
	return h.looked && tip != nil && tip.Number >= h.head.ref.Number
}
