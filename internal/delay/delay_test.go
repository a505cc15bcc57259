package delay

import (
	"context"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBackoffDoublesUpToItsLongestWithinItsJitter(t *testing.T) {
	plain := Backoff{First: time.Second, Longest: 5 * time.Second}
	for earlier, seconds := range map[int]float64{-1: 1, 0: 1, 1: 2, 2: 4, 3: 5, 34: 5, 64: 5, math.MaxInt: 5} {
		require.Equal(t, seconds, plain.After(earlier).Seconds(), earlier)
	}
	spread := Backoff{First: time.Second, Longest: time.Minute, Less: 0.25, More: 0.5}
	require.Equal(t, 3*time.Second, spread.Jittered(2, 0))
	require.Equal(t, 6*time.Second, spread.Jittered(2, 1))
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for text, want := range map[string]time.Duration{
			"7": 7 * time.Second, "0.5": time.Second / 2, "99999999999999999999999": time.Hour, "-1": 0, "NaN": 0, "soon": 0, "": 0,
			in(2 * time.Minute): 2 * time.Minute, in(-time.Minute): 0, in(24 * time.Hour): time.Hour,
		} {
			require.Equal(t, want, RetryAfter(http.Header{"Retry-After": {text}}, time.Hour), text)
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.True(t, Sleep(ctx, time.Second))
		require.False(t, Sleep(ctx, time.Hour))
	})
}
