package api

import (
	"context"
	"net/http"

	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func (s *Server) ledgerRoutes() {
	const path, tag = "/v1/ledger", "Operations"
	route(s, operation{ID: "getLedger", Method: http.MethodGet, Path: path, Tag: tag, Summary: "Read whether the ledger is on hold"}, s.getLedger)
	route(s, operation{
		ID: "recoverRequests", Method: http.MethodPost, Path: path + "/recovered", Tag: tag, Summary: "Register requests that a restored ledger has lost",
		Description: "A batch that a hold does not stop. Nothing is broadcast until the hold ends.",
		Body:        wire.Batch{}, Errors: []int{http.StatusConflict}, Waits: true, Admin: true,
	}, s.recoverRequests)
	route(s, operation{
		ID: "confirmReconciled", Method: http.MethodPost, Path: path + "/reconciled", Tag: tag, Summary: "Confirm that the ledger is reconciled, and end its hold",
		Body: wire.Reconciled{}, Errors: []int{http.StatusConflict}, Admin: true,
	}, s.confirmReconciled)
}

func (s *Server) getLedger(ctx context.Context, _ *struct{}) (*reply[wire.Ledger], error) {
	ledger, err := s.store.NoteWhereabouts(ctx)
	return replyWith(ledger.Ledger, err)
}

func (s *Server) recoverRequests(ctx context.Context, in *registerInput) (*reply[wire.BatchResults], error) {
	return s.takeBatch(ctx, in, func(ctx context.Context, key string, body []byte) ([]wire.BatchResult, error) {
		return s.intake.Recover(ctx, key, body, callerOf(ctx))
	})
}

func (s *Server) confirmReconciled(ctx context.Context, in *struct{ Keyed }) (*reply[wire.Ledger], error) {
	var order wire.Reconciled
	key, err := in.decodeKeyed(ctx, &order)
	if err != nil {
		return nil, err
	}
	if err := checkStatement(order.Statement); err != nil {
		return nil, err
	}
	_, err = writeOnce(ctx, s, key, order, func(tx *schema.Tx) (struct{}, error) {
		ledger, err := tx.LockLedger(ctx)
		if err == nil && !ledger.OnHold {
			err = &wire.Problem{
				Status: http.StatusConflict, Code: wire.CodeNotApplicable, Detail: "the ledger is not on hold",
				Fix: "Nothing needs confirming. If it was restored with other tools, run `finalityd mark-restored` first.",
			}
		}
		tx.EndHold()
		tx.Audit(audited(ctx, wire.AuditEntry{Action: "reconciled", Detail: ledger.Reason, Statement: order.Statement}))
		return struct{}{}, err
	})
	if err != nil {
		return nil, err
	}
	// A repeated key ends no later hold, and must not seem to.
	return s.getLedger(ctx, nil)
}
