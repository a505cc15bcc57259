package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/rpc"
)

// Silence discards notifications until it is called with false. Sockets and subscriptions stay open.
func (p *Proxy) Silence(silent bool) { p.feeds.silent.Store(silent) }

// DropSubscriptions ends the subscriptions without telling anyone. Sockets stay open, and new
// subscriptions work.
func (p *Proxy) DropSubscriptions() {
	for _, f := range p.feeds.all() {
		p.feeds.end(f.id)
	}
}

// Subscriptions counts those that are live, and whose clients have been told so.
func (p *Proxy) Subscriptions() (count int) {
	for _, f := range p.feeds.all() {
		select {
		case <-f.replied:
			count++
		default:
		}
	}
	return count
}

// Announce sends a notification of the test's own to every subscription, even when silenced.
func (p *Proxy) Announce(result any) {
	for _, f := range p.feeds.all() {
		f.notify(JSON(result))
	}
}

// feed is a client's subscription, fed by one of our own at the node.
type feed struct {
	id      string
	client  *socket
	params  []json.RawMessage
	replied <-chan struct{} // no notification may overtake the reply that names the subscription
	source  *rpc.Client     // guarded by feeds.mu
}

type feeds struct {
	silent atomic.Bool
	mu     sync.Mutex
	live   map[string]*feed
}

func (f *feed) notify(result json.RawMessage) {
	<-f.replied
	params := map[string]any{"subscription": f.id, "result": result}
	f.client.send(map[string]any{"jsonrpc": version, "method": "eth_subscription", "params": params})
}

// open starts a feed that lasts no longer than ctx.
func (fs *feeds) open(ctx context.Context, url string, f *feed) Reply {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.id = string(rpc.NewID())
	if err := fs.attach(ctx, url, f); err != nil {
		if refusal, ok := errors.AsType[rpc.Error](err); ok {
			return Failure(refusal.ErrorCode(), refusal.Error())
		}
		return internalError(err)
	}
	fs.live[f.id] = f
	context.AfterFunc(ctx, func() { fs.end(f.id) })
	return Result(f.id)
}

func (fs *feeds) end(id string) (existed bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f, existed := fs.live[id]
	if existed {
		f.source.Close()
		delete(fs.live, id)
	}
	return existed
}

func (fs *feeds) move(url string) (err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.live {
		f.source.Close()
		err = errors.Join(err, fs.attach(context.Background(), url, f))
	}
	return err
}

func (fs *feeds) all() (list []*feed) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.live {
		list = append(list, f)
	}
	return list
}

func (fs *feeds) attach(ctx context.Context, url string, f *feed) error {
	source, err := rpc.DialContext(ctx, url)
	if err != nil {
		return err
	}
	args := make([]any, len(f.params))
	for i, param := range f.params {
		args[i] = param
	}
	results := make(chan json.RawMessage)
	sub, err := source.EthSubscribe(ctx, results, args...)
	if err != nil {
		source.Close()
		return err
	}
	f.source = source
	go fs.relay(f, results, sub.Err())
	return nil
}

func (fs *feeds) relay(f *feed, results <-chan json.RawMessage, ended <-chan error) {
	for {
		select {
		case result := <-results:
			if !fs.silent.Load() {
				f.notify(result)
			}
		case err := <-ended:
			if err != nil { // nil when we closed the source; otherwise the node left, and the client should see that
				_ = f.client.conn.CloseNow()
			}
			return
		}
	}
}
