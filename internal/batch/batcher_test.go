package batch

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsGatherBehindARunningBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		release := make(chan struct{})
		batcher := Batcher[int, int]{Workers: 1, Size: 8, Timeout: time.Minute, Run: func(_ context.Context, questions []int) ([]int, error) {
			<-release
			if sizes = append(sizes, len(questions)); questions[0] < 0 {
				panic("negative")
			}
			return questions, nil
		}}
		var callers sync.WaitGroup
		for question := range 11 {
			callers.Go(func() {
				answer, err := batcher.Ask(t.Context(), question)
				assert.NoError(t, err)
				assert.Equal(t, question, answer)
			})
			synctest.Wait()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := batcher.Ask(impatient, 99)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		close(release)
		callers.Wait()
		require.Equal(t, []int{1, 8, 2}, sizes)

		_, err = batcher.Ask(t.Context(), -1)
		require.ErrorContains(t, err, "negative")
	})
}

func TestABatchStopsGrowingAtItsWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [][]int
		release := make(chan struct{})
		batcher := Batcher[int, int]{Workers: 1, Size: 10, Timeout: time.Minute, Weigh: func(question int) int { return question }}
		batcher.Run = func(_ context.Context, questions []int) ([]int, error) {
			<-release
			batches = append(batches, questions)
			return questions, nil
		}
		var callers sync.WaitGroup
		for _, question := range []int{1, 50, 4, 5, 6, 7} {
			callers.Go(func() {
				_, err := batcher.Ask(t.Context(), question)
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		close(release)
		callers.Wait()
		require.Equal(t, [][]int{{1}, {50}, {4, 5, 6}, {7}}, batches)
	})
}
