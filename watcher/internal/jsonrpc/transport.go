package jsonrpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-faster/jx"

	"github.com/finalityd/finalityd/internal/delay"
)

const dialTimeout = 5 * time.Second

type request struct {
	body       []byte
	repeatable bool
	timeout    time.Duration
	maxReply   int64
}

// send returns the reply to a request, to be released. For a WebSocket URL it starts with the
// transport that last worked.
func (c *Client) send(ctx context.Context, out request) (*bytes.Buffer, error) {
	if c.sockets == nil {
		return c.sendOver(ctx, out, true)
	}
	overHTTP := c.preferHTTP.Load()
	reply, err := c.sendOver(ctx, out, overHTTP)
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrTooLarge) {
		return reply, err
	}
	_, limited := errors.AsType[*limitError](err)
	if limited && overHTTP {
		return nil, err
	}
	if limited || errors.Is(err, errTimeout) || !out.repeatable && !errors.Is(err, errNoSocket) {
		c.preferHTTP.Store(!overHTTP)
		return nil, err
	}
	reply, otherErr := c.sendOver(ctx, out, !overHTTP)
	if otherErr != nil {
		return nil, fmt.Errorf("%w; %w", err, otherErr)
	}
	c.preferHTTP.Store(!overHTTP)
	return reply, nil
}

func (c *Client) sendOver(ctx context.Context, out request, overHTTP bool) (*bytes.Buffer, error) {
	ctx, cancel := context.WithTimeout(ctx, out.timeout)
	defer cancel()
	send := c.sendOnSocket
	if overHTTP {
		send = c.post
	}
	reply, err := send(ctx, out)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%w (%s)", errTimeout, out.timeout)
	}
	return reply, err
}

func (c *Client) post(ctx context.Context, out request) (*bytes.Buffer, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.httpURL, bytes.NewReader(out.body))
	if err != nil {
		return nil, c.secrets.error(err)
	}
	post.Header = c.header.Clone()
	post.Host = c.header.Get("Host")
	if out.repeatable {
		// This sends no header. It lets net/http try again when a kept connection turns out closed.
		post.Header["Idempotency-Key"] = nil
	}
	response, err := c.http.Do(post)
	if err != nil {
		return nil, c.secrets.error(err)
	}
	defer response.Body.Close()
	if err := limitOf(response); err != nil {
		return nil, err
	}
	reply, err := c.readReply(response.Body, response.ContentLength, out.maxReply)
	if err != nil {
		return nil, err
	}
	// Some nodes give a call's own error the status 400 or 500.
	kind := jx.DecodeBytes(reply.Bytes()).Next()
	if (kind == jx.Object || kind == jx.Array) &&
		(response.StatusCode == http.StatusOK || bytes.Contains(reply.Bytes(), []byte(`"jsonrpc"`))) {
		return reply, nil
	}
	release(reply)
	switch response.StatusCode {
	case http.StatusOK:
		return nil, errors.New("the reply over HTTP is not JSON-RPC")
	case http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return nil, refusal(statusOf(response))
	}
	return nil, errors.New(statusOf(response))
}

func statusOf(response *http.Response) string {
	return fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// limitOf returns a *limitError if the response asks us to slow down.
func limitOf(response *http.Response) error {
	wait := delay.RetryAfter(response.Header, maxRetryAfter)
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests, code == http.StatusPaymentRequired,
		code == http.StatusServiceUnavailable && wait > 0:
		return &limitError{reason: statusOf(response), wait: wait}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readReply reads up to limit bytes into a buffer from the pool. The length is -1 if unknown.
func (c *Client) readReply(r io.Reader, length, limit int64) (*bytes.Buffer, error) {
	if length > limit {
		return nil, ErrTooLarge
	}
	reply := buffers.Get().(*bytes.Buffer)
	reply.Grow(int(length) + bytes.MinRead)
	n, err := reply.ReadFrom(io.LimitReader(r, limit+1))
	if err == nil && n <= limit {
		return reply, nil
	}
	release(reply)
	if err != nil {
		return nil, c.secrets.error(err)
	}
	return nil, ErrTooLarge
}

// keptBuffer holds most replies of a catch-up. If larger buffers were kept too, in time all would be.
const keptBuffer = 4 << 20

func release(reply *bytes.Buffer) {
	if reply.Cap() <= keptBuffer {
		reply.Reset()
		buffers.Put(reply)
	}
}
