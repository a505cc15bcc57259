package proxy

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/event"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echoNode answers eth_echo with its name and the argument, and announces what a test sends to heads.
type echoNode struct {
	name, url string
	heads     event.FeedOf[int]
}

func (n *echoNode) Echo(text string) string { return n.name + text }

func (n *echoNode) NewHeads(ctx context.Context) (*rpc.Subscription, error) {
	notifier, _ := rpc.NotifierFromContext(ctx)
	sub, heads := notifier.CreateSubscription(), make(chan int)
	source := n.heads.Subscribe(heads)
	go func() {
		defer source.Unsubscribe()
		for {
			select {
			case head := <-heads:
				_ = notifier.Notify(sub.ID, head)
			case <-sub.Err():
				return
			}
		}
	}()
	return sub, nil
}

func newNode(t *testing.T, name string) *echoNode {
	node, server := &echoNode{name: name}, rpc.NewServer()
	require.NoError(t, server.RegisterName("eth", node))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wantsSocket(r) {
			server.WebsocketHandler(nil).ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	t.Cleanup(server.Stop)
	node.url = web.URL
	return node
}

func dial(t *testing.T, url string) *rpc.Client {
	client, err := rpc.Dial(url)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// echo returns the result or the error's text.
func echo(client *rpc.Client, text string) (result string) {
	if err := client.Call(&result, "eth_echo", text); err != nil {
		return "error: " + err.Error()
	}
	return result
}

const batch = `[{"jsonrpc":"2.0","id":1,"method":"eth_echo","params":["x"]},{"jsonrpc":"2.0","id":2,"method":"eth_null"}]`

func postBatch(t *testing.T, p *Proxy) (http.Header, int, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.HTTPURL, strings.NewReader(batch))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Header, response.StatusCode, string(text)
}

func TestCallHooksActOnBothTransports(t *testing.T) {
	p := New(t, newNode(t, "a").url)
	for i, url := range []string{p.HTTPURL, p.WSURL} {
		client := dial(t, url)
		remove := p.On("eth_echo", Rewrite(strings.ToUpper))
		p.On("eth_other", Hang())
		p.On(AnyMethod, Times(1, Fail(-32005, "slow down")))
		p.On("eth_echo", When(func(c Call) bool { return c.Param(0) == "secret" }, Return("lie")))
		require.Equal(t, "error: slow down", echo(client, "x"))
		require.Equal(t, "AX", echo(client, "x"))
		require.Equal(t, "lie", echo(client, "secret"))
		remove()
		require.Equal(t, "ax", echo(client, "x"))
		require.Equal(t, 4, p.Count("eth_echo"))
		require.Equal(t, i == 1, p.Calls(AnyMethod)[0].WebSocket)
		p.Forget()
	}
}

func TestAHeldCallIsSeenAndThenAnswered(t *testing.T) {
	p, release, answer := New(t, newNode(t, "a").url), make(chan struct{}), make(chan string)
	p.On("eth_echo", Delay(time.Millisecond))
	p.On("eth_echo", Hold(release))
	client := dial(t, p.WSURL)
	go func() { answer <- echo(client, "x") }()
	call, err := p.Wait(t.Context(), "eth_echo", 1)
	require.NoError(t, err)
	require.Equal(t, "x", call.Param(0))
	require.ErrorContains(t, client.Call(nil, "eth_other"), "does not exist")
	release <- struct{}{}
	require.Equal(t, "ax", <-answer)
}

func TestBatchesAndResponsesAreBent(t *testing.T) {
	const (
		first  = `{"jsonrpc":"2.0","id":1,"result":"ax"}`
		second = `{"jsonrpc":"2.0","id":2,"result":null}`
	)
	p := New(t, newNode(t, "a").url)
	p.On("eth_null", Return(nil))
	for want, hook := range map[string]BatchHook{
		"[" + first + "," + second + "]": LimitBatch(2),
		"[" + second + "," + first + "]": Reverse(),
		"[" + first + "]":                Shorten(1),
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"batch too large"}}`: LimitBatch(1),
	} {
		p.OnBatch(Times(1, hook))
		_, _, body := postBatch(t, p)
		require.JSONEq(t, want, body)
	}
	require.Equal(t, []int{2, 2, 2, 2}, p.BatchSizes())

	p.OnHTTP(Times(1, Huge(2)))
	p.OnHTTP(Times(1, Body("<html>")))
	p.OnHTTP(Times(1, Status(http.StatusTooManyRequests, "3")))
	header, status, _ := postBatch(t, p)
	require.Equal(t, http.StatusTooManyRequests, status)
	require.Equal(t, "3", header.Get("Retry-After"))
	_, _, body := postBatch(t, p)
	require.Equal(t, "<html>", body)
	_, _, body = postBatch(t, p)
	require.Greater(t, len(body), 2<<20)
	require.Equal(t, 7, p.Requests())
}

func TestAProxyLosesAReplyGoesDownAndComesBack(t *testing.T) {
	p := New(t, newNode(t, "a").url)
	client := dial(t, p.HTTPURL)
	p.On("eth_echo", Times(1, p.LoseReply()))
	require.Contains(t, echo(client, "x"), "error")
	p.Down()
	require.Contains(t, echo(client, "x"), "error")
	require.Equal(t, 1, p.Count("eth_echo"))
	p.Up()
	require.Equal(t, "ax", echo(client, "x"))
}

func TestSubscriptionsAreMovedSilencedDroppedAndCut(t *testing.T) {
	a, b := newNode(t, "a"), newNode(t, "b")
	p := New(t, a.url)
	client, heads := dial(t, p.WSURL), make(chan int, 8)
	sub, err := client.EthSubscribe(t.Context(), heads, "newHeads")
	require.NoError(t, err)
	a.heads.Send(1)
	require.Equal(t, 1, <-heads)

	require.NoError(t, p.SetUpstream(b.url))
	b.heads.Send(2)
	require.Equal(t, 2, <-heads)
	require.Equal(t, 1, p.Subscriptions())

	p.Silence(true)
	b.heads.Send(3)
	require.Never(t, func() bool { return len(heads) > 0 }, 50*time.Millisecond, 5*time.Millisecond)
	p.Announce(4)
	require.Equal(t, 4, <-heads)

	p.DropSubscriptions()
	require.Zero(t, p.Subscriptions())
	require.Equal(t, "bx", echo(client, "x"))
	require.Empty(t, sub.Err())
	p.Cut()
	require.Error(t, <-sub.Err())
}
