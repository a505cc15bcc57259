package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/internal/clone"
	"github.com/finalityd/finalityd/wire"
)

type large struct {
	Requests count `default:"1000000" help:"The larger size: this many open requests, and as many watches."`
	Small    count `default:"1000" help:"The smaller size."`
	Calls    count `default:"15" help:"Repeats of each read. The median is shown."`
	Console  bool  `default:"true" negatable:"" help:"Time the console's pages, which needs chromium on PATH."`
}

const (
	// handled is how many requests are settled, and how many items each import has, at both sizes.
	handled = 300
	// deepPage is how many items lie beyond the start of a deep page.
	deepPage = pageSize + pageSize/2
)

func (w *large) measure(ctx context.Context, r *rig) error {
	if min(w.Small, w.Requests) <= deepPage {
		return fmt.Errorf("--small and --requests must be over %d, so that there is a deep page", deepPage)
	}
	var browser *browser
	if w.Console {
		var err error
		if browser, err = r.startBrowser(ctx); err != nil {
			return err
		}
	}
	var timings [2][]timing
	for i, open := range []count{w.Small, w.Requests} {
		t := &tour{rig: r, requests: handled, calls: int(w.Calls)}
		if err := r.scoped(func() error { return t.runAmong(ctx, open, browser) }); err != nil {
			return err
		}
		for j := range t.timings {
			t.timings[j].job = constant // only what lies in the ledger differs
		}
		timings[i] = t.timings
	}
	return printGrowth(fmt.Sprintf("The same work with %d open requests and as many watches, and with %d", w.Small, w.Requests), fmt.Sprint("at ", w.Requests), timings)
}

// runAmong is a tour of a ledger with so many open requests and watches. browser may be nil.
func (t *tour) runAmong(ctx context.Context, open count, browser *browser) (err error) {
	if err := t.newChain(); err != nil {
		return err
	}
	if t.daemon, err = t.following(ctx); err != nil {
		return err
	}
	// The settled requests are the oldest, so that a scan for them would pass all the open ones.
	var l ledger
	t.settle(ctx, &l)
	t.timings = nil
	progress("adding %d requests and as many watches", open)
	t.prepare(func() error { return t.fillRequests(ctx, t.daemon, open) })
	t.prepare(func() error { return t.fillWatches(ctx, t.daemon, open) })
	var watches wire.List[wire.Watch]
	t.prepare(func() error { return t.daemon.api.Get(ctx, "/v1/watches?limit=1", &watches) })

	t.restarts(ctx)
	t.addWatches(ctx)
	t.importFiles(ctx, &l)
	t.prepare(func() error { return t.awaitRestFor(ctx, t.daemon.child, 5) })
	t.connectClient(ctx)
	if t.err != nil {
		return t.err
	}
	deepWatch := clone.ID(watches.Items[0].ID, int(open)-deepPage)
	t.read(ctx, &l)
	t.readDeep(ctx, deepWatch)
	if browser != nil {
		t.browse(ctx, browser, &l, deepWatch)
	}
	return t.err
}

// restarts times each part of a restart. A ready daemon may still have work before it, which the next block shows.
func (t *tour) restarts(ctx context.Context) {
	var rounds [][]timing
	for range 1 + t.calls/5 {
		round := &tour{err: t.err}
		round.once("shutdown", "serve", constant, t.daemon.stop)
		next := t.chain.Next()
		round.prepare(func() error { return errors.Join(t.node.add(next), t.node.announce(refOf(next))) })
		round.once("start-up, until ready", "serve", constant, func() error { return t.restart(ctx, t.daemon) })
		round.once("from then to the next block", "serve", constant, func() error { return t.daemon.awaitBlock(ctx, refOf(next)) })
		rounds, t.err = append(rounds, round.timings), round.err
	}
	for i, part := range rounds[0] {
		part.took = median(rounds, func(round []timing) time.Duration { return round[i].took })
		t.timings = append(t.timings, part)
	}
}

// readDeep times a full page near the far end of each long list.
func (t *tour) readDeep(ctx context.Context, deepWatch string) {
	fullPage := func(name, path string) {
		t.repeat(t.calls, name, "HTTP", constant, func() error {
			var reply wire.List[json.RawMessage]
			err := t.daemon.api.Get(ctx, fmt.Sprint(path, "&limit=", pageSize), &reply)
			return expectCount(len(reply.Items), pageSize, err)
		})
	}
	now := time.Now().UTC()
	for _, filter := range [][2]string{
		{"with no filter", ""},
		{"that are open", "status=PENDING"},
		{"by two statuses", "status=PENDING,INCLUDED"},
		{"that are settled", "status=COMPLETED"},
		{"by chain", "chainId=1"},
		{"by time", "createdAfter=" + now.Add(-24*time.Hour).Format(time.RFC3339) + "&createdBefore=" + now.Add(time.Hour).Format(time.RFC3339)},
	} {
		for _, order := range [][2]string{{"desc", "asc"}, {"asc", "desc"}} {
			after := t.deepRequest(ctx, filter[1]+"&order="+order[1])
			fullPage("deep: requests "+filter[0]+", "+order[0], caller.Requests+"?"+filter[1]+"&order="+order[0]+"&after="+after)
		}
	}
	fullPage("deep: watches with no filter", "/v1/watches?after="+deepWatch)
	fullPage("deep: watches by chain", "/v1/watches?chainId=1&after="+deepWatch)
}

// deepRequest returns a cursor near the start of a list, and so near the end of its reverse.
func (t *tour) deepRequest(ctx context.Context, query string) string {
	var reply struct{ Next string }
	t.prepare(func() error {
		return t.daemon.api.Get(ctx, fmt.Sprint(caller.Requests, "?", query, "&limit=", deepPage), &reply)
	})
	return reply.Next
}
