package watch

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/watch/deposit"
	"github.com/finalityd/finalityd/schema"
)

// stride is a range of blocks, and the cohorts that need some of it.
type stride struct {
	from, to uint64
	// anchor is an indexed block at or above the range.
	anchor  chain.Ref
	cohorts []deposit.Coverage
	sight   deposit.Sight
	// indexed is whether the index holds all that the cohorts need. Then readings come with the plan, from its snapshot.
	indexed  bool
	readings []deposit.Reading
}

func (b *Backfiller) stride(ctx context.Context, lease schema.Lease) (moved bool, err error) {
	began := time.Now()
	s, err := schema.Get(ctx, b.Store, func(r schema.Reader) (*stride, error) { return b.plan(ctx, r) })
	if err != nil || s == nil {
		return false, err
	}
	if s.indexed {
		// No node sets the pace, so leave the database and the lease to the writer for half of the time.
		defer func() { delay.Sleep(ctx, time.Since(began)) }()
	} else if err := b.readFromNodes(ctx, s); err != nil {
		return false, err
	}
	found, err := b.search(ctx, s)
	if err != nil {
		return false, err
	}
	return true, b.commit(ctx, lease, s.anchor, func(tx *schema.Tx) ([]*deposit.Entry, error) {
		tx.CoverCohorts(s.cohorts, s.from, s.sight.Blind)
		tx.AddUntraced(b.ChainID, deposit.TracesOwed(s.readings))
		return found, nil
	})
}

// plan returns nil if there is nothing to do.
func (b *Backfiller) plan(ctx context.Context, r schema.Reader) (*stride, error) {
	cohorts, err := r.CohortsBehind(ctx, b.ChainID, cohortLimit)
	if err != nil || len(cohorts) == 0 {
		return nil, err
	}
	c, err := r.Chain(ctx, b.ChainID)
	if err != nil || !trusted(c) {
		return nil, err
	}
	// After a rewind the blocks above the tip are the writer's again.
	s := &stride{to: min(*cohorts[0].From-1, c.Indexed.Number)}
	goal := s.to
	for _, cohort := range cohorts {
		if *cohort.From > s.to {
			goal = min(goal, *cohort.Goal)
		}
	}
	s.from = max(goal, c.Oldest, s.to-min(s.to, widestStride-1))
	s.indexed = s.from <= s.to && !slices.ContainsFunc(cohorts, func(cohort deposit.Coverage) bool { return cohort.Native && *cohort.From > s.from })
	if !s.indexed {
		s.from = max(goal, s.to-min(s.to, b.width-1))
	}
	s.cohorts = slices.DeleteFunc(cohorts, func(cohort deposit.Coverage) bool { return *cohort.From <= s.from })

	if s.anchor, err = anchorFor(ctx, r, c, s.to); err != nil {
		return nil, err
	}
	if s.indexed {
		s.readings, err = r.TokenReadings(ctx, b.ChainID, s.from, s.to)
		return s, err
	}
	agenda, err := r.WatchAgenda(ctx, b.ChainID, nil, 0)
	s.sight = deposit.Sight{LogsFrom: agenda.Sight.LogsFrom, HadTraces: agenda.Sight.HadTraces}
	return s, err
}

func (b *Backfiller) readFromNodes(ctx context.Context, s *stride) error {
	blocks, err := b.fetch(ctx, s.from, s.to, s.anchor)
	if err != nil {
		return err
	}
	native := slices.ContainsFunc(s.cohorts, func(cohort deposit.Coverage) bool { return cohort.Native })
	s.readings, err = b.read(ctx, blocks, native, &s.sight)
	return err
}

// search returns the cohorts' transfers in the stride's blocks.
func (b *Backfiller) search(ctx context.Context, s *stride) ([]*deposit.Entry, error) {
	goals := map[uuid.UUID]*uint64{}
	for _, cohort := range s.cohorts {
		goals[cohort.ID] = cohort.Goal
	}
	watches, err := b.watchesOn(ctx, s.readings)
	return deposit.MatchEarlier(s.readings, watches, goals), err
}
