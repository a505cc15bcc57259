package schema

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ErrNotFound is returned for a row that does not exist.
var ErrNotFound = errors.New("not found")

// Reader runs queries inside one transaction.
type Reader struct {
	// conn is used directly only by a Tx, which has always begun. A Reader's methods go through send.
	conn *pgx.Conn
	// begin is the statements that open the transaction. They travel with its first query.
	begin []string
}

// begun reports whether the transaction has been opened.
func (r Reader) begun() bool { return r.conn.PgConn().TxStatus() != 'I' }

// send runs a batch in one round trip.
func (r Reader) send(ctx context.Context, batch *pgx.Batch) error {
	if !r.begun() {
		var opening pgx.Batch
		for _, sql := range r.begin {
			opening.Queue(sql)
		}
		batch.QueuedQueries = append(opening.QueuedQueries, batch.QueuedQueries...)
	}
	return r.conn.SendBatch(ctx, batch).Close()
}

// collect adds a query to a batch. Its rows are appended to a list when the batch is sent.
func collect[T any](batch *pgx.Batch, list *[]T, scan pgx.RowToFunc[T], sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*list, err = pgx.AppendRows(*list, rows, scan)
		return err
	})
}

// queryAll runs a query and scans each row.
func queryAll[T any](ctx context.Context, r Reader, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var batch pgx.Batch
	list := []T{}
	collect(&batch, &list, scan, sql, args...)
	err := r.send(ctx, &batch)
	return list, err
}

// queryOne scans the only row of a query, or returns ErrNotFound.
func queryOne[T any](ctx context.Context, r Reader, scan pgx.RowToFunc[T], sql string, args ...any) (value T, err error) {
	list, err := queryAll(ctx, r, scan, sql, args...)
	switch {
	case err != nil:
		return value, err
	case len(list) == 0:
		return value, ErrNotFound
	}
	return list[0], nil
}

// scanInto scans a row into variables, for queryOne.
func scanInto(targets ...any) pgx.RowToFunc[struct{}] {
	return func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(targets...) }
}
