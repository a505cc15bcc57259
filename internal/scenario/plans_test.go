package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/clone"
	"github.com/finalityd/finalityd/internal/harness"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	// crowd is the number of open requests, and also of watches, events and deliveries.
	crowd = 20_000
	// mostRows is what one step of a plan may look at: the largest batch, which is the pruning's.
	mostRows = 1000
	// rounds is enough for most of the daemon's connections to plan each statement.
	rounds = 3
	// A step may touch so many pages, and so many more for each row or probe.
	sparePages, pagesPerRow = 40, 5
)

// crowdedTables must each be read by the routine, or the test would show nothing of them.
var crowdedTables = []string{"requests", "request_keys", "tasks", "signed_bytes", "watches", "events", "deliveries"}

// The test judges what PostgreSQL did, whatever the text of the statements.
func TestNoRoutineQueryScansTheOpenRequests(t *testing.T) {
	t.Parallel()
	t.Run("without statistics", func(t *testing.T) {
		t.Parallel()
		s := newPlanStage(t)
		s.routine()
		s.fill()
		s.scansNothing("with plans from before the crowd")
		s.db.exec(`CREATE SCHEMA another`) // which makes every connection plan again
		s.scansNothing("with new plans")
	})
	t.Run("with statistics", func(t *testing.T) {
		t.Parallel()
		s := newPlanStage(t)
		s.routine()
		s.db.exec(`VACUUM ANALYZE`)
		s.routine()
		s.fill()
		s.scansNothing("from before the crowd")
		s.db.exec(`ANALYZE`)
		s.scansNothing("that are fresh")

		// This index still serves the query, but only by a walk from end to end that yields no more rows.
		s.db.exec(`ALTER TABLE finalityd.watches DROP CONSTRAINT watches_by_target, ADD UNIQUE (token, chain_id, address)`)
		s.db.exec(`DROP INDEX finalityd.requests_wake_finalized`)
		scans := fmt.Sprint(s.scans())
		assert.Contains(t, scans, "Scan of watches")
		assert.Contains(t, scans, "Scan of requests")
	})
}

type planStage struct {
	*gethStage
	db       *explainer
	receiver *harness.Receiver
}

func newPlanStage(t *testing.T) *planStage {
	s := &planStage{gethStage: newGethStage(t, setup{transport: wire.TransportPoll}), db: startExplainer(t)}
	s.serve("--database-url", s.db.url, "--route", "public="+s.Proxy.HTTPURL)
	s.receiver = s.api.Subscribe(nil)
	return s
}

// fill adds the crowd while the daemon runs, so that it keeps the plans that it has.
func (s *planStage) fill() {
	payer, tx := s.payment()
	request := s.register(byHash(tx), body{"from": payer.Address, "nonce": 0, "operationId": "open"}).TransactionID
	watch := harness.Decode[wire.Watch](s.api.Post("/v1/watches", s.fields(body{"address": stranger()}))).ID
	s.db.await("the request's look-up", clone.Request.TakenUp, request)
	s.db.await("the watch's coverage", clone.Watch.TakenUp, watch)

	s.db.exec(`BEGIN`)
	// The crowd is in every partial index that a step reads, and nowhere within its reach.
	s.db.exec(`UPDATE finalityd.requests SET evidence_block = 0, wake_indexed = 1e9, wake_safe = 1e9, wake_finalized = 1e9, wake_block_time = 1e12 WHERE id = $1`, request)
	for original, recipe := range map[string]clone.Recipe{request: clone.Request, watch: clone.Watch} {
		for _, sql := range recipe.Statements {
			s.db.exec(sql, original, crowd)
		}
	}
	// Each request has been sent, and waits to be sent again.
	s.db.exec(`WITH kept AS (INSERT INTO finalityd.signed_bytes (request_id, hash, raw, cancels)
			SELECT id, '', '', false FROM finalityd.requests WHERE operation_id LIKE 'open_%' RETURNING request_id)
		INSERT INTO finalityd.tasks (request_id, kind, chain_id, rounds, due_at)
		SELECT request_id, $1, $2, 1, now() + (1 + random()) * interval '1 day' FROM kept`, schema.TaskSend("public"), s.ChainID)
	// Half of the deliveries are done, and half wait for a retry.
	s.db.exec(`WITH counter AS (UPDATE finalityd.event_counter SET position = position + $2 RETURNING position),
		webhook AS (UPDATE finalityd.webhooks SET position = (SELECT position FROM counter), pending = pending + $2 / 2),
		added AS (INSERT INTO finalityd.events (position, salt, chain_id, type, subject, created_at, data)
			SELECT n, 0, $3, 'transaction.included', n::text, now(), '{}' FROM counter, generate_series(position - $2 + 1, position) n RETURNING *)
		INSERT INTO finalityd.deliveries (webhook_id, position, salt, type, subject, created_at, turn, ready, status, finished_at, retry_at, not_before, give_up_at)
		SELECT $1, position, salt, type, subject, created_at, nextval('finalityd.delivery_turns'), false,
			CASE WHEN later IS NULL THEN 'delivered' ELSE 'pending' END, CASE WHEN later IS NULL THEN now() END, later, later, later
		FROM added, LATERAL (SELECT CASE WHEN position % 2 = 0 THEN now() + interval '1 day' END AS later) l`, s.receiver.ID, crowd, s.ChainID)
	s.db.exec(`COMMIT`)
	// An older snapshot has to step over the rows that it cannot see.
	s.db.await("older transactions to end", `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'finalityd' AND xact_start < $1)`, time.Now())
}

