package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os/exec"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
	"github.com/finalityd/finalityd/client"
	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/wire"
)

const pageSize = 100

// listing is one page of a list, as each interface asks for it. All must give the same number of items.
type listing struct {
	name, path, command string
	client              func() (int, error)
}

func page[T any](items iter.Seq2[T, error]) (int, error) { return take(items, pageSize) }

func take[T any](items iter.Seq2[T, error], most int) (n int, err error) {
	for _, err = range items {
		if err != nil {
			break
		}
		if n++; n == most {
			break
		}
	}
	return n, err
}

// cli runs the command line against the daemon, and counts the lines that it prints.
func (t *tour) cli(ctx context.Context, args ...string) (lines int, err error) {
	cmd := exec.CommandContext(ctx, t.Binary, args...)
	cmd.Env = append(plainEnvironment(), "FINALITYD_URL="+t.daemon.url)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("%w: %.500s", err, &complaint)
	}
	return bytes.Count(output, []byte("\n")), nil
}

func (t *tour) read(ctx context.Context, l *ledger) {
	for _, list := range t.listings(ctx, l) {
		var reply struct{ Items []json.RawMessage }
		t.repeat(t.calls, list.name, "HTTP", constant, func() error { return t.daemon.api.Get(ctx, list.path, &reply) })
		t.repeat(t.calls, list.name, "Go client", constant, func() error {
			n, err := list.client()
			return expectCount(n, len(reply.Items), err)
		})
		if list.command != "" {
			t.repeat(1+t.calls/5, list.name, "CLI", constant, func() error {
				lines, err := t.cli(ctx, append(strings.Fields(list.command), "--json")...)
				return expectCount(lines, len(reply.Items), err)
			})
		}
	}
	for _, read := range [][2]string{{"one request", caller.Requests + "/" + l.ids[0]}, {"/metrics", "/metrics"}} {
		t.repeat(t.calls, read[0], "HTTP", constant, func() error { return t.daemon.api.Get(ctx, read[1], nil) })
	}
}

func (t *tour) listings(ctx context.Context, l *ledger) []listing {
	limit := fmt.Sprint(" --limit ", pageSize)
	requests := func(name, query, flags string, filter client.RequestFilter) listing {
		return listing{"requests " + name, caller.Requests + "?" + query, "requests " + flags + limit, func() (int, error) { return page(t.client.Requests(ctx, filter)) }}
	}
	byStatus := func(name string, status wire.Status) listing {
		return requests(name, "status="+string(status), "--status "+strings.ToLower(string(status)), client.RequestFilter{Statuses: []wire.Status{status}})
	}
	transfers := func(name, query, flags string, filter client.TransferFilter) listing {
		return listing{"transfers " + name, "/v1/chains/1/transfers?" + query, "transfers " + flags + limit, func() (int, error) {
			return page(t.client.Transfers(ctx, mainnet.ChainID, filter, client.Condition{}))
		}}
	}
	deliveries := func(status wire.DeliveryStatus) listing {
		return listing{"deliveries, " + string(status), "/v1/webhooks/" + l.webhook + "/deliveries?status=" + string(status), "", func() (int, error) {
			return page(t.client.Deliveries(ctx, l.webhook, status))
		}}
	}
	// The oldest request is the last that a scan from the newest would find.
	oldest := byRaw(l.payments[:1])[0]
	hash, from := l.payments[0].Hash.Hex(), hexutil.Encode(l.payments[0].From[:])
	address, token := t.chain.BusiestAccount().Hex(), t.chain.BusiestToken().Hex()
	now := time.Now().UTC().Truncate(time.Second)
	past, future := now.Add(-24*time.Hour), now.Add(24*time.Hour)
	return []listing{
		requests("with no filter", "", "", client.RequestFilter{}),
		requests("oldest first", "order=asc", "--oldest-first", client.RequestFilter{OldestFirst: true}),
		byStatus("by a common status", wire.Completed),
		byStatus("that are open", wire.Pending),
		byStatus("by a status that none has", wire.DeadLetter),
		requests("by chain", "chainId=1", "--chain 1", client.RequestFilter{ChainID: new(uint64(mainnet.ChainID))}),
		requests("by operation", "operationId="+oldest.OperationID, "--operation "+oldest.OperationID, client.RequestFilter{OperationID: oldest.OperationID}),
		requests("by hash", "hash="+hash, "--hash "+hash, client.RequestFilter{Hash: hash}),
		requests("by sender", "from="+from, "--from "+from, client.RequestFilter{From: from}),
		requests("before the first", "createdBefore="+past.Format(time.RFC3339), "--before "+past.Format(time.RFC3339), client.RequestFilter{CreatedBefore: past}),
		requests("after the last", "createdAfter="+future.Format(time.RFC3339), "--since "+future.Format(time.RFC3339), client.RequestFilter{CreatedAfter: future}),
		{"a request's history", caller.Requests + "/" + l.ids[0] + "/history", "status --history " + l.ids[0], func() (int, error) { return page(t.client.History(ctx, l.ids[0])) }},
		transfers("with no filter", "", "", client.TransferFilter{}),
		transfers("by address", "address="+address, "--address "+address, client.TransferFilter{Address: address}),
		transfers("by token", "token="+token, "--asset "+token, client.TransferFilter{Token: token}),
		transfers("by block", "block=1", "--block 1", client.TransferFilter{Block: new(uint64(1))}),
		{"a page of the feed", "/v1/events", "events" + limit, func() (int, error) { return page(t.client.Events(ctx, "")) }},
		deliveries(wire.DeliveryDelivered),
		deliveries(wire.DeliveryFailed),
		{"watches with no filter", "/v1/watches", "watches list" + limit, func() (int, error) { return page(t.client.Watches(ctx, client.WatchFilter{})) }},
		{"watches by address", "/v1/watches?address=" + l.watched, "watches list --address " + l.watched, func() (int, error) {
			return page(t.client.Watches(ctx, client.WatchFilter{Address: l.watched}))
		}},
		{"chains", "/v1/chains", "chains", func() (int, error) { return page(t.client.Chains(ctx)) }},
	}
}
