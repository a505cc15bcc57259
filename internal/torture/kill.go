package main

import (
	"context"
	"log"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/fleet"
)

type killCommand struct {
	Load     load `embed:""`
	Kills    uint `default:"100" help:"How many times a replica gets kill -9."`
	Restarts uint `default:"10" help:"How many times the database is restarted."`
}

// The database gets these by turns: kill -9, an immediate shutdown and a fast one.
var databaseSignals = []syscall.Signal{syscall.SIGKILL, syscall.SIGQUIT, syscall.SIGINT}

func (c killCommand) Run(ctx context.Context, random *rand.Rand) error {
	return c.Load.run(ctx, random, nil, func(ctx context.Context, w *world) error {
		var kills, ofWriter, restarts int
		for _, turn := range random.Perm(int(c.Kills + c.Restarts)) {
			if !delay.Sleep(ctx, upTo(random, 2*c.Load.BlockTime)) {
				return ctx.Err()
			}
			if turn < int(c.Restarts) {
				if err := w.restartDatabase(ctx, databaseSignals[restarts%len(databaseSignals)]); err != nil {
					return err
				}
				restarts++
			} else {
				victim := w.replicas[random.IntN(len(w.replicas))]
				if writer := slices.IndexFunc(w.replicas, w.writes); writer >= 0 && random.IntN(2) == 0 {
					victim = w.replicas[writer]
				}
				if w.writes(victim) {
					ofWriter++
				}
				if err := w.kill(ctx, victim, random); err != nil {
					return err
				}
				kills++
			}
			if done := kills + restarts; done%10 == 0 || done == int(c.Kills+c.Restarts) {
				log.Printf("%d kills (%d of the writer) and %d database restarts", kills, ofWriter, restarts)
			}
		}
		return nil
	})
}

func (w *world) writes(r *fleet.Replica) bool { return r.Writes(w.node.ChainID) }

// kill brings the victim back at once, or only after the other has taken over.
func (w *world) kill(ctx context.Context, victim *fleet.Replica, random *rand.Rand) error {
	if err := victim.Kill(); err != nil {
		return err
	}
	if killed := time.Now(); random.IntN(8) == 0 && w.writes(victim) {
		other := w.replicas[1-slices.Index(w.replicas, victim)]
		if err := fleet.Await(ctx, "a takeover", func() (bool, error) { return w.writes(other), other.Alive() }); err != nil {
			return err
		}
		log.Printf("the other replica took over after %.1f s", time.Since(killed).Seconds())
	}
	return victim.Start(ctx)
}

func (w *world) restartDatabase(ctx context.Context, signal syscall.Signal) error {
	var old int
	next := func() (bool, error) {
		pid := w.database.PID()
		if pid == 0 || pid == old {
			return false, nil
		}
		old = pid
		return true, nil
	}
	if err := fleet.Await(ctx, "the database", next); err != nil {
		return err
	}
	if err := syscall.Kill(old, signal); err != nil {
		return err
	}
	return fleet.Await(ctx, "the database to come back", next)
}

func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest)))
}
