// Package worker repeats a job that runs under a lease: a round of work, a rest, and again.
//
// Invariants:
//
//   - A hint only shortens a rest. A job finds its work by reading the database.
//   - A run of failed rounds is logged once.
//   - No round starts after one has lost the lease.
package worker
