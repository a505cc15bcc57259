package schema

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
)

// Moment is a step of a chain's writer, as far as it bears on which requests are due.
type Moment struct {
	settle.Context
	// TipTime is the time of the newest block.
	TipTime uint64
	// UndoFrom is the lowest height that is undone, if any is.
	UndoFrom *uint64
	// Keys are those of the new blocks.
	Keys []chain.Key
}

// Agenda is the requests that a step starts from. One request can stand in several lists.
type Agenda struct {
	// Tasks are owed for changes through the API, or were put off.
	Tasks []Task
	// Woken have reached their settle.Wake, and Undone have evidence in a block that is undone.
	Woken, Undone []uuid.UUID
	// Claims are all that wait for the moment's keys.
	Claims []Claim
	// More is whether the limit may have left some out.
	More bool
}

// Agenda takes one round trip. The limit is for first tasks, repeats and wake-ups, each.
func (r Reader) Agenda(ctx context.Context, chainID uint64, at Moment, limit int) (Agenda, error) {
	var agenda Agenda
	var firsts, repeats []Task
	var batch pgx.Batch
	if at.Indexed != nil {
		var overdue *time.Time
		if at.DeadLetterAfter > 0 {
			overdue = new(at.Now.Add(-at.DeadLetterAfter))
		}
		collect(&batch, &firsts, scanTask, selectDueTasks, chainID, string(TaskDecide), false, limit)
		collect(&batch, &repeats, scanTask, selectDueTasks, chainID, string(TaskDecide), true, limit)
		collect(&batch, &agenda.Woken, scanID, selectWoken,
			chainID, limit, at.Indexed.Number, nullRefOf(at.Safe).number, nullRefOf(at.Finalized).number, at.TipTime, overdue)
	}
	if at.UndoFrom != nil {
		collect(&batch, &agenda.Undone, scanID, selectRestingOn, chainID, *at.UndoFrom)
	}
	if len(at.Keys) > 0 {
		collect(&batch, &agenda.Claims, scanClaim, selectClaims, chainID, keyArray(at.Keys))
	}
	err := r.send(ctx, &batch)
	agenda.Tasks = slices.Concat(firsts, repeats)
	agenda.More = max(len(firsts), len(repeats), len(agenda.Woken)) == limit
	return agenda, err
}

var selectWoken = selectReached("wake_indexed", "$3") + ` UNION ALL ` + selectReached("wake_safe", "$4") + ` UNION ALL ` +
	selectReached("wake_finalized", "$5") + ` UNION ALL ` + selectReached("wake_block_time", "$6") + ` UNION ALL ` +
	selectReached("waiting_since", "$7") + ` LIMIT $2`

// A request that has been put off is left to its task, or each step would try it again.
func selectReached(column, value string) string {
	return `(SELECT id FROM finalityd.requests WHERE chain_id = $1 AND ` + column + ` <= ` + value + `
		AND (SELECT due_at > now() FROM finalityd.tasks WHERE request_id = id AND kind || '' = 'decide') IS NOT TRUE ORDER BY ` + column + ` LIMIT $2)`
}
