package indexer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/lookup"
	"github.com/finalityd/finalityd/schema"
)

// commit writes a move and its verdicts in one transaction. It waits for them only once the blocks are in.
func (ix *Indexer) commit(ctx context.Context, lease schema.Lease, at *position, next *move, prepared func() (*docket, error)) error {
	loads, err := ix.placeBlocks(ctx, lease, at, next)
	if err != nil {
		return err
	}

	ix.writing.Lock()
	defer ix.writing.Unlock()
	started := time.Now()
	var report schema.Report
	var d *docket
	err = ix.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) (err error) {
		if err := tx.MoveMarks(ctx, at.Chain, next.marks); err != nil {
			return err
		}
		if next.rewind {
			tx.FinishRewind(ix.ChainID)
		}
		if next.undoFrom != nil {
			if err := tx.UndoBlocks(ctx, ix.ChainID, *next.undoFrom); err != nil {
				return err
			}
			tx.RecordReorg(*next.reorg)
		}
		for _, load := range loads {
			if err := load.write(ctx, tx); err != nil {
				return err
			}
		}
		if d, err = prepared(); err != nil {
			return err
		}
		if report = ix.report(next.marks.Indexed); ix.status.differsFromSaved(report) {
			tx.SaveReport(ix.ChainID, report)
		}
		if err := d.watched.Save(ctx, tx); err != nil {
			return err
		}
		return ix.saveDocket(ctx, tx, d)
	})
	if err != nil {
		return err
	}
	ix.status.committed(next.marks.Indexed, report)
	if ix.OnCommit != nil {
		ix.OnCommit(summarize(started, next, d))
	}
	return nil
}

func (ix *Indexer) saveDocket(ctx context.Context, tx *schema.Tx, d *docket) error {
	records := make([]*schema.Record, len(d.entries))
	for i, e := range d.entries {
		records[i] = e.Record
	}
	changed, err := tx.LockUnchanged(ctx, records)
	if err != nil {
		return err
	}
	for _, record := range changed {
		d.byID[record.ID].putOff(nextStep)
	}

	var decided []*schema.Record
	var claims, lapsed []schema.Claim
	var attended, lookedUp []uuid.UUID
	var again, lookUps []schema.Task
	for _, e := range d.entries {
		switch {
		case e.isPutOff() && e.undone:
			return errPlanAgain
		case e.root().fate == nextStep:
			again, d.more = append(again, schema.Task{RequestID: e.ID}), true
			continue
		case e.root().fate == muchLater:
			again = append(again, lookup.Repeat(schema.Task{RequestID: e.ID, Rounds: e.rounds}))
			continue
		}
		decided = append(decided, e.Record)
		for _, key := range e.claims {
			claims = append(claims, schema.Claim{Key: key, RequestID: e.ID})
			ix.sieve.add(key)
		}
		keys := e.Keys()
		for _, key := range slices.AppendSeq(e.held, maps.Keys(e.matched)) {
			if !slices.Contains(keys, key) {
				lapsed = append(lapsed, schema.Claim{Key: key, RequestID: e.ID})
			}
		}
		if e.Undecided {
			attended = append(attended, e.ID)
		}
		if !lookup.Wanted(e.Request) {
			lookedUp = append(lookedUp, e.ID)
		} else if e.Undecided || e.undone || e.hasQuestions() {
			lookUps = append(lookUps, lookup.First(e.Request))
		}
	}
	tx.AddClaims(ix.ChainID, claims)
	tx.DropClaims(lapsed)
	tx.Finish(schema.TaskDecide, attended)
	tx.Finish(schema.TaskLookUp, lookedUp)
	tx.Schedule(ix.ChainID, schema.TaskDecide, again)
	tx.Schedule(ix.ChainID, schema.TaskLookUp, lookUps)
	diagnosed, err := diagnoseLacking(ctx, tx, d)
	if err != nil {
		return err
	}
	return tx.Save(ctx, append(decided, diagnosed...))
}

// diagnoseLacking tells the requests that wait for a block why, and lets their time run out. They are
// read again, because those on the docket hold part of their evidence.
func diagnoseLacking(ctx context.Context, tx *schema.Tx, d *docket) ([]*schema.Record, error) {
	var ids []uuid.UUID
	for _, e := range d.entries {
		if e.lacking != nil && e.State.MayStillLand {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	records, err := tx.LockRecords(ctx, ids)
	for _, record := range records {
		record.State.Diagnosis = d.byID[record.ID].lacking
		record.State.Diagnosis.CheckedAt = d.context.Now
		record.Expire(d.context)
	}
	return records, err
}