// routine has the daemon do all that it does for a block or on a timer. In each round a request is
// sent, paid, reorged, paid again and made final, while callers wait for it and its addresses are watched.
func (s *planStage) routine() {
	s.Proxy.Forget()
	_, unsent := s.payment()
	s.register(byHash(unsent))
	for range rounds {
		payer, tx := s.payment()
		for _, address := range []any{payer.Address, tx.To()} {
			harness.Decode[wire.Watch](s.api.Post("/v1/watches", s.fields(body{"address": address})))
		}
		sent := s.Proxy.Count("eth_sendRawTransaction")
		r, reorg := s.register(raw(tx), body{"broadcast": "public", "operationId": tx.Hash()}), s.checkpoint()
		s.awaitCalls("eth_sendRawTransaction", sent+1)
		waiters := []func() harness.Reply{
			s.hold(pathOf(r)),
			s.hold(s.index("/barrier?afterTx=%s&level=finalized", tx.Hash())),
			s.hold(s.index("/barrier?afterRequest=%s&level=finalized", r.TransactionID)),
			s.hold(s.index("/barrier?minBlock=%d", s.head().Number+2)),
		}
		s.included(r, s.mine(tx), wire.OutcomeExecuted)
		_, other := s.payment()
		s.included(r, reorg(other, tx), wire.OutcomeExecuted)
		s.ends(r, wire.Completed, wire.OutcomeExecuted)
		s.receiver.Await(r.TransactionID, wire.TransactionCompleted)
		for _, reply := range waiters {
			require.Equal(s.t, http.StatusOK, reply().Status)
		}
		require.Contains(s.t, string(s.api.Get("/metrics").Body), "finalityd_database_up 1")
	}
	s.catchUp()
	s.awaitCalls("eth_getTransactionByHash", 1)
	s.awaitCalls("eth_getBlockByNumber", s.Proxy.Count("eth_getBlockByNumber")+idleCalls)
}

// idleCalls is enough of a step's checks of the head and its tags to show that a whole idle step has run.
const idleCalls = 9

func (s *planStage) awaitCalls(method string, n int) {
	harness.Await(s.t, method, func() int { return s.Proxy.Count(method) }, func(calls int) bool { return calls >= n })
}

func (s *planStage) scansNothing(when string) {
	s.t.Helper()
	for _, scan := range s.scans() {
		s.t.Errorf("%s: %s", when, scan)
	}
}

// scans runs the routine, and describes each statement that read more than its share.
func (s *planStage) scans() []string {
	s.db.take()
	s.routine()
	found, tables := map[string]string{}, map[string]bool{}
	for _, statement := range s.db.take() {
		statement.Plan.eachRead(func(step planStep) {
			tables[step.Table] = true
			if step.rows() > mostRows || step.Loops > mostRows || step.pages() > sparePages+pagesPerRow*(step.rows()+step.Loops) {
				found[step.Index+statement.Text] = fmt.Sprintf("%s of %s by %q read %.0f rows and %.0f pages in %.0f loops for\n%s",
					step.Type, step.Table, step.Index, step.rows(), step.pages(), step.Loops, statement.Text)
			}
		})
	}
	require.Subset(s.t, slices.Collect(maps.Keys(tables)), crowdedTables)
	return slices.Sorted(maps.Values(found))
}
