package backup

import (
	"context"
	"log/slog"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
)

const (
	holdCheck   = 2 * time.Second
	holdTimeout = 30 * time.Second
)

// MarkRestored puts a ledger on hold that was restored with other tools. Daemons may be running.
func MarkRestored(ctx context.Context, place Place) error {
	return place.visitLedger(ctx, func(db database) error {
		return db.putOnHold(ctx, "an operator marked the ledger as restored", "finalityd mark-restored")
	})
}

func (db database) putOnHold(ctx context.Context, reason, command string) error {
	store, err := schema.Open(ctx, db.url)
	if err != nil {
		return err
	}
	defer store.Close()
	return store.Write(ctx, func(tx *schema.Tx) error {
		tx.PutOnHold(reason, command)
		return nil
	})
}

// WatchHold keeps the ledger's record of its whereabouts current, and logs when a hold begins and ends.
// A hold takes effect without it.
func WatchHold(ctx context.Context, store *schema.Store, log *slog.Logger) {
	for held := false; ctx.Err() == nil; delay.Sleep(ctx, holdCheck) {
		check, cancel := context.WithTimeout(ctx, holdTimeout)
		ledger, err := store.NoteWhereabouts(check)
		cancel()
		switch {
		case err != nil:
			ledger.OnHold = held // the daemon reports outages
		case ledger.OnHold && !held:
			log.Error("the ledger is on hold, and admits no new operationId and broadcasts nothing: reconcile it, then run `finalityd reconciled --statement ...`", "reason", ledger.Reason)
		case !ledger.OnHold && held:
			log.Info("the ledger is reconciled, and its hold has ended")
		}
		held = ledger.OnHold
	}
}
