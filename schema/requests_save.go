package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// Unsaved reports whether the request is new, or differs from what was read.
func (r *Record) Unsaved() bool {
	differs := func(document any, stored []byte) bool {
		encoded, err := json.Marshal(document)
		return err != nil || !bytes.Equal(encoded, stored) // the commit reports the error
	}
	return r.revision == 0 || len(r.Changes) > 0 ||
		differs(&r.State, r.stored.state) || differs(&r.Evidence, r.stored.evidence) || differs(&r.Terms, r.stored.terms)
}

// Save stores new requests, and locked ones that have changed, with their history and events. A
// new request is a Record around a bare settle.Request. Call it once a transaction, and leave the
// requests alone afterwards.
//
// What follows from a change, whoever makes it, starts here: broadcast work and operation.conflict.
func (tx *Tx) Save(ctx context.Context, records []*Record) error {
	var written []*Record
	for _, record := range records {
		if !record.Unsaved() {
			continue
		}
		written = append(written, record)
		tx.countStatus(record.ChainID, record.storedStatus, record.State.Status)
		for _, change := range record.Changes {
			if change.Event != nil {
				tx.Emit(NewEvent{ChainID: record.ChainID, Type: wire.EventType(change.Entry.Type), Subject: record.ID.String(), Data: change.Event})
			}
		}
	}
	queueInChunks(&tx.queued, written, func(batch *pgx.Batch, chunk []*Record) error {
		return errors.Join(writeRequests(batch, chunk), appendHistory(batch, chunk))
	})
	tx.scheduleBroadcast(written)
	return tx.reportConflicts(ctx, written)
}

// SaveForWriter is Save for changes that the chain's writer must then decide on.
func (tx *Tx) SaveForWriter(ctx context.Context, records []*Record) error {
	tasks := map[uint64][]Task{}
	for _, record := range records {
		tasks[record.ChainID] = append(tasks[record.ChainID], Task{RequestID: record.ID})
	}
	for chainID, owed := range tasks {
		tx.Schedule(chainID, TaskDecide, owed)
	}
	return tx.Save(ctx, records)
}

func appendHistory(batch *pgx.Batch, records []*Record) error {
	var ids [][16]byte
	var entries jsonLines
	for _, record := range records {
		for _, change := range record.Changes {
			if err := entries.add(&change.Entry); err != nil {
				return err
			}
			ids = append(ids, record.ID)
		}
	}
	if len(ids) > 0 {
		batch.Queue(`INSERT INTO finalityd.request_history (request_id, entry) SELECT * FROM unnest($1::uuid[], `+jsonArray("$2")+`)`, ids, entries.arg())
	}
	return nil
}
