package clone

import "fmt"

// Recipe is the SQL that copies one kind of thing. $1 is the original's id.
type Recipe struct {
	// TakenUp is a query that says whether the daemon is done with the original, which must be so first.
	TakenUp string
	// Statements make $2 copies. They may run in any order, or at once.
	Statements []string
}

// ID is the id of the nth copy, counted from 1. Any other copy's id serves as the original's.
func ID(original string, n int) string { return fmt.Sprintf("%s%012x", original[:24], n) }

const requestCopies = `WITH copies AS NOT MATERIALIZED (
	SELECT r.*, n, (left(id::text, 24) || lpad(to_hex(n), 12, '0'))::uuid AS new_id, operation_id || lpad(n::text, 9, '0') AS new_operation,
		hash, overlay(hash PLACING int8send(n) FROM 25) AS new_hash, overlay(sender PLACING int8send(n) FROM 13) AS new_sender
	FROM finalityd.requests r JOIN finalityd.request_hashes h ON h.request_id = r.id, generate_series(1, $2::bigint) n WHERE id = $1) `

func renamed(document string) string {
	return `replace(replace(replace(` + document + `::text, encode(hash, 'hex'), encode(new_hash, 'hex')),
		encode(sender, 'hex'), encode(new_sender, 'hex')), operation_id, new_operation)::json`
}

// Request copies a request that has one hash, a sender and an operation. Each copy has its own, and no block names it.
var Request = Recipe{
	TakenUp: `SELECT EXISTS (SELECT FROM finalityd.tasks WHERE request_id = $1 AND kind = 'lookup' AND rounds > 0)`,
	Statements: []string{
		requestCopies + `INSERT INTO finalityd.requests (id, chain_id, revision, terms, evidence, state, status, may_still_land, operation_id, sender, nonce,
			evidence_block, wake_indexed, wake_safe, wake_finalized, wake_block_time, waiting_since)
		SELECT new_id, chain_id, revision, ` + renamed("terms") + `, evidence, state, status, may_still_land, new_operation, new_sender, nonce,
			evidence_block, wake_indexed, wake_safe, wake_finalized, wake_block_time, waiting_since FROM copies`,
		// Keys are what each block is matched against. They are digests, so the copies' are spread at random.
		requestCopies + `INSERT INTO finalityd.request_keys SELECT uuid_hash_extended(new_id, k.key), k.chain_id, new_id
		FROM copies, finalityd.request_keys k WHERE k.request_id = $1 ORDER BY 1`,
		// Equal times would share one entry of the index, and make it smaller than a real one.
		requestCopies + `INSERT INTO finalityd.tasks SELECT new_id, kind, t.chain_id, rounds, due_at + n * interval '1 microsecond'
		FROM copies, finalityd.tasks t WHERE t.request_id = $1`,
		requestCopies + `INSERT INTO finalityd.request_hashes SELECT chain_id, new_hash, new_id FROM copies`,
		requestCopies + `INSERT INTO finalityd.operations SELECT new_operation, new_id FROM copies`,
		requestCopies + `INSERT INTO finalityd.request_history (request_id, entry) SELECT new_id, entry FROM copies, finalityd.request_history h WHERE h.request_id = $1`,
		`UPDATE finalityd.request_counts SET count = count + $2 WHERE (chain_id, status) = (SELECT chain_id, status FROM finalityd.requests WHERE id = $1)`,
	},
}

// The copies come in cohorts of 1,000, as full batches do.
const watchCopies = `WITH copies AS (
	SELECT w.*, (left(id::text, 24) || lpad(to_hex(n), 12, '0'))::uuid AS new_id, (left(cohort_id::text, 24) || lpad(to_hex(n / 1000), 12, '0'))::uuid AS new_cohort
	FROM finalityd.watches w, generate_series(1, $2::bigint) n WHERE id = $1) `

// Watch copies a watch of every asset. Each copy has its own address, which no block names.
var Watch = Recipe{
	TakenUp: `SELECT covered_from IS NOT NULL FROM finalityd.watches w JOIN finalityd.watch_cohorts c ON c.id = cohort_id WHERE w.id = $1`,
	Statements: []string{
		watchCopies + `INSERT INTO finalityd.watches (id, cohort_id, chain_id, from_block, address, token, finality)
		SELECT new_id, new_cohort, chain_id, from_block, substr(sha256(uuid_send(new_id)), 1, 20), token, finality FROM copies`,
		watchCopies + `INSERT INTO finalityd.watch_cohorts (id, chain_id, members, native_members, covered_from, goal, blind_block)
		SELECT new_cohort, c.chain_id, count(*), count(*), covered_from, goal, blind_block
		FROM copies JOIN finalityd.watch_cohorts c ON c.id = cohort_id GROUP BY new_cohort, c.id`,
	},
}
