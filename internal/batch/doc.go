// Package batch lets concurrent callers share one read or one commit.
//
// Invariants:
//
//   - It never waits to fill a batch. A lone call runs at once; calls gather only while all workers are busy.
//   - A batch starts after each of its calls was made, so no caller gets an answer older than its call.
//   - A caller who hangs up fails no other, and is left out of a batch that has not started.
package batch
