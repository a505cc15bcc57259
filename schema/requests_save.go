package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// Unsaved reports whether the request is new, or differs from what was read.
func (r *Record) Unsaved() bool { return len(r.Changes) > 0 || r.rowDiffers() }

// rowDiffers leaves out entries that are for the history alone, such as an attempt to send. An event
// comes with a new state, which spares the comparison.
func (r *Record) rowDiffers() bool {
	differs := func(document any, stored []byte) bool {
		encoded, err := json.Marshal(document)
		return err != nil || !bytes.Equal(encoded, stored) // the commit reports the error
	}
	return r.revision == 0 || slices.ContainsFunc(r.Changes, func(c settle.Change) bool { return c.Event != nil }) ||
		differs(&r.State, r.stored.state) || differs(&r.Evidence, r.stored.evidence) || differs(&r.Terms, r.stored.terms)
}

// Save stores new requests, and locked ones that have changed, with their history and events. A
// new request is a Record around a bare settle.Request. Call it once a transaction, and leave the
// requests alone afterwards.
//
// What follows from a change, whoever makes it, starts here: broadcast work and operation.conflict.
func (tx *Tx) Save(ctx context.Context, records []*Record) error {
	var written, noted []*Record
	for _, record := range records {
		if !record.rowDiffers() {
			if len(record.Changes) > 0 {
				noted = append(noted, record)
			}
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
	queueInChunks(&tx.queued, noted, appendHistory)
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
