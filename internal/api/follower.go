package api

import (
	"context"
	"errors"
	"time"

	"github.com/finalityd/finalityd/barrier"
	"github.com/finalityd/finalityd/schema"
)

const (
	// followerPoll covers for hints that are lost.
	followerPoll = time.Second
	// Past these steps it is cheaper to wake everyone than to find out whom they concern.
	maxBlockStep = 128
	maxEventStep = 100_000
)

// follower is the one loop that watches the database on behalf of all waiters.
type follower struct {
	store *schema.Store
	room  *barrier.Room
	// last is the previous pass. What it lacks counts as changed.
	last progress
}

type progress struct {
	chains  map[uint64]*schema.Chain
	cursors map[barrier.Topic]time.Time
	feedEnd *int64
}

func (f *follower) run(ctx context.Context) {
	hints, cancel := f.store.Subscribe(schema.TopicProgress, schema.TopicEvents)
	defer cancel()
	poll := time.NewTicker(followerPoll)
	defer poll.Stop()
	for {
		f.pass(ctx)
		select {
		case <-ctx.Done():
			return
		case <-hints:
		case <-poll.C:
		}
	}
}

func (f *follower) pass(ctx context.Context) {
	last := f.last
	f.last = progress{}
	if !f.room.Has(barrier.OnChain, barrier.OnRequest, barrier.OnEvents) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	// A failure needs no report: the next pass wakes everyone, and their own reads meet the same fault.
	_ = f.store.Read(ctx, func(r schema.Reader) (err error) {
		// The first query fixes the snapshot. Whoever joins the room after it will read a later one.
		var now progress
		if now.chains, err = f.followChains(ctx, r, last.chains); err != nil {
			return err
		}
		if now.feedEnd, err = f.followEvents(ctx, r, last.feedEnd); err != nil {
			return err
		}
		now.cursors, err = f.followCursors(ctx, r, last.cursors)
		f.last = now
		return err
	})
}

func (f *follower) followChains(ctx context.Context, r schema.Reader, last map[uint64]*schema.Chain) (map[uint64]*schema.Chain, error) {
	chains, err := r.Chains(ctx)
	if err != nil {
		return nil, err
	}
	now := make(map[uint64]*schema.Chain, len(chains))
	for _, c := range chains {
		now[c.ID] = c
		if err := f.followChain(ctx, r, last[c.ID], c); err != nil {
			return nil, err
		}
	}
	return now, nil
}

func (f *follower) followChain(ctx context.Context, r schema.Reader, was, now *schema.Chain) error {
	everyone := barrier.Topic{Kind: barrier.OnChain, ChainID: now.ID}
	switch {
	case was == nil || was.HaltReason != now.HaltReason || was.Oldest != now.Oldest || (was.Indexed == nil) != (now.Indexed == nil):
		f.room.Wake(everyone)
		return nil
	case was.Indexed.Equal(now.Indexed):
		if !was.Safe.Equal(now.Safe) || !was.Finalized.Equal(now.Finalized) {
			f.room.Advance(now.ID, now.Marks)
		}
		return nil
	}
	f.room.Advance(now.ID, now.Marks)

	oldTip, err := r.HeaderAt(ctx, now.ID, was.Indexed.Number)
	if err != nil && !errors.Is(err, schema.ErrNotFound) {
		return err
	}
	if reorged := oldTip.Ref != *was.Indexed; reorged {
		f.room.Wake(everyone)
		return nil
	}
	if !f.room.Has(barrier.OnTransaction) {
		return nil
	}
	if now.Indexed.Number-was.Indexed.Number > maxBlockStep {
		f.room.Wake(everyone)
		return nil
	}
	keys, err := r.HashKeysAbove(ctx, now.ID, was.Indexed.Number)
	topics := make([]barrier.Topic, len(keys))
	for i, key := range keys {
		topics[i] = barrier.Topic{Kind: barrier.OnTransaction, ChainID: now.ID, Key: key}
	}
	f.room.Wake(topics...)
	return err
}

func (f *follower) followEvents(ctx context.Context, r schema.Reader, last *int64) (*int64, error) {
	if !f.room.Has(barrier.OnRequest, barrier.OnEvents) {
		return nil, nil
	}
	end, err := r.FeedEnd(ctx)
	if err != nil || last != nil && *last == end {
		return last, err
	}
	f.room.Wake(barrier.Topic{Kind: barrier.OnEvents})
	if last == nil || end < *last || end-*last > maxEventStep || !f.room.Has(barrier.OnRequest) {
		f.room.Wake(f.room.Topics(barrier.OnRequest)...)
		return &end, nil
	}
	subjects, err := r.SubjectsSince(ctx, *last)
	topics := make([]barrier.Topic, len(subjects))
	for i, subject := range subjects {
		topics[i] = barrier.Topic{Kind: barrier.OnRequest, Name: subject}
	}
	f.room.Wake(topics...)
	return &end, err
}

func (f *follower) followCursors(ctx context.Context, r schema.Reader, last map[barrier.Topic]time.Time) (map[barrier.Topic]time.Time, error) {
	var names []string
	for _, topic := range f.room.Topics(barrier.OnCursor) {
		names = append(names, topic.Name)
	}
	cursors, err := r.Cursors(ctx, names)
	now := map[barrier.Topic]time.Time{}
	for _, cursor := range cursors {
		topic := barrier.Topic{Kind: barrier.OnCursor, ChainID: cursor.ChainID, Name: cursor.Name}
		if now[topic] = cursor.UpdatedAt; !last[topic].Equal(cursor.UpdatedAt) {
			f.room.Wake(topic)
		}
	}
	return now, err
}
