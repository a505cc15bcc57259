package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/fleet"
	"github.com/finalityd/finalityd/internal/localpg"
	"github.com/finalityd/finalityd/internal/testchain"
)

const senders = 4

// load is the pace of a run.
type load struct {
	Rate      uint          `default:"10" help:"Payments a second, at most."`
	BlockTime time.Duration `default:"1s" help:"Time between blocks."`
}

// Validate is called by kong.
func (l load) Validate() error {
	if l.Rate == 0 || l.BlockTime <= 0 {
		return errors.New("--rate and --block-time must be above zero")
	}
	return nil
}

// world is geth, a database and two replicas.
type world struct {
	node     *testchain.Node
	database *localpg.Server
	replicas []*fleet.Replica
}

// run starts a world whose replicas have these flags, pays while the ordeal lasts, and audits the result.
func (l load) run(ctx context.Context, random *rand.Rand, flags []string, ordeal func(context.Context, *world) error) (err error) {
	dir, err := os.MkdirTemp("", "finalityd-torture-")
	if err != nil {
		return err
	}
	w := new(world)
	defer func() {
		if err = errors.Join(err, w.close()); err != nil {
			err = fmt.Errorf("%w\nThe logs and the database are in %s", err, dir)
		} else {
			err = os.RemoveAll(dir)
		}
	}()
	if err := w.start(ctx, dir, flags); err != nil {
		return err
	}
	payer, err := fleet.NewPayer(ctx, w.node, w.replicas...)
	if err != nil {
		return err
	}
	defer payer.Close()

	forks := rand.New(rand.NewPCG(random.Uint64(), 0))
	jobs, ctx := errgroup.WithContext(ctx)
	mining, stopMining := context.WithCancel(ctx)
	jobs.Go(func() error { return fleet.Mine(mining, w.node, l.BlockTime, forks) })
	jobs.Go(func() error {
		defer stopMining()
		if err := l.payDuring(ctx, payer, func(ctx context.Context) error { return ordeal(ctx, w) }); err != nil {
			return err
		}
		tally, err := payer.Audit(ctx, w.replicas[0])
		log.Printf("audited %d payments (%d posts were repeated) and these events: %v", tally.Payments, payer.Retries.Load(), tally.Events)
		return err
	})
	return jobs.Wait()
}

func (l load) payDuring(ctx context.Context, payer *fleet.Payer, ordeal func(context.Context) error) error {
	jobs, ctx := errgroup.WithContext(ctx)
	paying, stop := context.WithCancel(ctx)
	for sender := range senders {
		jobs.Go(func() error {
			for delay.Sleep(paying, senders*time.Second/time.Duration(l.Rate)) {
				payment := payer.Sign(sender)
				_, err := payer.Pay(ctx, payment)
				if err == nil && payment.Tx.Nonce()%4 == 0 {
					err = payer.PayAgain(ctx, payment)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", payment.Operation, err)
				}
			}
			return nil
		})
	}
	jobs.Go(func() error {
		defer stop()
		return ordeal(ctx)
	})
	return jobs.Wait()
}

func (w *world) start(ctx context.Context, dir string, flags []string) error {
	// Under root, PostgreSQL runs as another user, who has to pass through.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	binary, err := fleet.Build(ctx, dir)
	if err != nil {
		return err
	}
	if w.database, err = localpg.Start(ctx, localpg.Options{Dir: filepath.Join(dir, "database")}); err != nil {
		return err
	}
	if w.node, err = testchain.Start(testchain.Config{}); err != nil {
		return err
	}
	w.node.Finalize(w.node.Head())
	flags = append(flags, "--database-url", w.database.URL(), "--rpc", w.node.WSURL, "--route", fleet.Route+"="+w.node.HTTPURL)
	for range 2 {
		replica, err := fleet.NewReplica(binary, dir, flags...)
		if err != nil {
			return err
		}
		w.replicas = append(w.replicas, replica)
		if err := replica.Start(ctx); err != nil {
			return err
		}
	}
	log.Print("started in ", dir)
	return nil
}

func (w *world) close() (err error) {
	for _, replica := range w.replicas {
		err = errors.Join(err, replica.Kill())
	}
	if w.node != nil {
		err = errors.Join(err, w.node.Close())
	}
	if w.database != nil {
		err = errors.Join(err, w.database.Stop())
	}
	return err
}
