package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/errgroup"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/wire"
)

// patience is how long anything may stand still before a workload fails.
const patience = 50 * time.Second

// finalityd is the daemon under measurement.
type finalityd struct {
	*child
	api, index    caller.API
	url, database string
	flags         []string
}

func (r *rig) startFinalityd(database string, flags ...string) (*finalityd, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return nil, err
	}
	command := append([]string{r.Binary, "serve", "--rpc", r.node.urls.WS, "--database-url", database, "--listen", address,
		"--from-block", "1", "--webhook-allow", "127.0.0.1/32"}, flags...)
	if r.Profile != "" {
		if command, err = r.profiled(command); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = plainEnvironment()
	c, err := r.spawn("finalityd", cmd)
	url := "http://" + address
	api := caller.New(url)
	return &finalityd{c, api, api.Chain(mainnet.ChainID), url, database, flags}, err
}

// plainEnvironment leaves out the caller's own settings, which would add nodes or change the defaults that are being measured.
func plainEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "FINALITYD_") })
}

// restart replaces the daemon by a new one on the same database, and returns when that is ready.
func (r *rig) restart(ctx context.Context, d *finalityd) error {
	if err := d.stop(); err != nil {
		return err
	}
	next, err := r.startFinalityd(d.database, d.flags...)
	if err != nil {
		return err
	}
	*d = *next
	return d.whileAlive(ctx, d.api.AwaitReady)
}

// catchUp waits for a daemon that has just been started to index the tip.
func (d *finalityd) catchUp(ctx context.Context, tip ref) error {
	if err := d.whileAlive(ctx, d.api.AwaitReady); err != nil {
		return err
	}
	return d.awaitBlock(ctx, tip)
}

// awaitBlock waits at the barrier for as long as the index keeps moving.
func (d *finalityd) awaitBlock(ctx context.Context, block ref) error {
	for reached := any(""); ; {
		var passed struct{ BlockHash string }
		err := d.index.Waiting(int(patience.Seconds())).Get(ctx, barrierPath(block), &passed)
		if err == nil && passed.BlockHash != block.hash.Hex() {
			return fmt.Errorf("the barrier passed with block %s, not %s", passed.BlockHash, block.hash)
		}
		problem, _ := errors.AsType[*wire.Problem](err)
		if problem == nil || problem.Code != wire.CodeBarrierTimeout {
			return err
		}
		if problem.Data["indexedBlock"] == reached {
			return fmt.Errorf("finalityd is stuck: %w\n%s", err, d.logTail())
		}
		reached = problem.Data["indexedBlock"]
	}
}

func barrierPath(block ref) string {
	return fmt.Sprintf("/barrier?minBlock=%d&blockHash=%s", block.number, block.hash)
}

// timeToBarrier announces a head and returns how long the barrier took to pass it.
func (r *rig) timeToBarrier(ctx context.Context, d *finalityd, head ref, lag uint64) (time.Duration, error) {
	if err := r.node.announceAbove(head, lag); err != nil {
		return 0, err
	}
	err := d.awaitBlock(ctx, head)
	return time.Since(r.node.announcedAt), err
}

// pay signs payments and registers them by their bytes, to be final in their first block.
func (r *rig) pay(ctx context.Context, d *finalityd, n count) (payments []mainnet.Payment, ids []string, err error) {
	progress("registering %d payments", n)
	if payments, err = r.chain.Payments(int(n)); err != nil {
		return nil, nil, err
	}
	ids, err = d.registerBatches(ctx, byRaw(payments), 2)
	return payments, ids, err
}

func byRaw(payments []mainnet.Payment) []wire.Registration {
	items := make([]wire.Registration, len(payments))
	for i, p := range payments {
		items[i] = wire.Registration{
			ChainID: mainnet.ChainID, OperationID: "payment-" + p.Hash.Hex()[2:22], Raw: hexutil.Encode(p.Raw), Finality: wire.Confirmations(1),
		}
	}
	return items
}

// unsent returns registrations by hash that will stay open.
func (r *rig) unsent(n int) []wire.Registration {
	items := make([]wire.Registration, n)
	for i := range items {
		hash, from := r.chain.Unsent()
		items[i] = wire.Registration{
			ChainID: mainnet.ChainID, OperationID: "payment-" + hash.Hex()[2:22], Hash: hash.Hex(), From: hexutil.Encode(from[:]), Nonce: new(uint64),
		}
	}
	return items
}

// registerBatches registers the items in full batches, and returns their ids in order.
func (d *finalityd) registerBatches(ctx context.Context, items []wire.Registration, clients count) ([]string, error) {
	ids := make([]string, len(items))
	batches := slices.Collect(slices.Chunk(items, wire.MaxBatchItems))
	return ids, inParallel(ctx, len(batches), clients, func(ctx context.Context, i int) error {
		var results struct {
			Items []struct {
				Request struct{ TransactionID string }
				Error   *wire.Problem
			}
		}
		if err := d.api.Post(ctx, caller.Requests+"/batch", wire.Batch{Items: batches[i]}, &results); err != nil {
			return err
		}
		if len(results.Items) != len(batches[i]) {
			return fmt.Errorf("a batch of %d got %d results", len(batches[i]), len(results.Items))
		}
		for j, result := range results.Items {
			if result.Error != nil {
				return fmt.Errorf("a batch item was refused: %w", result.Error)
			}
			ids[i*wire.MaxBatchItems+j] = result.Request.TransactionID
		}
		return nil
	})
}

// subscribe receives the events of completed requests.
func (r *rig) subscribe(ctx context.Context, d *finalityd) (*caller.Receiver, error) {
	receiver, err := d.api.Subscribe(ctx, wire.TransactionCompleted)
	if err == nil {
		r.atEnd(func() error {
			receiver.Close()
			return nil
		})
	}
	return receiver, err
}

// nextCompleted waits for a webhook, which must report a completed request.
func nextCompleted(ctx context.Context, receiver *caller.Receiver) (id string, arrived time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	delivery, err := receiver.Next(ctx)
	if err != nil {
		return "", arrived, err
	}
	var request struct {
		TransactionID string
		Status        wire.Status
	}
	if err = json.Unmarshal(delivery.Data, &request); err == nil && request.Status != wire.Completed {
		err = fmt.Errorf("a %s webhook has the status %s", delivery.Type, request.Status)
	}
	return request.TransactionID, delivery.Arrived, err
}

// inParallel runs work for 0 to n-1, so many at a time, until one fails.
func inParallel(ctx context.Context, n int, workers count, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(workers))
	for i := range n {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}
