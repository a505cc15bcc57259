package schema

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

// Lease times are measured on the database's clock.
const (
	leaseTerm    = 6 * time.Second
	leaseRenewal = leaseTerm / 4
	// takeoverTimeout outlasts the locks of a frozen holder.
	takeoverTimeout = 12 * time.Second
)

// Classes of advisory lock, far from the small numbers that other programs pick.
const (
	migrationLockClass = 0x66696e30
	leaseLockClass     = 0x66696e31
	takeoverLockClass  = 0x66696e3a
)

// ErrLeaseLost means that another replica has taken over. Nothing was written.
var ErrLeaseLost = errors.New("another replica has taken over")

// Lease is the right to do one job, for as long as its epoch stands.
type Lease struct {
	name  string
	epoch int64
}

// ChainLease names the lease of a chain's writer.
func ChainLease(chainID uint64) string { return "chain:" + strconv.FormatUint(chainID, 10) }

// WriteUnder is Write for the holder of a lease. Such writes take turns, with each other and with a takeover.
func (s *Store) WriteUnder(ctx context.Context, lease Lease, write func(*Tx) error) error {
	var epoch int64
	var fence pgx.Batch
	queueLeaseLock(&fence, lease.name)
	fence.Queue(`SELECT epoch FROM finalityd.leases WHERE name = $1`, lease.name).
		QueryRow(func(row pgx.Row) error { return row.Scan(&epoch) })
	return s.writeAfter(ctx, &fence, func(tx *Tx) error {
		if epoch != lease.epoch {
			return ErrLeaseLost
		}
		return write(tx)
	})
}

// The lock is advisory, not the row's, so that a long commit does not hold up renewals.
func queueLeaseLock(batch *pgx.Batch, name string) {
	batch.Queue(`SELECT pg_advisory_xact_lock($1, hashtext($2))`, leaseLockClass, name)
}

// claim is the grounds on which a lease may be taken before it has run out.
type claim struct {
	always bool
	// own takes over from an earlier process of the same name.
	own bool
	// share takes over from a replica that writes at least two chains more.
	share bool
}

// TakeLease takes a lease whoever holds it. It is for tests, which step a writer by hand.
func (s *Store) TakeLease(ctx context.Context, name, holder string) (Lease, error) {
	return s.acquire(ctx, name, holder, claim{always: true})
}

// leaseOpen returns ErrNotFound if somebody holds the lease against the claim.
func (r Reader) leaseOpen(ctx context.Context, name, holder string, grounds claim) error {
	held, err := queryOne(ctx, r, pgx.RowTo[bool], `
		WITH live AS (SELECT name, holder FROM finalityd.leases WHERE expires_at > clock_timestamp()),
			writers AS (SELECT holder FROM live WHERE name LIKE 'chain:%')
		SELECT EXISTS (SELECT FROM live WHERE name = $1 AND NOT ($3 OR $4 AND holder = $2 OR $5 AND
			(SELECT count(*) FROM writers WHERE holder = live.holder) >= (SELECT count(*) + 2 FROM writers WHERE holder = $2)))`,
		name, holder, grounds.always, grounds.own, grounds.share)
	if err == nil && held {
		return ErrNotFound
	}
	return err
}

// acquire takes the lease if it has run out or the claim stands, or returns ErrNotFound.
func (s *Store) acquire(ctx context.Context, name, holder string, grounds claim) (Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, takeoverTimeout)
	defer cancel()
	lease := Lease{name: name}
	err := s.Write(ctx, func(tx *Tx) (err error) {
		if err := tx.leaseOpen(ctx, name, holder, grounds); err != nil {
			return err
		}
		// Takeovers take turns and look again, so that none ends a rival that has just won or counts leases in motion.
		if _, err := tx.conn.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, takeoverLockClass); err != nil {
			return err
		}
		if err := tx.leaseOpen(ctx, name, holder, grounds); err != nil {
			return err
		}
		var batch pgx.Batch
		// A holder that froze in the middle of a COPY is reached by no timeout.
		batch.Queue(`SELECT pg_terminate_backend(pid) FROM pg_locks
			WHERE locktype = 'advisory' AND granted AND classid = $1 AND objid = hashtext($2)::oid
			  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, leaseLockClass, name)
		queueLeaseLock(&batch, name)
		if err := tx.send(ctx, &batch); err != nil {
			return err
		}
		// Epochs follow the clock: a mere count would repeat on a standby that had missed a takeover.
		lease.epoch, err = queryOne(ctx, tx.Reader, pgx.RowTo[int64], `
			INSERT INTO finalityd.leases VALUES ($1, $2, extract(epoch FROM clock_timestamp()) * 1e6, clock_timestamp() + $3::interval)
			ON CONFLICT (name) DO UPDATE SET holder = $2, epoch = greatest(leases.epoch + 1, excluded.epoch), expires_at = excluded.expires_at
			RETURNING epoch`, name, holder, leaseTerm)
		return err
	})
	return lease, err
}

// extend sets the lease to end after term.
func (s *Store) extend(ctx context.Context, lease Lease, term time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, leaseRenewal)
	defer cancel()
	return s.Write(ctx, func(tx *Tx) error {
		tag, err := tx.conn.Exec(ctx, `UPDATE finalityd.leases SET expires_at = clock_timestamp() + $3::interval
			WHERE name = $1 AND epoch = $2`, lease.name, lease.epoch, term)
		if err == nil && tag.RowsAffected() == 0 {
			return ErrLeaseLost
		}
		if term == 0 {
			tx.Hint(topicLeases)
		}
		return err
	})
}

// ReleaseLease lets another replica take over at once.
func (s *Store) ReleaseLease(ctx context.Context, lease Lease) error { return s.extend(ctx, lease, 0) }
