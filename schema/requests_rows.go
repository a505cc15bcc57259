package schema

import (
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
)

func writeRequests(batch *pgx.Batch, records []*Record) error {
	var added, changed requestRows
	for _, record := range records {
		rows := &changed
		if record.revision == 0 {
			rows = &added
		}
		if err := rows.add(record); err != nil {
			return err
		}
	}
	if len(added.id) > 0 {
		batch.Queue(insertRequests, added.args()...)
	}
	if len(changed.id) > 0 {
		batch.Queue(updateRequests, changed.args()...)
	}
	return nil
}

// requestRows is a number of requests, column by column.
type requestRows struct {
	id                                                  [][16]byte
	chainID                                             []uint64
	terms, evidence, state                              jsonLines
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
)

var (
	unnestRequests = `unnest($1::uuid[], $2::bigint[], ` + jsonArray("$3") + `, ` + jsonArray("$4") + `, ` + jsonArray("$5") + `,
		$6::text[], $7::bool[], $8::text[], $9::bytea[], $10::bigint[], $11::bytea[], $12::bigint[],
		$13::bigint[], $14::bigint[], $15::bigint[], $16::bigint[], $17::timestamptz[]) AS new (` + requestColumns + `)`
	insertRequests = `INSERT INTO finalityd.requests (` + requestColumns + `) SELECT * FROM ` + unnestRequests
	// A document that is null has not changed. Rows are named by ctid, which their locks keep stable, because
	// the plan of a join by id would depend on the table's size when it was made.
	updateRequests = `UPDATE finalityd.requests AS old SET revision = revision + 1, terms = coalesce(new.terms, old.terms),
			evidence = coalesce(new.evidence, old.evidence), state = coalesce(new.state, old.state),
			(` + searchColumns + `) = (SELECT ` + searchColumns + ` FROM (SELECT new.*) AS copies)
		FROM ` + unnestRequests + ` WHERE old.ctid = (SELECT ctid FROM finalityd.requests WHERE id = new.id)`
)

func (r *requestRows) args() []any {
	return []any{
		r.id, r.chainID, r.terms.arg(), r.evidence.arg(), r.state.arg(), r.status, r.mayStillLand, r.operationID, r.sender, r.nonce,
		r.winnerHash, r.evidenceBlock, r.wakeIndexed, r.wakeSafe, r.wakeFinalized, r.wakeBlockTime, r.waitingSince,
	}
}

func (r *requestRows) add(record *Record) error {
	request, stored := record.Request, record.stored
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
	r.status, r.mayStillLand = append(r.status, string(state.Status)), append(r.mayStillLand, state.MayStillLand)
	r.operationID, r.sender, r.nonce = append(r.operationID, operationID), append(r.sender, sender), append(r.nonce, nonce)
	r.winnerHash, r.evidenceBlock = append(r.winnerHash, winnerHash), append(r.evidenceBlock, request.TopBlock())
	r.wakeIndexed, r.wakeSafe = append(r.wakeIndexed, state.Wake.Indexed), append(r.wakeSafe, state.Wake.Safe)
	r.wakeFinalized, r.wakeBlockTime = append(r.wakeFinalized, state.Wake.Finalized), append(r.wakeBlockTime, state.Wake.BlockTime)
	r.waitingSince = append(r.waitingSince, state.Wake.WaitingSince)
	return errors.Join(r.terms.addUnless(stored.terms, &request.Terms), r.evidence.addUnless(stored.evidence, &request.Evidence), r.state.addUnless(stored.state, state))
}
