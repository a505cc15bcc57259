package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/finalityd/finalityd/wire"
)

// browser is headless Chromium with one page.
type browser struct{ page *rod.Page }

func (r *rig) startBrowser(ctx context.Context) (*browser, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("install Chromium, or give --no-console: %w", err)
	}
	chromium := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).Set("disable-gpu").Set("disable-component-update").
		UserDataDir(filepath.Join(r.dir, "chromium")).Env(append(os.Environ(), "TMPDIR="+r.dir)...)
	address, err := chromium.Launch()
	if err != nil {
		return nil, err
	}
	r.atEnd(func() error {
		chromium.Kill()
		chromium.Cleanup()
		return nil
	})
	remote := rod.New().Context(ctx).ControlURL(address)
	if err := remote.Connect(); err != nil {
		return nil, err
	}
	page, err := remote.Page(proto.TargetCreateTarget{})
	return &browser{page}, err
}

// showRoute sends the event itself, so that the same route can be shown again. Reading innerText forces the layout.
const showRoute = `route => new Promise(resolve => {
	const main = document.querySelector("main");
	main.replaceChildren();
	new MutationObserver((_, observer) => {
		observer.disconnect();
		resolve(main.innerText);
	}).observe(main, { childList: true });
	history.replaceState(null, "", "#" + route);
	dispatchEvent(new HashChangeEvent("hashchange"));
})`

// show returns once the console has drawn a route, which must hold the phrase.
func (b *browser) show(route, phrase string) error {
	page := b.page.Timeout(patience)
	defer page.CancelTimeout()
	shown, err := page.Eval(showRoute, route)
	if err == nil && !strings.Contains(strings.ToLower(shown.Value.Str()), strings.ToLower(phrase)) {
		return fmt.Errorf("%s does not show %q: %.300s", route, phrase, shown.Value.Str())
	}
	return err
}

// browse times each of the console's pages, with all the calls that it makes.
func (t *tour) browse(ctx context.Context, b *browser, l *ledger, deepWatch string) {
	var events wire.List[wire.Event]
	t.prepare(func() error { return t.daemon.api.Get(ctx, "/v1/events", &events) })
	deep := t.deepRequest(ctx, "order=asc")
	t.prepare(func() error { return b.page.Navigate(t.daemon.url) })
	t.prepare(b.page.WaitLoad)
	if t.err != nil {
		return
	}
	oldest, event := byRaw(l.payments[:1])[0].OperationID, events.Items[0].ID
	for _, page := range []struct{ name, route, phrase string }{
		{"chains", "/", "Chain 1"},
		{"a chain", "/chains/1", "Unresolved requests"},
		{"requests", "/requests", "pending"},
		{"unresolved requests", "/requests?status=PENDING,INCLUDED&chain=1", "pending"},
		{"completed requests", "/requests?status=COMPLETED", "executed"},
		{"failed requests", "/requests?status=FAILED", "No requests."},
		{"oldest requests", "/requests?order=asc", "executed"},
		{"a deep page of requests", "/requests?after=" + deep, "executed"},
		{"a request", "/requests/" + l.ids[0], oldest},
		{"dead letters", "/dead-letters", "Nothing is waiting"},
		{"webhooks", "/webhooks", "127.0.0.1"},
		{"a webhook", "/webhooks/" + l.webhook, string(wire.TransactionCompleted)},
		{"a delivery", "/webhooks/" + l.webhook + "/deliveries/" + event, string(wire.TransactionCompleted)},
		{"watches", "/watches", "0x"},
		{"a deep page of watches", "/watches?after=" + deepWatch, "0x"},
		{"search for an operation", "/search?q=" + oldest, "Requests with this operation"},
		{"search for a hash", "/search?q=" + l.payments[0].Hash.Hex(), "Requests with this hash"},
		{"search for an address", "/search?q=" + hexutil.Encode(l.payments[0].From[:]), "Requests with this sender"},
		{"search for an id", "/search?q=" + l.ids[0], oldest},
	} {
		t.repeat(t.calls, page.name, "console", constant, func() error { return b.show(page.route, page.phrase) })
	}
	t.prepare(func() error { return b.page.Navigate("about:blank") })
}
