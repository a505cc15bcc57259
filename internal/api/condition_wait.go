package api

import (
	"context"
	"slices"
	"time"

	"github.com/finalityd/finalityd/barrier"
)

// satisfy returns the finding of the first snapshot in which the condition holds.
func (s *Server) satisfy(ctx context.Context, c *Condition, read *indexRead) (*finding, error) {
	if err := s.checkChain(c.chainID()); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	w := &conditionWait{server: s, probe: probe{Condition: c, read: read}}
	if !c.isSet() {
		return w.look(ctx)
	}
	x := exchangeOf(ctx)
	defer s.metrics.observeWait(c.chainID(), x.started)
	wait := min(defaultBarrierWait, s.config.MaxWait)
	if x.prefer.hasWait {
		wait = x.prefer.wait
	}
	if wait > 0 {
		if f, err := w.until(ctx, x.started.Add(wait)); f != nil || err != nil {
			return f, err
		}
	}
	return w.atDeadline(ctx)
}

// conditionWait is one caller at the barrier.
type conditionWait struct {
	server *Server
	probe  probe
	looked bool
	asked  []inquiry
}

// look tries the probe once. A read's first try runs alone, so that it holds up nobody; later ones
// come in crowds, and are batched.
func (w *conditionWait) look(ctx context.Context) (f *finding, err error) {
	switch {
	case w.probe.read == nil:
		f, err = w.server.barriers.Ask(ctx, w.probe)
	case w.looked:
		f, err = w.server.reads.Ask(ctx, w.probe)
	default:
		var findings []*finding
		if findings, err = w.server.probeAll(ctx, []probe{w.probe}); err == nil {
			f = findings[0]
		}
	}
	w.looked = true
	if err == nil && f.refusal != nil {
		return nil, f.refusal
	}
	return f, err
}

// newInquiry returns what a node could add, unless it has been asked already.
func (w *conditionWait) newInquiry(f *finding) (inquiry, bool) {
	q, ok := inquiryFor(w.probe.Condition, f)
	if !ok || slices.Contains(w.asked, q) {
		return q, false
	}
	w.asked = append(w.asked, q)
	return q, true
}

// forget drops what nodes have said, since the chain may have changed.
func (w *conditionWait) forget() { w.probe.testimony, w.asked = testimony{}, nil }

// until returns neither a finding nor an error if the deadline comes first.
func (w *conditionWait) until(ctx context.Context, deadline time.Time) (*finding, error) {
	waiter := w.server.room.Join(w.probe.topics()...)
	defer waiter.Leave()
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		waiter.Reset()
		f, err := w.look(ctx)
		if err != nil || f.WaitingFor == "" {
			return f, err
		}
		waiter.Expect(f.Need)
		select {
		case w.probe.testimony = <-w.inquireEarly(ctx, f):
		case <-waiter.Woken():
			w.forget()
		case <-timer.C:
			return nil, nil
		case <-w.server.stopping:
			return nil, errStopping
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// inquireEarly delivers new testimony if a node has any. The waiter sleeps meanwhile, so a slow node delays nothing.
func (w *conditionWait) inquireEarly(ctx context.Context, f *finding) <-chan testimony {
	q, ok := w.newInquiry(f)
	if !ok {
		return nil
	}
	heard, known, chainID := make(chan testimony, 1), w.probe.testimony, w.probe.chainID()
	go func() {
		if answer, err := w.server.ask(ctx, &w.server.earlyInquiries, chainID, q); err == nil && answer.block != nil {
			heard <- known.with(q, answer, nil)
		}
	}()
	return heard
}

// atDeadline makes the last try, with a node's help, and explains its failure.
func (w *conditionWait) atDeadline(ctx context.Context) (*finding, error) {
	w.forget()
	for {
		f, err := w.look(ctx)
		if err != nil || f.WaitingFor == "" {
			return f, err
		}
		q, ok := w.newInquiry(f)
		if !ok {
			return nil, w.explain(ctx, f)
		}
		answer, err := w.server.ask(ctx, &w.server.lateInquiries, w.probe.chainID(), q)
		w.probe.testimony = w.probe.with(q, answer, err)
	}
}

func (w *conditionWait) explain(ctx context.Context, f *finding) error {
	if f.WaitingFor != barrier.Transaction {
		return w.server.barrierTimeout(f)
	}
	told := w.probe.testimony
	if f.request != nil {
		_, answer, err := w.server.findMined(ctx, f.request)
		told = told.with(inquiry{isTx: true}, answer, err)
	}
	if told.minedIn == nil {
		return notIncluded(w.probe.Condition, f, !told.unheard)
	}
	f.height, f.WaitingFor = &told.minedIn.Number, barrier.Index
	return w.server.barrierTimeout(f)
}
