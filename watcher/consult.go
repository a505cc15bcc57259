package watcher

import (
	"cmp"
	"context"
	"slices"

	"github.com/sourcegraph/conc/iter"
)

// lineUp returns the endpoints in use, the best to ask first: the sound before those in trouble,
// then those whose head has reached the height, then by preference. It fails if they are too few.
func (w *Watcher) lineUp(reached uint64, need int) ([]*member, error) {
	var line []*member
	var reasons []error
	penalty := map[*member]int{}
	for _, m := range w.everyone() {
		s := m.snapshot()
		if err := s.excluded(); err != nil {
			reasons = append(reasons, m.blame(err))
			continue
		}
		line = append(line, m)
		switch {
		case s.down != nil:
			penalty[m] = 3
		case s.trouble() != nil:
			penalty[m] = 2
		case s.lacks(reached):
			penalty[m] = 1
		}
	}
	if len(line) < need {
		return nil, tooFew(len(line), need, "can be used", reasons)
	}
	slices.SortStableFunc(line, func(a, b *member) int { return cmp.Compare(penalty[a], penalty[b]) })
	return line, nil
}

// poll is one question for a chain's endpoints.
type poll[T any] struct {
	// reached is the height that an endpoint should have got to.
	reached uint64
	ask     func(*member) (T, error)
	// same says whether two answers agree. Without it one endpoint's word is enough.
	same func(a, b T) bool
}

func equal[T comparable](a, b T) bool { return a == b }

// consult returns the answer of the first endpoints to make a quorum.
func consult[T any](ctx context.Context, w *Watcher, p poll[T]) (T, error) {
	answers, err := agreeing(ctx, w, p)
	if err != nil {
		var none T
		return none, err
	}
	return answers[0], nil
}

// agreeing asks as few endpoints as it can, and returns the answers that make a quorum.
func agreeing[T any](ctx context.Context, w *Watcher, p poll[T]) ([]T, error) {
	need := 1
	if p.same != nil {
		need = w.config.Quorum
	}
	line, err := w.lineUp(p.reached, need)
	if err != nil {
		return nil, err
	}
	var votes ballot[T]
	var failed failures
	for len(line) > 0 {
		// Once a sound endpoint has said "not here", one that is down is not worth a timeout.
		if down := line[0].snapshot().down; down != nil && failed.missing+failed.pruned > 0 {
			failed.add(line[0], down)
			line = line[1:]
			continue
		}
		wave := line[:min(len(line), need-len(votes.leading))]
		line = line[len(wave):]
		for i, reply := range askEach(wave, func(m *member) (T, error) { return try(ctx, m, p.ask) }) {
			if reply.err != nil {
				failed.add(wave[i], reply.err)
			} else {
				votes.cast(wave[i], reply.value, p.same)
			}
		}
		if len(votes.leading) >= need {
			return votes.leading, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if len(votes.camps) == 0 {
		return nil, &failed
	}
	return nil, tooFew(len(votes.leading), need, "agree", append(votes.differences(), failed.each...))
}

type outcome[T any] struct {
	value T
	err   error
}

// askEach asks the endpoints at the same time.
func askEach[T any](members []*member, ask func(*member) (T, error)) []outcome[T] {
	one := func(m **member) (o outcome[T]) {
		o.value, o.err = ask(*m)
		return o
	}
	if len(members) == 1 {
		return []outcome[T]{one(&members[0])}
	}
	return iter.Mapper[*member, outcome[T]]{MaxGoroutines: len(members)}.Map(members, one)
}
