package deposit

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// Target is what is watched. It has one watch at most.
type Target struct {
	ChainID uint64
	Address chain.Address
	// Token is zero for every asset.
	Token chain.Address
}

// WantsNative reports whether the native coin is watched.
func (t Target) WantsNative() bool { return t.Token == chain.Address{} }

// Terms is what a watch was asked to do. They never change.
type Terms struct {
	Target
	// Finality is empty for the chain's policy.
	Finality  wire.Finality
	FromBlock *uint64
}

// Watch is a stored watch.
type Watch struct {
	Terms
	ID uuid.UUID
	// Cohort names its Coverage.
	Cohort uuid.UUID
}

// Coverage is how far back a cohort is complete: the watches that were added together, from one block.
type Coverage struct {
	ID uuid.UUID
	// From is nil until the writer has taken the cohort up. Backfill lowers it to Goal.
	From, Goal *uint64
	// Native is whether one of the watches wants the native coin.
	Native bool
	// Blind is the highest backfilled block in which coin sent by contracts may have been missed.
	Blind   *uint64
	Trouble string
}

// Standing is a watch with all that is known about it.
type Standing struct {
	Watch
	Coverage Coverage
	Sight    Sight
	// Untraced is the chain's highest block whose trace is awaited or was given up.
	Untraced *uint64
	// Policy and Tip are the chain's.
	Policy wire.Finality
	Tip    *uint64
}

// Objection says why the watch cannot serve for other terms on its target, if it cannot.
func (s *Standing) Objection(asked Terms) string {
	start := cmp.Or(s.FromBlock, s.Coverage.Goal)
	switch {
	case cmp.Or(asked.Finality, s.Policy) != cmp.Or(s.Finality, s.Policy):
		return "with another finality"
	case asked.FromBlock != nil && (start == nil || *start > *asked.FromBlock),
		asked.FromBlock == nil && s.FromBlock != nil && *s.FromBlock > after(s.Tip):
		return "from a later block"
	}
	return ""
}

// View is the watch as users see it.
func (s *Standing) View() wire.Watch {
	view := wire.Watch{
		ID: s.ID.String(), ChainID: s.ChainID, Address: chain.LowerHex(s.Address), Token: tokenView(s.Token),
		Finality: cmp.Or(s.Finality, s.Policy), FromBlock: s.FromBlock, CoveredFrom: s.Coverage.From,
		InternalNative: cmp.Or(s.Sight.Source, wire.NativeUnknown), CreatedAt: time.Unix(s.ID.Time().UnixTime()).UTC().Truncate(time.Millisecond),
	}
	if !s.WantsNative() {
		view.InternalNative = wire.NativeUnseen
	}
	if s.Coverage.From == nil {
		return view
	}
	from := *s.Coverage.From
	if from > *s.Coverage.Goal {
		view.Backfill = &wire.Backfill{RemainingBlocks: from - *s.Coverage.Goal, Error: s.Coverage.Trouble}
	}
	if view.InternalNative == wire.NativeByLogs || view.InternalNative == wire.NativeByTraces {
		complete := max(from, after(s.Sight.Blind), after(s.Coverage.Blind), after(s.Untraced))
		view.InternalNativeFrom, view.SeesInternalNative = &complete, complete == from
	}
	return view
}

func after(height *uint64) uint64 {
	if height == nil {
		return 0
	}
	return *height + 1
}

func tokenView(token chain.Address) *string {
	if token == (chain.Address{}) {
		return nil
	}
	return new(chain.LowerHex(token))
}
