// Package barrier lets callers wait in memory until the index has got somewhere.
//
// Facts.Judge says whether a condition holds in one snapshot, and if not, what it lacks. A Room holds
// the waiters and wakes those whom a change concerns. Inquiries lets them share, within a budget,
// what they ask of a node.
//
// Invariants:
//
//   - A wake-up is only a hint to read again. Spare ones are harmless.
//   - A waiter joins the room before it reads, so no change falls between its read and its sleep.
//   - A node is believed only about blocks below the index.
package barrier
