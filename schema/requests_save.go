package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// requestRows is a number of requests, column by column.
type requestRows struct {
	id                                                  [][16]byte
	chainID                                             []uint64
	terms, evidence, state                              [][]byte
	status                                              []string
	mayStillLand                                        []bool
	operationID                                         []*string
	sender                                              [][]byte
	nonce                                               []*int64
	winnerHash                                          [][]byte
	evidenceBlock                                       []*uint64
	wakeIndexed, wakeSafe, wakeFinalized, wakeBlockTime []*uint64
	waitingSince                                        []*time.Time
}

const (
	searchColumns = `status, may_still_land, operation_id, sender, nonce,
		winner_hash, evidence_block, wake_indexed, wake_safe, wake_finalized, wake_block_time, waiting_since`
	requestColumns = `id, chain_id, terms, evidence, state, ` + searchColumns
	unnestRequests = `unnest($1::uuid[], $2::bigint[], $3::json[], $4::json[], $5::json[], $6::text[], $7::bool[], $8::text[],
		$9::bytea[], $10::bigint[], $11::bytea[], $12::bigint[], $13::bigint[], $14::bigint[], $15::bigint[], $16::bigint[],
		$17::timestamptz[]) AS new (` + requestColumns + `)`
	// A document that is null has not changed. Rows are named by ctid, which their locks keep stable, because
	// the plan of a join by id would depend on the table's size when it was made.
	updateRequests = `UPDATE finalityd.requests AS old SET revision = revision + 1, terms = coalesce(new.terms, old.terms),
			evidence = coalesce(new.evidence, old.evidence), state = coalesce(new.state, old.state),
			(` + searchColumns + `) = (SELECT ` + searchColumns + ` FROM (SELECT new.*) AS copies)
		FROM ` + unnestRequests + ` WHERE old.ctid = (SELECT ctid FROM finalityd.requests WHERE id = new.id)`
)

func (r *requestRows) args() []any {
	return []any{
		r.id, r.chainID, r.terms, r.evidence, r.state, r.status, r.mayStillLand, r.operationID, r.sender, r.nonce,
		r.winnerHash, r.evidenceBlock, r.wakeIndexed, r.wakeSafe, r.wakeFinalized, r.wakeBlockTime, r.waitingSince,
	}
}

func (r *requestRows) add(request *settle.Request, docs documents) {
	var operationID *string
	var sender, winnerHash []byte
	var nonce *int64
	if request.Terms.OperationID != "" {
		operationID = &request.Terms.OperationID
	}
	if from := request.Sender(); from != nil {
		sender = from[:]
	}
	if slot, known := request.Slot(); known {
		nonce = new(int64(slot.Nonce))
	}
	state := &request.State
	if state.Inclusion != nil {
		winnerHash = common.FromHex(state.Inclusion.Hash)
	}
	r.id, r.chainID = append(r.id, request.ID), append(r.chainID, request.ChainID)
	r.terms, r.evidence, r.state = append(r.terms, docs.terms), append(r.evidence, docs.evidence), append(r.state, docs.state)
	r.status, r.mayStillLand = append(r.status, string(state.Status)), append(r.mayStillLand, state.MayStillLand)
	r.operationID, r.sender, r.nonce = append(r.operationID, operationID), append(r.sender, sender), append(r.nonce, nonce)
	r.winnerHash, r.evidenceBlock = append(r.winnerHash, winnerHash), append(r.evidenceBlock, request.TopBlock())
	r.wakeIndexed, r.wakeSafe = append(r.wakeIndexed, state.Wake.Indexed), append(r.wakeSafe, state.Wake.Safe)
	r.wakeFinalized, r.wakeBlockTime = append(r.wakeFinalized, state.Wake.Finalized), append(r.wakeBlockTime, state.Wake.BlockTime)
	r.waitingSince = append(r.waitingSince, state.Wake.WaitingSince)
}

// without leaves out the documents that are stored already.
func (d documents) without(stored documents) documents {
	unlessSame := func(document, stored []byte) []byte {
		if bytes.Equal(document, stored) {
			return nil
		}
		return document
	}
	return documents{unlessSame(d.terms, stored.terms), unlessSame(d.evidence, stored.evidence), unlessSame(d.state, stored.state)}
}

// Unsaved reports whether the request is new, or differs from what was read.
func (r *Record) Unsaved() bool {
	if r.revision == 0 || len(r.Changes) > 0 {
		return true
	}
	docs, err := documentsOf(r.Request)
	docs = docs.without(r.stored)
	return err != nil || docs.terms != nil || docs.evidence != nil || docs.state != nil // the commit reports the error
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

func writeRequests(batch *pgx.Batch, records []*Record) error {
	var added, changed requestRows
	for _, record := range records {
		docs, err := documentsOf(record.Request)
		if err != nil {
			return err
		}
		if record.revision == 0 {
			added.add(record.Request, docs)
		} else {
			changed.add(record.Request, docs.without(record.stored))
		}
	}
	if len(added.id) > 0 {
		batch.Queue(`INSERT INTO finalityd.requests (`+requestColumns+`) SELECT * FROM `+unnestRequests, added.args()...)
	}
	if len(changed.id) > 0 {
		batch.Queue(updateRequests, changed.args()...)
	}
	return nil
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
	var entries [][]byte
	for _, record := range records {
		for _, change := range record.Changes {
			entry, err := json.Marshal(change.Entry)
			if err != nil {
				return err
			}
			ids, entries = append(ids, record.ID), append(entries, entry)
		}
	}
	if len(ids) > 0 {
		batch.Queue(`INSERT INTO finalityd.request_history (request_id, entry) SELECT * FROM unnest($1::uuid[], $2::json[])`, ids, entries)
	}
	return nil
}
