package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/client"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

// ledger is what a tour has put into the daemon.
type ledger struct {
	history  []summary
	payments []mainnet.Payment
	ids      []string
	webhook  string
	watched  string
}

func (t *tour) run(ctx context.Context, blocks int) (err error) {
	var l ledger
	if err := t.newChain(); err != nil {
		return err
	}
	if l.history, err = t.grow(ctx, t.chain, blocks); err != nil {
		return err
	}
	database, err := t.newDatabase(ctx, t.postgres)
	if err = errors.Join(err, t.node.announce(last(l.history).ref)); err != nil {
		return err
	}
	t.once("start-up", "serve", constant, func() (err error) {
		if t.daemon, err = t.startFinalityd(database); err != nil {
			return err
		}
		return t.daemon.whileAlive(ctx, t.daemon.api.AwaitReady)
	})
	t.once("catch-up", "serve", linear, func() error { return t.daemon.awaitBlock(ctx, last(l.history).ref) })
	t.settle(ctx, &l)
	t.importFiles(ctx, &l)
	t.addWatches(ctx)
	t.once("restart", "serve", constant, func() error { return t.restart(ctx, t.daemon) })
	t.connectClient(ctx)
	if t.err != nil {
		return t.err
	}
	t.read(ctx, &l)
	t.export(ctx, &l)
	t.replay(ctx, &l)
	t.backfill(ctx)
	t.prune(ctx)
	return t.err
}

// connectClient follows the last restart, which changes the daemon's port.
func (t *tour) connectClient(ctx context.Context) {
	t.prepare(func() (err error) {
		t.client, err = client.New(t.daemon.url)
		return errors.Join(err, t.awaitRestFor(ctx, t.daemon.child, 1))
	})
}

func (t *tour) settle(ctx context.Context, l *ledger) {
	t.prepare(func() (err error) {
		l.payments, err = t.chain.Payments(t.requests)
		return err
	})
	t.once("registration", "HTTP", linear, func() (err error) {
		l.ids, err = t.daemon.registerBatches(ctx, byRaw(l.payments), 1)
		return err
	})
	if t.err != nil {
		return
	}
	receiver, err := t.subscribe(ctx, t.daemon)
	var webhooks wire.List[wire.Webhook]
	t.err = errors.Join(err, t.daemon.api.Get(ctx, "/v1/webhooks", &webhooks))
	var tip *mainnet.Block
	for some := range slices.Chunk(l.payments, deliverBlockSize) {
		t.prepare(func() (err error) {
			tip, err = t.blockOf(some)
			return errors.Join(err, t.node.flush())
		})
	}
	t.once("settlement and delivery", "webhook", linear, func() error {
		l.webhook = webhooks.Items[0].ID
		err := t.node.announce(refOf(tip))
		for i := 0; i < t.requests && err == nil; i++ {
			_, _, err = nextCompleted(ctx, receiver)
		}
		return err
	})
}

func (t *tour) importFiles(ctx context.Context, l *ledger) {
	var hashes, addresses strings.Builder
	for range t.requests {
		hash, address := t.chain.Unsent()
		l.watched = hexutil.Encode(address[:])
		fmt.Fprintln(&hashes, hash.Hex())
		fmt.Fprintln(&addresses, l.watched)
	}
	file := filepath.Join(t.dir, "import.csv")
	for _, kind := range []struct{ name, command, text string }{
		{"CSV import of requests", "track", hashes.String()}, {"CSV import of watches", "watches add", addresses.String()},
	} {
		t.prepare(func() error { return os.WriteFile(file, []byte(kind.text), 0o600) })
		t.once(kind.name, "CLI", linear, func() error {
			lines, err := t.cli(ctx, append(strings.Fields(kind.command), "--chain", "1", "--json", "--csv", file)...)
			return expectCount(lines, t.requests, err)
		})
	}
}

