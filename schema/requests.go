package schema

import (
	"context"
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// Record is a request with what the store needs to write it back.
type Record struct {
	*settle.Request
	// Undecided is whether the request has changed since the chain's writer last decided it.
	Undecided bool

	revision     int64
	stored       documents
	storedStatus wire.Status
}

// documents is a request as JSON.
type documents struct{ terms, evidence, state []byte }

// decode leaves out the evidence if it was not read. The library is encoding/json on its successor's
// engine, which reads the same in half the time.
func (d documents) decode(request *settle.Request) error {
	err := errors.Join(json.Unmarshal(d.terms, &request.Terms), json.Unmarshal(d.state, &request.State))
	if err == nil && d.evidence != nil {
		err = json.Unmarshal(d.evidence, &request.Evidence)
	}
	if err != nil {
		return fmt.Errorf("read request %s: %w", request.ID, err)
	}
	return nil
}

const selectRecords = `SELECT id, chain_id, revision, terms, evidence, state,
		(SELECT true FROM finalityd.tasks WHERE request_id = id AND kind || '' = 'decide') IS NOT NULL
	FROM finalityd.requests `

func scanRecord(row pgx.CollectableRow) (*Record, error) {
	record := &Record{Request: &settle.Request{}}
	stored := &record.stored
	err := row.Scan((*[16]byte)(&record.ID), &record.ChainID, &record.revision, &stored.terms, &stored.evidence, &stored.state, &record.Undecided)
	if err != nil {
		return nil, err
	}
	err = stored.decode(record.Request)
	record.storedStatus = record.State.Status
	return record, err
}

// Records returns those of the requests that exist, whole, by id.
func (r Reader) Records(ctx context.Context, ids []uuid.UUID) ([]*Record, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return queryAll(ctx, r, scanRecord, selectRecords+`WHERE id = ANY($1) ORDER BY id`, uuids(ids))
}

// LockRecords is Records for requests that the transaction may change. Call it once with all of
// them, so that locks are taken in one order.
func (tx *Tx) LockRecords(ctx context.Context, ids []uuid.UUID) ([]*Record, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return queryAll(ctx, tx.Reader, scanRecord, selectRecords+`WHERE id = ANY($1) ORDER BY id FOR UPDATE`, uuids(ids))
}

// LockUnchanged locks requests that were read earlier, and returns those that have changed since.
func (tx *Tx) LockUnchanged(ctx context.Context, records []*Record) (changed []*Record, err error) {
	if len(records) == 0 {
		return nil, nil
	}
	byID := make(map[uuid.UUID]*Record, len(records))
	ids := make([][16]byte, len(records))
	for i, record := range records {
		byID[record.ID], ids[i] = record, record.ID
	}
	var id [16]byte
	var revision int64
	rows, _ := tx.conn.Query(ctx, `SELECT id, revision FROM finalityd.requests WHERE id = ANY($1) ORDER BY id FOR UPDATE`, ids)
	_, err = pgx.ForEachRow(rows, []any{&id, &revision}, func() error {
		if record := byID[id]; record.revision != revision {
			changed = append(changed, record)
		}
		return nil
	})
	return changed, err
}
