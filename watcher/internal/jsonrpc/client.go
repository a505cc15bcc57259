package jsonrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"
	"golang.org/x/net/http/httpguts"
)

const (
	lightTimeout = 10 * time.Second
	heavyTimeout = 30 * time.Second
	// A batch has the lower bound because it can be split, unless it is just one block with its receipts.
	smallBatch    = 2
	maxBatchReply = 8 << 20
	maxReply      = 64 << 20
	// limitRetries is how often in a row Do waits out a rate limit.
	limitRetries = 3
	maxIdleConns = 16
)

// Config describes a node.
type Config struct {
	URL     string
	Headers map[string]string
	// Budget is the most calls a second, or 0 for no limit.
	Budget float64
	// Observe hears of each call sent. Result is ok, error, rate_limited or failed.
	Observe func(endpoint, method, result string, took time.Duration)
}

// Call is one call and its outcome.
type Call struct {
	Method string
	Params []any
	// Heavy gives the node longer to answer.
	Heavy bool
	// Decode reads a result that is not null. It must keep none of the decoder's bytes.
	Decode func(*jx.Decoder) error
	// Err is the outcome: nil, ErrNull, ErrTooLarge, an *Error, or ErrMalformed with Decode's reason.
	Err error

	answered bool
}

// Client talks to one node. It is safe for concurrent use.
type Client struct {
	name    string
	httpURL string
	header  http.Header
	http    *http.Client
	secrets redactor
	observe func(endpoint, method, result string, took time.Duration)
	pace    *pace

	// sockets is nil for an http(s) URL. With it, calls stay on whichever transport works.
	sockets    *socketPool
	preferHTTP atomic.Bool
	lastID     atomic.Uint64
}

var defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

// New checks the configuration, and does no I/O.
func New(config Config) (*Client, error) {
	target, err := url.Parse(strings.TrimSpace(config.URL))
	if err != nil || defaultPorts[target.Scheme] == "" || target.Hostname() == "" {
		return nil, errors.New("a node's URL must look like ws://host:8546 or https://host/path, with special characters percent-encoded")
	}
	c := &Client{
		name:    net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), defaultPorts[target.Scheme])),
		header:  http.Header{"Content-Type": {"application/json"}, "User-Agent": {"finalityd"}},
		secrets: newRedactor(target, config.Headers),
		observe: config.Observe,
		pace:    newPace(config.Budget),
	}
	if !(config.Budget >= 0) {
		return nil, fmt.Errorf("%s: the budget must be 0 or more calls a second", c.name)
	}
	for name, value := range config.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s: a header's name or value has a character that HTTP does not allow", c.name)
		}
		c.header.Set(name, value)
	}
	if rest, isSocket := strings.CutPrefix(target.Scheme, "ws"); isSocket {
		target.Scheme = "http" + rest
		c.sockets = &socketPool{}
	}
	c.httpURL = target.String()
	c.http = &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: maxIdleConns,
			IdleConnTimeout:     time.Minute,
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSHandshakeTimeout: dialTimeout,
			// A node without TLS is near, and there inflating costs more than all the decoding.
			DisableCompression: target.Scheme == "http",
		},
		// A redirect would hand our headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// Name is the node's host and port.
func (c *Client) Name() string { return c.name }

// CanSubscribe reports whether the URL is a WebSocket's.
func (c *Client) CanSubscribe() bool { return c.sockets != nil }

// BatchLimit is how many calls travel together at present.
func (c *Client) BatchLimit() int { return c.pace.batchLimit() }

// Close releases the connections that are not in use.
func (c *Client) Close() {
	if c.sockets != nil {
		c.sockets.close()
	}
	c.http.CloseIdleConnections()
}

// Once makes a call that may change something: it is never sent twice. The error is the node's
// failure; the call's own is in its Err.
func (c *Client) Once(ctx context.Context, call *Call) error {
	return c.exchange(ctx, []*Call{call}, false)
}

// Do makes calls that only read, in order, in as few batches as the node takes. The error is the
// node's failure; without one, every call has its outcome.
func (c *Client) Do(ctx context.Context, calls ...*Call) error {
	pending := slices.Clone(calls)
	size, shrunk, limited := c.pace.batchLimit(), false, 0
	for len(pending) > 0 {
		batch := pending[:min(size, len(pending))]
		err := c.exchange(ctx, batch, true)
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(call *Call) bool { return call.answered })
		answered := before - len(pending)
		if answered > 0 {
			limited = 0
			// Only an answer proves that the size was at fault, and not the node.
			c.pace.batchWorked(len(batch), size, shrunk)
			shrunk = false
		}
		var limit *limitError
		switch {
		case err == nil:
		case errors.As(err, &limit):
			if limited++; limited > limitRetries || limit.wait > maxWait {
				return err
			}
			if limited > 1 {
				// The batch alone may be more than the node allows in a second.
				size, shrunk = max(1, len(batch)/2), true
			}
		case len(batch) > 1 && errors.Is(err, errRefused):
			size, shrunk = max(len(batch)/2, answered), true
		default:
			return err
		}
	}
	return nil
}

// exchange sends one request. It returns nil only if every call is answered.
func (c *Client) exchange(ctx context.Context, batch []*Call, repeatable bool) error {
	firstID := c.lastID.Add(uint64(len(batch))) - uint64(len(batch)) + 1
	body, err := encode(batch, firstID)
	if err != nil {
		return err
	}
	if err := c.pace.wait(ctx, len(batch)); err != nil {
		return err
	}
	out := request{body: body, repeatable: repeatable, timeout: lightTimeout, maxReply: maxReply}
	if slices.ContainsFunc(batch, func(call *Call) bool { return call.Heavy }) {
		out.timeout = heavyTimeout
	}
	if len(batch) > smallBatch {
		out.maxReply = maxBatchReply
	}

	start := time.Now()
	reply, err := c.send(ctx, out)
	took := time.Since(start)
	switch {
	case err == nil:
		err = c.match(reply.Bytes(), batch, firstID)
		release(reply)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrTooLarge) && len(batch) == 1:
		batch[0].answered, batch[0].Err, err = true, err, nil
	case errors.Is(err, errTimeout) && len(batch) > 1:
		c.pace.shrinkTo(len(batch) / 2)
	}

	var limit *limitError
	if errors.As(err, &limit) {
		c.pace.pause(limit)
	} else if err == nil {
		c.pace.calm()
	}
	if c.observe != nil {
		for _, call := range batch {
			c.observe(c.name, call.Method, call.result(limit != nil), took)
		}
	}
	return err
}

func (call *Call) result(limited bool) string {
	switch {
	case !call.answered && limited:
		return "rate_limited"
	case !call.answered:
		return "failed"
	case call.Err == nil || errors.Is(call.Err, ErrNull):
		return "ok"
	}
	return "error"
}
