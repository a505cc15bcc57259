package worker

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/schema"
)

func TestAHintEndsOnlyTheIdlePartOfARest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		hints := make(chan struct{}, 1)
		hints <- struct{}{}
		var starts []float64
		began := time.Now()
		Loop{Hints: hints}.Run(ctx, func() (Rest, error) {
			starts = append(starts, time.Since(began).Seconds())
			return Rest{Firm: time.Second, Idle: time.Minute}, nil
		})
		require.Equal(t, []float64{0, 1, 62}, starts)
		require.Equal(t, 100*time.Second, time.Since(began))
	})
}

func TestEachRunOfFailuresIsLoggedOnceAndALostLeaseEndsTheLoop(t *testing.T) {
	var log strings.Builder
	away := errors.New("away")
	results := []error{away, away, nil, away, nil, errors.Join(away, schema.ErrLeaseLost)}
	Loop{Log: slog.New(slog.NewTextHandler(&log, nil)), Trouble: "stuck"}.Run(t.Context(), func() (rest Rest, err error) {
		err, results = results[0], results[1:]
		return rest, err
	})
	require.Empty(t, results)
	require.Equal(t, 2, strings.Count(log.String(), "msg=stuck error=away"))
}
