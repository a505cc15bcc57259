package watcher_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/testchain/proxy"
	"github.com/finalityd/finalityd/watcher"
	"github.com/finalityd/finalityd/wire"
)

// follower looks at each hint, as the indexer does.
type follower struct {
	*watcher.Watcher
	head atomic.Value
}

func follow(t *testing.T, poll time.Duration, url string) *follower {
	f := &follower{Watcher: open(t, watcher.Config{PollInterval: poll}, url)}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { f.Run(t.Context()) })
	running.Go(func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case <-f.Hints():
			}
			if outlook, err := f.Look(t.Context()); err == nil {
				f.head.Store(outlook.Head.Ref)
			}
		}
	})
	return f
}

func (f *follower) awaitTransport(t *testing.T, want wire.Transport) {
	t.Helper()
	eventually(t, "transport "+string(want), func() bool { got, _ := f.Status(); return got == want })
}

func (f *follower) awaitNextBlock(t *testing.T, c paid) {
	t.Helper()
	want := refOf(c.Mine())
	eventually(t, "the new head", func() bool { return f.head.Load() == want })
}

func isHandshake(r *http.Request) bool { return r.Header.Get("Upgrade") != "" }

func TestANodeThatSpeaksOnlyWebSocket(t *testing.T) {
	c := newPaid(t)
	p := c.proxy(t)
	p.OnHTTP(proxy.When(func(r *http.Request) bool { return !isHandshake(r) }, proxy.Status(404, "")))
	p.OnBatch(proxy.LimitBatch(3))
	f := follow(t, time.Hour, p.WSURL)
	for range 2 {
		f.awaitTransport(t, wire.TransportWS)
		f.awaitNextBlock(t, c)
		c.requireBlock(t, f.Watcher)
		p.Cut()
	}
}

func TestPollingTakesOverFromADroppedSocketAndHandsBack(t *testing.T) {
	c := newPaid(t)
	p := c.proxy(t)
	f := follow(t, 20*time.Millisecond, p.WSURL)
	f.awaitTransport(t, wire.TransportWS)

	restore := p.OnHTTP(proxy.When(isHandshake, proxy.Status(400, "")))
	p.Cut()
	f.awaitTransport(t, wire.TransportPoll)
	f.awaitNextBlock(t, c)
	c.requireBlock(t, f.Watcher)

	restore()
	f.awaitTransport(t, wire.TransportWS)
}

func TestASilentSubscriptionIsNoticedAndRenewed(t *testing.T) {
	c := newPaid(t)
	p := c.proxy(t)
	f := follow(t, 20*time.Millisecond, p.WSURL)
	f.awaitTransport(t, wire.TransportWS)

	p.Silence(true)
	f.awaitNextBlock(t, c)
	f.awaitTransport(t, wire.TransportPoll)
	eventually(t, "a new subscription", func() bool { return p.Count("eth_subscribe") > 1 })

	p.Silence(false)
	eventually(t, "heads by subscription", func() bool {
		_, err := c.Node.Mine()
		transport, _ := f.Status()
		return err == nil && transport == wire.TransportWS
	})
}

func TestAnAnnouncedBlockIsFetchedBeforeItIsAskedForAndOnlyOnce(t *testing.T) {
	c := newPaid(t)
	p := c.proxy(t)
	f := follow(t, time.Hour, p.WSURL)
	f.awaitTransport(t, wire.TransportWS)
	f.awaitNextBlock(t, c)
	require.Zero(t, p.Count("eth_getBlockReceipts"), "nobody has read the block before it")

	number := c.Head().NumberU64()
	_, err := f.Blocks(t.Context(), number, number)
	require.NoError(t, err)
	next := c.Mine()
	eventually(t, "the fetch", func() bool { return p.Count("eth_getBlockReceipts") == 2 })
	blocks, err := f.Blocks(t.Context(), number+1, number+1)
	require.NoError(t, err)
	require.Equal(t, refOf(next), blocks[0].Ref)
	require.Equal(t, 2, p.Count("eth_getBlockReceipts"))
}

func TestCallIsNeverSentTwice(t *testing.T) {
	c := newPaid(t)
	for _, scheme := range []string{"ws", "http"} {
		p := c.proxy(t)
		endpoint, err := watcher.NewEndpoint(watcher.EndpointConfig{URL: scheme + "://" + nameOf(p)})
		require.NoError(t, err)
		t.Cleanup(endpoint.Close)
		id, err := endpoint.ChainID(t.Context())
		require.NoError(t, err)
		require.Equal(t, c.ChainID, id)

		p.On("eth_blockNumber", proxy.Times(1, p.LoseReply()))
		_, err = endpoint.Call(t.Context(), "eth_blockNumber")
		require.Error(t, err)
		require.Equal(t, 1, p.Count("eth_blockNumber"))

		result, err := endpoint.Call(t.Context(), "eth_blockNumber")
		require.NoError(t, err)
		require.Equal(t, `"0x2"`, string(result))
		result, err = endpoint.Call(t.Context(), "eth_getTransactionByHash", chain.Hash{1})
		require.NoError(t, err)
		require.Equal(t, "null", string(result))
		var refusal *watcher.NodeError
		_, err = endpoint.Call(t.Context(), "eth_nothing")
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, -32601, refusal.Code)

		ctx, cancel := context.WithCancel(t.Context())
		p.On("eth_gasPrice", func(context.Context, proxy.Call, func(proxy.Call) proxy.Reply) proxy.Reply {
			cancel()
			<-t.Context().Done()
			return proxy.Result(nil)
		})
		_, err = endpoint.Call(ctx, "eth_gasPrice")
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestAnAnnouncedBlockThatWasOrphanedIsNotReturnedBelowALaterHead(t *testing.T) {
	c := newPaid(t)
	p := c.proxy(t)
	f := follow(t, time.Hour, p.WSURL)
	f.awaitTransport(t, wire.TransportWS)
	tip := c.Head()
	_, err := f.Blocks(t.Context(), tip.NumberU64(), tip.NumberU64())
	require.NoError(t, err)
	f.awaitNextBlock(t, c)
	eventually(t, "the fetch", f.HasFetchedAhead)

	rival := c.MineOn(tip)
	head := c.Mine()
	blocks, err := f.Blocks(t.Context(), rival.NumberU64(), head.NumberU64())
	require.NoError(t, err)
	require.Equal(t, refOf(rival), blocks[0].Ref)
}