func (t *tour) addWatches(ctx context.Context) {
	watches := make([]wire.NewWatch, t.requests)
	for i := range watches {
		_, address := t.chain.Unsent()
		watches[i] = wire.NewWatch{ChainID: mainnet.ChainID, Address: hexutil.Encode(address[:])}
	}
	t.once("adding watches in batches", "HTTP", linear, func() error {
		for batch := range slices.Chunk(watches, wire.MaxBatchItems) {
			var results struct{ Items []struct{ Status int } }
			err := t.daemon.api.Post(ctx, "/v1/watches/batch", wire.WatchBatch{Items: batch}, &results)
			var created int
			for _, result := range results.Items {
				if result.Status == http.StatusCreated {
					created++
				}
			}
			if err := expectCount(created, len(batch), err); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tour) export(ctx context.Context, l *ledger) {
	transfers := len(l.payments)
	for _, block := range l.history {
		transfers += block.transfers
	}
	t.once("CSV export of requests", "CLI", linear, func() error {
		lines, err := t.cli(ctx, "requests", "--csv")
		return expectCount(lines-1, 2*t.requests, err)
	})
	t.once("CSV export of transfers", "CLI", linear, func() error {
		lines, err := t.cli(ctx, "transfers", "--csv")
		// The payments' blocks have other people's transfers too.
		return expectCount(min(lines-1, transfers), transfers, err)
	})
	t.once("all requests", "Go client", linear, func() error {
		n, err := take(t.client.Requests(ctx, client.RequestFilter{}), math.MaxInt)
		return expectCount(n, 2*t.requests, err)
	})
	t.once("the whole feed", "Go client", linear, func() error {
		n, err := take(t.client.Events(ctx, ""), math.MaxInt)
		return expectCount(n, t.requests, err)
	})
	t.once("the whole feed", "CLI", linear, func() error {
		lines, err := t.cli(ctx, "events", "--json")
		return expectCount(lines, t.requests, err)
	})
}

func (t *tour) replay(ctx context.Context, l *ledger) {
	delivered := func() error {
		return await(ctx, "the deliveries", func(ctx context.Context) (bool, error) {
			pending, err := take(t.client.Deliveries(ctx, l.webhook, wire.DeliveryPending), 1)
			return pending == 0, err
		})
	}
	t.prepare(delivered)
	t.once("replay, until delivered", "Go client", linear, func() error {
		var total int
		for order := (wire.Replay{Status: wire.DeliveryDelivered}); ; {
			reply, err := t.client.Replay(ctx, l.webhook, order)
			if total += reply.Replayed; err != nil || reply.Next == nil {
				return errors.Join(expectCount(total, t.requests, err), delivered())
			}
			order.From = *reply.Next
		}
	})
}

func (t *tour) backfill(ctx context.Context) {
	t.once("backfill", "Go client", linear, func() error {
		watch, err := t.client.CreateWatch(ctx, wire.NewWatch{
			ChainID: mainnet.ChainID, Address: t.chain.BusiestAccount().Hex(), Token: t.chain.BusiestToken().Hex(), FromBlock: new(uint64(1)),
		})
		if err != nil {
			return err
		}
		return await(ctx, "the backfill", func(ctx context.Context) (bool, error) {
			now, err := t.client.Watch(ctx, watch.ID)
			return now.CoveredFrom != nil && *now.CoveredFrom == 1, err
		})
	})
}

// prune calls the store itself, because the daemon would wait for the data to age.
func (t *tour) prune(ctx context.Context) {
	t.prepare(t.daemon.stop)
	if t.err != nil {
		return
	}
	store, err := schema.Open(ctx, t.daemon.database)
	if t.err = err; err != nil {
		return
	}
	defer store.Close()
	conn, err := t.connect(ctx, t.daemon.database)
	if t.err = err; err != nil {
		return
	}
	_, t.err = conn.Exec(ctx, `UPDATE finalityd.partitions SET retired_at = now() - interval '1 hour';
		UPDATE finalityd.webhooks SET position = (SELECT position FROM finalityd.event_counter)`)
	t.once("pruning the index", "store", linear, func() error { return store.DropRetiredPartitions(ctx, mainnet.ChainID) })
	t.once("pruning events", "store", linear, func() (err error) {
		for more := true; more && err == nil; {
			err = store.Write(ctx, func(tx *schema.Tx) (err error) {
				more, err = tx.PruneEvents(ctx, 0)
				return err
			})
		}
		return err
	})
	t.prepare(func() error {
		var left int
		err := conn.QueryRow(ctx, "SELECT (SELECT count(*) FROM finalityd.partitions) + (SELECT count(*) FROM finalityd.events)").Scan(&left)
		return expectCount(left, 1, err) // the newest event stays
	})
}
