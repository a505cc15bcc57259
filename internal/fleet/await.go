package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
)

// Patience is how long anything may take. It outlasts the longest pause between two broadcasts.
const Patience = 2 * time.Minute

// Await looks until done says so or fails.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !delay.Sleep(ctx, 50*time.Millisecond) {
			return fmt.Errorf("gave up waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
