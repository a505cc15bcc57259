package schema

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
)

// TopicBackfill says that watches of the chain may have earlier blocks to read.
func TopicBackfill(chainID uint64) Topic { return TopicTasks(chainID, "backfill") }

func tokenColumn(target *deposit.Target) []byte {
	if target.WantsNative() {
		return []byte{}
	}
	return target.Token[:]
}

// AddWatches adds a watch for each target that has none, and returns the ids of those that it added.
// Of several terms for one target the first counts.
func (tx *Tx) AddWatches(ctx context.Context, terms []deposit.Terms) (added map[uuid.UUID]bool, err error) {
	type start struct {
		chainID, block uint64
		given          bool
	}
	cohortOf := map[start]uuid.UUID{}
	var ids, cohorts [][16]byte
	var chains []int64
	var froms []*uint64
	var addresses, tokens [][]byte
	var finalities []string
	for i := range terms {
		t := &terms[i]
		at := start{chainID: t.ChainID}
		if t.FromBlock != nil {
			at.block, at.given = *t.FromBlock, true
		}
		id := uuid.Must(uuid.NewV7())
		if _, ok := cohortOf[at]; !ok {
			cohortOf[at] = id
			tx.Hint(TopicTasks(t.ChainID, TaskDecide))
		}
		ids, cohorts, chains, froms = append(ids, id), append(cohorts, cohortOf[at]), append(chains, int64(t.ChainID)), append(froms, t.FromBlock)
		addresses, tokens, finalities = append(addresses, t.Address[:]), append(tokens, tokenColumn(&t.Target)), append(finalities, string(t.Finality))
	}
	// One order of targets keeps overlapping batches from deadlocking.
	found, err := queryAll(ctx, tx.Reader, scanID, `WITH added AS (
			INSERT INTO finalityd.watches SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::bigint[], $5::bytea[], $6::bytea[], $7::text[])
				AS new (id, cohort_id, chain_id, from_block, address, token, finality)
			ORDER BY address, chain_id, token, id ON CONFLICT (address, chain_id, token) DO NOTHING RETURNING *),
		cohorts AS (
			INSERT INTO finalityd.watch_cohorts (id, chain_id, goal, members, native_members)
			SELECT cohort_id, chain_id, from_block, count(*), count(*) FILTER (WHERE token = '') FROM added GROUP BY 1, 2, 3)
		SELECT id FROM added`, ids, cohorts, chains, froms, addresses, tokens, finalities)
	added = make(map[uuid.UUID]bool, len(found))
	for _, id := range found {
		added[id] = true
	}
	return added, err
}

// DeleteWatch returns ErrNotFound if there is no such watch.
func (tx *Tx) DeleteWatch(ctx context.Context, id uuid.UUID) error {
	cohort, err := queryOne(ctx, tx.Reader, scanID, `WITH gone AS (DELETE FROM finalityd.watches WHERE id = $1 RETURNING cohort_id, token)
		UPDATE finalityd.watch_cohorts SET members = members - 1, native_members = native_members - (token = '')::int
		FROM gone WHERE id = (SELECT cohort_id FROM gone) RETURNING id`, id)
	tx.queued.Queue(`DELETE FROM finalityd.watch_cohorts WHERE id = $1 AND members = 0`, cohort)
	return err
}

const watchColumns = `w.id, w.cohort_id, w.chain_id, w.from_block, w.address, w.token, w.finality`

func scanWatch(row pgx.CollectableRow, w *deposit.Watch, more ...any) error {
	var address, token []byte
	err := row.Scan(append([]any{(*[16]byte)(&w.ID), (*[16]byte)(&w.Cohort), &w.ChainID, &w.FromBlock, &address, &token, (*string)(&w.Finality)}, more...)...)
	copy(w.Address[:], address)
	copy(w.Token[:], token)
	return err
}

// WatchesOn returns the watches of any of the addresses, oldest first.
func (r Reader) WatchesOn(ctx context.Context, chainID uint64, addresses []chain.Address) ([]deposit.Watch, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	sql, args := watchesOnQuery(chainID, addresses)
	return queryAll(ctx, r, func(row pgx.CollectableRow) (w deposit.Watch, err error) {
		err = scanWatch(row, &w)
		return w, err
	}, sql, args)
}

