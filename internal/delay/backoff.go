package delay

import (
	"math/rand/v2"
	"time"
)

// Backoff is a pause that doubles with each try. It is for a count of tries that is stored, and so
// outlives the process. A loop that can keep its own state uses cenkalti/backoff.
type Backoff struct {
	First, Longest time.Duration
	// Less and More are the shares by which jitter may shorten and lengthen a pause, the longest too.
	Less, More float64
}

// After is the pause that follows so many earlier ones.
func (b Backoff) After(earlier int) time.Duration { return b.Jittered(earlier, rand.Float64()) }

// Jittered is After for pauses that must keep their order, and so share one jitter, from 0 to 1.
func (b Backoff) Jittered(earlier int, jitter float64) time.Duration {
	pause := b.Longest
	if doublings := max(earlier, 0); b.First <= b.Longest>>doublings {
		pause = b.First << doublings
	}
	return time.Duration(float64(pause) * (1 - b.Less + jitter*(b.Less+b.More)))
}
