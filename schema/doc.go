// Package schema holds the migrations and all SQL.
//
// Invariants:
//
//   - Everything lives in the PostgreSQL schema "finalityd", and behind a pooler no session state is used, so
//     the database can be shared and PgBouncer can pool it by transaction.
//   - Locks are taken in one order: lease, idempotency keys, operations, hashes, requests (by id),
//     counts, event counter. The last two are taken by the last statements before the commit.
//   - Event positions follow commit order and have no gaps.
//   - Whoever changes a request holds its row lock and raises its revision. The chain's writer
//     stores a verdict only if the revision that it read still stands.
//   - A routine statement keeps its plan, which may have been made when its tables were empty. So it is
//     written to have one sensible plan, whatever their size.
//   - Hints only shorten waits. Every listener also polls.
//
// These idioms leave a statement one plan, and the tests of plans guard them:
//
//	x + 0, x || ''   makes a condition a filter, so that another column picks the index
//	OFFSET 0         keeps a subquery whole, so that it runs first, or once for each row
//	(SELECT $1)      hides a value from the planner
package schema
