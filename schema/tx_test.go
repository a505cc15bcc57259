package schema

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/wire"
)

func TestAWriteThatOverlooksAFailureIsNotAcknowledged(t *testing.T) {
	err := openReplica(t, pgtest.URL(t)).Write(t.Context(), func(tx *Tx) error {
		_, _ = tx.conn.Exec(t.Context(), `SELECT 1 / 0`)
		return nil
	})
	require.ErrorIs(t, err, pgx.ErrTxCommitRollback)
}

func TestAReadIsOneSnapshotAndLeavesNoTransactionOpen(t *testing.T) {
	store, ctx := openReplica(t, pgtest.URL(t)), t.Context()
	require.NoError(t, store.Read(ctx, func(Reader) error { return nil }))
	require.NoError(t, store.Read(ctx, func(r Reader) error {
		for range 2 {
			_, err := r.Chain(ctx, 1)
			require.ErrorIs(t, err, ErrNotFound)
			require.NoError(t, store.Background().AddChain(ctx, 1, wire.Finalized))
		}
		return nil
	}))
	_, err := Get(ctx, store, func(r Reader) (*Chain, error) { return r.Chain(ctx, 2) })
	require.ErrorIs(t, err, ErrNotFound)
	require.EqualValues(t, 1, store.pool.Stat().NewConnsCount(), "one that is left in a transaction would be replaced")
}

func TestManyEventsAreCommittedInOrderOrNotAtAll(t *testing.T) {
	store, ctx := openReplica(t, pgtest.URL(t)), t.Context()
	const count = 3*chunkRows + 1
	emit := func(at int, odd NewEvent) error {
		return store.Write(ctx, func(tx *Tx) error {
			for i := range count {
				tx.Emit(NewEvent{Subject: strconv.Itoa(i + 1)})
			}
			tx.events[at] = odd
			return nil
		})
	}
	for _, at := range []int{0, chunkRows, count - 2, count - 1} {
		require.ErrorContains(t, emit(at, NewEvent{Data: math.NaN()}), "NaN", "encoding event %d", at)
		require.ErrorContains(t, emit(at, NewEvent{ChainID: math.MaxUint64}), "int64", "binding event %d", at)
		require.ErrorContains(t, emit(at, NewEvent{Subject: "\x00"}), "invalid byte", "storing event %d", at)
	}
	require.NoError(t, emit(0, NewEvent{Subject: "1"}))
	var all, inPlace int
	require.NoError(t, store.pool.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE subject = position::text) FROM finalityd.events`).Scan(&all, &inPlace))
	require.Equal(t, [2]int{count, count}, [2]int{all, inPlace})
}

func TestMoreHintsThanOneNoticeHoldsAreCommitted(t *testing.T) {
	require.NoError(t, openReplica(t, pgtest.URL(t)).Write(t.Context(), func(tx *Tx) error {
		for i := range uint64(200) {
			tx.Hint(TopicTasks(math.MaxInt64-i, TaskSend(strings.Repeat("r", 64))))
		}
		return nil
	}))
}

func TestTheServerEndsAWaitBeforeTheLineSeemsDead(t *testing.T) {
	store := openReplica(t, pgtest.URL(t))
	check := func(r Reader, setting string) error {
		limit, err := queryOne(t.Context(), r, pgx.RowTo[time.Duration], `SELECT current_setting($1)::interval`, setting)
		require.Positive(t, limit, setting)
		require.Less(t, limit, usualSilence, setting)
		return err
	}
	require.NoError(t, store.Read(t.Context(), func(r Reader) error { return check(r, "statement_timeout") }))
	require.NoError(t, store.Write(t.Context(), func(tx *Tx) error { return check(tx.Reader, "lock_timeout") }))
}

func TestTheServersTimeLimitsAreFaults(t *testing.T) {
	for code, fault := range map[string]bool{"25P03": true, "25P04": true, "55P03": true, "57014": true, "25P02": false, "23505": false} {
		require.Equal(t, fault, IsFault(&pgconn.PgError{Code: code}), code)
	}
}
