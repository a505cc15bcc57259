// Package indexer is the one writer of a chain.
//
// A step reads where the index stands, asks the nodes for the next move, gathers the requests that
// the move or the API has touched, decides them, and commits. Every step starts from the database,
// so a restart, a takeover and a lost reply to COMMIT are no special cases. At the head, a block's rows
// are stored while its verdicts are prepared: see rush.
//
// Invariants:
//
//   - Undo, apply, verdicts, events and marks commit together, under the lease, and only if the chain
//     and each request are still as they were read. No node is called inside a transaction.
//   - A block is applied only on top of its parent. A mark moves only to a block that the index holds,
//     by hash, and only a rewind lowers the finalized mark.
//   - A lower head on our own chain is a lagging node. A rival branch that is no longer than ours is
//     followed only once no endpoint vouches for our tip.
//   - A request's key is stored in the commit that has matched it against the whole index, and every
//     later block is matched against the stored keys. So nothing is missed, and nothing scans requests.
//     The sieve, the only state that outlasts a step and bears on verdicts, never lacks a stored key.
//   - Requests that could bear on each other's verdict are decided together or not at all, and never
//     on a part of the evidence.
//
// A failure is retried, a change under the step's feet is planned again, and a contradicted final
// block halts the chain.
package indexer