func watchesOnQuery(chainID uint64, addresses []chain.Address) (string, pgx.NamedArgs) {
	plain := make([][]byte, len(addresses))
	for i := range addresses {
		plain[i] = addresses[i][:]
	}
	return `SELECT ` + watchColumns + ` FROM (SELECT * FROM finalityd.watches
		WHERE address = ANY((SELECT @addresses::bytea[])::bytea[]) AND chain_id + 0 = @chain OFFSET 0) AS w ORDER BY id`,
		pgx.NamedArgs{"chain": chainID, "addresses": plain}
}

// standings completes the watches that a query selects, and orders them by id.
func (r Reader) standings(ctx context.Context, watches string, args pgx.NamedArgs) ([]*deposit.Standing, error) {
	found, err := queryAll(ctx, r, func(row pgx.CollectableRow) (*deposit.Standing, error) {
		var s deposit.Standing
		c := &s.Coverage
		return &s, scanWatch(row, &s.Watch, &c.From, &c.Goal, &c.Blind, &c.Trouble)
	}, `SELECT `+watchColumns+`, covered_from, goal, blind_block, trouble FROM (`+watches+`) AS w,
		LATERAL (SELECT * FROM finalityd.watch_cohorts WHERE id = w.cohort_id OFFSET 0) AS cohort ORDER BY w.id`, args)
	firstOn := map[uint64]*deposit.Standing{}
	for _, s := range found {
		if first := firstOn[s.ChainID]; first != nil {
			s.Policy, s.Tip, s.Sight, s.Untraced = first.Policy, first.Tip, first.Sight, first.Untraced
			continue
		}
		firstOn[s.ChainID] = s
		_, err := queryOne(ctx, r, scanInto(&s.Policy, &s.Tip, &s.Sight, &s.Untraced),
			`SELECT policy, indexed_number, `+selectSight+`, `+selectUntraced+` FROM finalityd.chains WHERE id = @chain`, pgx.NamedArgs{"chain": s.ChainID})
		if err != nil {
			return nil, err
		}
	}
	return found, err
}

// WatchesOf returns the watch of each target that has one.
func (r Reader) WatchesOf(ctx context.Context, terms []deposit.Terms) (map[deposit.Target]*deposit.Standing, error) {
	var chains []int64
	var addresses, tokens [][]byte
	for i := range terms {
		t := &terms[i].Target
		chains, addresses, tokens = append(chains, int64(t.ChainID)), append(addresses, t.Address[:]), append(tokens, tokenColumn(t))
	}
	found, err := r.standings(ctx, `SELECT found.* FROM unnest(@chains::bigint[], @addresses::bytea[], @tokens::bytea[]) AS t (chain_id, address, token),
		LATERAL (SELECT * FROM finalityd.watches WHERE address = t.address AND chain_id + 0 = t.chain_id AND token = t.token OFFSET 0) AS found`,
		pgx.NamedArgs{"chains": chains, "addresses": addresses, "tokens": tokens})
	byTarget := make(map[deposit.Target]*deposit.Standing, len(found))
	for _, s := range found {
		byTarget[s.Target] = s
	}
	return byTarget, err
}

// Watch returns one watch, or ErrNotFound.
func (r Reader) Watch(ctx context.Context, id uuid.UUID) (*deposit.Standing, error) {
	found, err := r.standings(ctx, `SELECT * FROM finalityd.watches WHERE id = @id`, pgx.NamedArgs{"id": id})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
}

// WatchFilter selects watches. A nil field selects all.
type WatchFilter struct {
	ChainID *uint64
	Address *chain.Address
	After   uuid.UUID
}

// Watches returns up to limit watches, oldest first.
func (r Reader) Watches(ctx context.Context, filter WatchFilter, limit int) ([]*deposit.Standing, error) {
	sql, args := watchesQuery(filter, limit)
	return r.standings(ctx, sql, args)
}

// watchesQuery is worded so that only one index gives each order.
func watchesQuery(filter WatchFilter, limit int) (string, pgx.NamedArgs) {
	args := pgx.NamedArgs{"chain": filter.ChainID, "after": filter.After, "limit": limit}
	switch {
	case filter.Address != nil:
		args["address"] = filter.Address[:]
		return `SELECT * FROM (SELECT * FROM finalityd.watches WHERE address = @address OFFSET 0) AS own
			WHERE id > @after AND chain_id = coalesce(@chain, chain_id) ORDER BY id LIMIT @limit`, args
	case filter.ChainID != nil:
		return `SELECT * FROM finalityd.watches WHERE (chain_id, id) > (@chain::bigint, @after) AND chain_id <= @chain::bigint ORDER BY chain_id, id LIMIT @limit`, args
	}
	return `SELECT * FROM finalityd.watches WHERE id > @after ORDER BY id LIMIT @limit`, args
}
