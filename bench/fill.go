package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/internal/clone"
	"github.com/finalityd/finalityd/wire"
)

// fillRequests adds n requests that stay open, and have each been looked up once.
func (r *rig) fillRequests(ctx context.Context, d *finalityd, n count) error {
	ids, err := d.registerBatches(ctx, r.unsent(1), 1)
	if err != nil {
		return err
	}
	err = r.copyRows(ctx, d, ids[0], n-1, clone.Request)
	if err != nil || n == 1 {
		return err
	}
	var request wire.Request
	err = d.api.Get(ctx, caller.Requests+"/"+clone.ID(ids[0], int(n-1)), &request)
	if err == nil && request.Status != wire.Pending {
		err = fmt.Errorf("a copied request is %s", request.Status)
	}
	return err
}

// fillWatches adds n watches of every asset, on addresses that no block names.
func (r *rig) fillWatches(ctx context.Context, d *finalityd, n count) error {
	_, address := r.chain.Unsent()
	var watch wire.Watch
	if err := d.api.Post(ctx, "/v1/watches", wire.NewWatch{ChainID: mainnet.ChainID, Address: hexutil.Encode(address[:])}, &watch); err != nil {
		return err
	}
	err := r.copyRows(ctx, d, watch.ID, n-1, clone.Watch)
	if err != nil || n == 1 {
		return err
	}
	var copied wire.Watch
	err = d.api.Get(ctx, "/v1/watches/"+clone.ID(watch.ID, int(n-1)), &copied)
	if err == nil && copied.CoveredFrom == nil {
		err = fmt.Errorf("the copied watch %s covers nothing", copied.ID)
	}
	return err
}

// copyRows waits until the daemon is done with the original, and copies it while the daemon is stopped.
func (r *rig) copyRows(ctx context.Context, d *finalityd, id string, copies count, recipe clone.Recipe) error {
	pool, err := pgxpool.New(ctx, d.database)
	if err != nil {
		return err
	}
	defer pool.Close()
	err = await(ctx, "the daemon to take up "+id, func(ctx context.Context) (done bool, err error) {
		err = pool.QueryRow(ctx, recipe.TakenUp, id).Scan(&done)
		return done, err
	})
	if err = errors.Join(err, d.stop()); err != nil {
		return err
	}
	err = inParallel(ctx, len(recipe.Statements), 2, func(ctx context.Context, i int) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			_, settingErr := tx.Exec(ctx, "SET LOCAL work_mem = '256MB'; SET LOCAL jit = off")
			_, err := tx.Exec(ctx, recipe.Statements[i], id, int64(copies))
			return errors.Join(settingErr, err)
		})
	})
	// Autovacuum and the checkpointer would otherwise do this during the measurement.
	for _, chore := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if err == nil {
			_, err = pool.Exec(ctx, chore)
		}
	}
	if err != nil {
		return err
	}
	return r.restart(ctx, d)
}
