package indexer

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
)

// gathering fills a docket with requests and brings their evidence up to the move.
type gathering struct {
	*Indexer
	*docket
	at    *position
	next  *move
	reach reach
	// moveShown is whether the move's transactions are among those that can be offered.
	moveShown bool
	passed    map[uuid.UUID]bool
	asked     map[chain.Question]bool
}

// gather goes round until nothing new turns up: evidence can give a request new keys, and those can
// lead to more requests and more evidence.
func (g *gathering) gather(ctx context.Context) error {
	var wanted []want
	for first := true; ; first = false {
		err := g.Store.Read(ctx, func(r schema.Reader) (err error) {
			if first {
				if err := g.takeUpDue(ctx, r); err != nil {
					return err
				}
			}
			wanted, err = g.match(ctx, r)
			return err
		})
		if err != nil {
			return err
		}
		if len(wanted) == 0 && !slices.ContainsFunc(g.entries, (*entry).hasQuestions) {
			return nil
		}
		if g.reach == offline {
			return chain.ErrNeedsNode
		}
		g.calledNodes = true
		if len(wanted) > 0 {
			if err := g.fetch(ctx, wanted); err != nil {
				return err
			}
		} else if !g.ask(ctx) {
			return nil
		}
	}
}

// takeUpDue puts on the docket what the API has changed, what has waited for this moment, and what the move touches.
func (g *gathering) takeUpDue(ctx context.Context, r schema.Reader) error {
	moment := schema.Moment{Context: g.context, TipTime: g.next.tipTime, UndoFrom: g.next.undoFrom}
	g.next.eachKey(func(key chain.Key, _ *chain.Header, _ *chain.Tx) {
		if g.sieve.passes(key) {
			moment.Keys = append(moment.Keys, key)
		}
	})
	agenda, err := r.Agenda(ctx, g.ChainID, moment, docketLimit)
	if err != nil {
		return err
	}
	g.more = agenda.More
	ids := slices.Concat(agenda.Woken, agenda.Undone, g.noteClaims(agenda.Claims))
	for _, task := range agenda.Tasks {
		ids = append(ids, task.RequestID)
	}
	if err := g.takeUp(ctx, r, ids); err != nil {
		return err
	}
	for _, task := range agenda.Tasks {
		g.byID[task.RequestID].rounds = task.Rounds
	}
	for _, claim := range agenda.Claims {
		e := g.byID[claim.RequestID]
		e.held = append(e.held, claim.Key)
	}
	return nil
}

// noteClaims remembers who waits for which key, and returns them.
func (g *gathering) noteClaims(claims []schema.Claim) []uuid.UUID {
	ids := make([]uuid.UUID, len(claims))
	for i, claim := range claims {
		g.claimants[claim.Key], ids[i] = append(g.claimants[claim.Key], claim.RequestID), claim.RequestID
	}
	return ids
}

// takeUp loads the requests that are not on the docket yet.
func (g *gathering) takeUp(ctx context.Context, r schema.Reader, ids []uuid.UUID) error {
	ids = slices.DeleteFunc(ids, func(id uuid.UUID) bool { return g.byID[id] != nil })
	records, err := r.Records(ctx, ids)
	for _, record := range records {
		e := &entry{Record: record, matched: map[chain.Key]bool{}}
		if from, top := g.next.undoFrom, record.TopBlock(); from != nil && top != nil && *top >= *from {
			e.undone, e.held = true, e.Keys()
			e.Undo(*from)
		}
		g.entries, g.byID[e.ID] = append(g.entries, e), e
	}
	if len(records) > 0 && !g.moveShown {
		g.moveShown = true
		g.next.eachKey(g.show)
	}
	return err
}

func (g *gathering) show(key chain.Key, block *chain.Header, tx *chain.Tx) {
	if !slices.ContainsFunc(g.shown[key], func(s sighting) bool { return s.tx.Hash == tx.Hash && s.block.Hash == block.Hash }) {
		g.shown[key] = append(g.shown[key], sighting{block, tx})
	}
}

// match offers each request the transactions at hand, takes up the requests that are tied to those on
// the docket, and returns the indexed transactions that have to be fetched.
func (g *gathering) match(ctx context.Context, r schema.Reader) ([]want, error) {
	var wanted []want
	for {
		fresh := g.offer()
		if len(fresh.keys) == 0 {
			return wanted, g.passDeadlines(ctx, r)
		}
		if err := g.takeUpRelated(ctx, r, fresh); err != nil {
			return nil, err
		}
		found, err := g.locate(ctx, r, fresh)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, found...)
	}
}

// freshKeys is what one round of offers has turned up.
type freshKeys struct {
	// waiting is who waits for each key; keys also holds the keys of new evidence.
	waiting map[chain.Key][]*entry
	keys    []chain.Key
	slots   []chain.Slot
}

// offer shows every request what its keys lead to, and shares its evidence with the others.
func (g *gathering) offer() freshKeys {
	fresh := freshKeys{waiting: map[chain.Key][]*entry{}}
	for _, e := range g.entries {
		for _, key := range e.Keys() {
			if !e.matched[key] {
				e.matched[key] = true
				fresh.waiting[key], fresh.keys = append(fresh.waiting[key], e), append(fresh.keys, key)
				g.tie(key, e)
				if slot, known := e.Slot(); known && key == slot.Key() && (e.Undecided || len(e.State.SharesSlot) > 0) {
					fresh.slots = append(fresh.slots, slot)
				}
			}
			for _, s := range g.shown[key][e.offered[key]:] {
				e.Observe(*s.block, s.tx)
			}
			if count := len(g.shown[key]); count > 0 {
				e.offered = withEntry(e.offered, key, count)
			}
		}
		for i := range e.Evidence.Sightings {
			if s := e.Evidence.Sightings[i]; !e.shared[s.Tx.Hash] {
				e.shared = withEntry(e.shared, s.Tx.Hash, true)
				for _, key := range settle.KeysOf(g.ChainID, &s.Tx) {
					g.show(key, &s.Block, &s.Tx)
					g.tie(key, e)
					fresh.keys = append(fresh.keys, key)
				}
			}
		}
	}
	return fresh
}

// withEntry spares most entries the maps that they would never fill.
func withEntry[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// tie puts everyone who has to do with a key in one group.
func (g *gathering) tie(key chain.Key, e *entry) {
	if first := g.groups[key]; first != nil {
		first.join(e)
	} else {
		g.groups[key] = e
	}
}

// takeUpRelated takes up whoever waits for the same keys, or has been registered for the same slots.
func (g *gathering) takeUpRelated(ctx context.Context, r schema.Reader, fresh freshKeys) error {
	var unread []chain.Key
	for _, key := range fresh.keys {
		if _, read := g.claimants[key]; !read {
			g.claimants[key], unread = nil, append(unread, key)
		}
	}
	claims, err := r.Claims(ctx, g.ChainID, unread)
	if err != nil {
		return err
	}
	ids, err := r.RequestsInSlots(ctx, g.ChainID, fresh.slots)
	if err != nil {
		return err
	}
	return g.takeUp(ctx, r, append(ids, g.noteClaims(claims)...))
}
