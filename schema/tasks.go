package schema

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// TaskKind is a sort of work that can be owed to a request. A request has at most one task of each kind.
type TaskKind string

// The kinds of task.
const (
	TaskDecide TaskKind = "decide" // match the request against the index and decide it
	TaskLookUp TaskKind = "lookup" // ask the nodes about it
	TaskErase  TaskKind = "erase"  // erase its signed bytes if its slot is final
)

// TaskSend is the sending of a request's bytes. Each route has a kind, and so a queue, of its own.
func TaskSend(route string) TaskKind { return TaskKind("send:" + route) }

// Task is work owed to a request.
type Task struct {
	RequestID uuid.UUID
	// Rounds counts the tries so far.
	Rounds int
	// Delay is how long from now the task is due. It is only written.
	Delay time.Duration
}

// dueTasks takes the chain, the kind and whether repeats are wanted. The subquery hides the last from the
// planner, which would fold a false into rounds <= 0. The index does not have that, and would be walked.
const dueTasks = `finalityd.tasks WHERE kind = $2 AND chain_id = $1 AND (rounds > 0) = (SELECT $3::boolean) AND due_at <= now()`

// DueTasks returns tasks whose time has come, oldest first: those not tried yet, or else the repeats.
func (r Reader) DueTasks(ctx context.Context, chainID uint64, kind TaskKind, repeats bool, limit int) ([]Task, error) {
	return queryAll(ctx, r, scanTask, selectDueTasks, chainID, string(kind), repeats, limit)
}

const selectDueTasks = `SELECT request_id, rounds FROM ` + dueTasks + ` ORDER BY due_at LIMIT $4`

func scanTask(row pgx.CollectableRow) (task Task, err error) {
	err = row.Scan((*[16]byte)(&task.RequestID), &task.Rounds)
	return task, err
}

// Schedule adds tasks, or replaces those of the same request and kind.
func (tx *Tx) Schedule(chainID uint64, kind TaskKind, tasks []Task) {
	if len(tasks) == 0 {
		return
	}
	ids, rounds, delays := make([]uuid.UUID, len(tasks)), make([]int, len(tasks)), make([]time.Duration, len(tasks))
	for i, task := range tasks {
		ids[i], rounds[i], delays[i] = task.RequestID, task.Rounds, task.Delay
		if task.Delay == 0 {
			tx.Hint(TopicTasks(chainID, kind))
		}
	}
	tx.queued.Queue(`INSERT INTO finalityd.tasks (request_id, kind, chain_id, rounds, due_at)
		SELECT id, $2, $1, rounds, now() + delay FROM unnest($3::uuid[], $4::int[], $5::interval[]) AS t (id, rounds, delay)
		ON CONFLICT (request_id, kind) DO UPDATE SET rounds = excluded.rounds, due_at = excluded.due_at`,
		chainID, string(kind), uuids(ids), rounds, delays)
}

// Finish removes the requests' tasks of one kind.
func (tx *Tx) Finish(kind TaskKind, ids []uuid.UUID) {
	if len(ids) > 0 {
		tx.queued.Queue(`DELETE FROM finalityd.tasks WHERE request_id = ANY($2) AND kind || '' = $1`, string(kind), uuids(ids))
	}
}

// uuids spares pgx the detour through text that it takes for a uuid.UUID.
func uuids(ids []uuid.UUID) [][16]byte {
	plain := make([][16]byte, len(ids))
	for i, id := range ids {
		plain[i] = id
	}
	return plain
}
