package indexer

import "sync"

// meanwhile starts work, and returns the function that waits for its result. A step is mostly waiting for
// round trips, so those that do not depend on each other overlap.
func meanwhile[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
}
