package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/wire"
)

const (
	// attemptTimeout bounds one attempt, beyond its wait, so that a dead connection is noticed.
	attemptTimeout = 30 * time.Second
	maxRetryAfter  = 255 * time.Second
	maxReplySize   = 256 << 20
	forever        = time.Duration(math.MaxInt64)
)

// call is one use of a route, however many attempts it takes.
type call struct {
	method, path string
	query        url.Values
	body         any
	key          string
	// holdUntil, if set, is when the daemon should stop holding the reply.
	holdUntil time.Time
	retryFor  time.Duration
}

// WriteOption changes one POST.
type WriteOption func(*call)

// WithKey gives a write your own idempotency key, which can outlive your process. Without it a key is made up.
func WithKey(key string) WriteOption { return func(c *call) { c.key = key } }

func (c *Client) get(path string, query url.Values) call {
	return call{method: http.MethodGet, path: path, query: query, retryFor: c.retryFor}
}

func (c *Client) write(method, path string, body any) call {
	return call{method: method, path: path, body: body, retryFor: c.retryFor}
}

func (c *Client) post(path string, body any, options []WriteOption) call {
	post := c.write(http.MethodPost, path, body)
	for _, option := range options {
		option(&post)
	}
	post.key = cmp.Or(post.key, rand.Text())
	return post
}

// pathOf appends escaped segments to a path.
func pathOf(root string, segments ...any) string {
	for _, segment := range segments {
		root += "/" + url.PathEscape(fmt.Sprint(segment))
	}
	return root
}

// queryOf takes names and values by turns, and leaves out the empty values, which the API refuses.
func queryOf(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func numberText(n *uint64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatUint(*n, 10)
}

// transient is a failure that the same call may get past.
type transient struct {
	error
	retryAfter time.Duration
}

// do makes a call, with retries, and decodes its reply.
func do[T any](ctx context.Context, c *Client, call call) (reply T, err error) {
	var body []byte
	if call.body != nil {
		if body, err = json.Marshal(call.body); err != nil {
			return reply, err
		}
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 2, RandomizationFactor: 0.5}
	pauses.Reset()
	for start := time.Now(); ; {
		text, err := c.attempt(ctx, call, body)
		if err == nil {
			if err = json.Unmarshal(text, &reply); err != nil {
				err = fmt.Errorf("the reply is not finalityd's; check the URL: %w", err)
			}
			return reply, err
		}
		failure, retryable := errors.AsType[transient](err)
		if !retryable {
			return reply, err
		}
		pause := max(pauses.NextBackOff(), failure.retryAfter)
		if ctx.Err() == nil && pause < call.retryFor-time.Since(start) {
			c.onRetry(failure.error)
			if delay.Sleep(ctx, pause) {
				continue
			}
		}
		if ended := ctx.Err(); ended != nil && !errors.Is(failure.error, ended) {
			failure.error = fmt.Errorf("%w (%w)", failure.error, ended)
		}
		return reply, &UnavailableError{Key: call.key, Err: failure.error}
	}
}

// attempt returns the body of a successful reply.
func (c *Client) attempt(ctx context.Context, call call, body []byte) ([]byte, error) {
	hold := max(0, time.Until(call.holdUntil))
	ctx, cancel := context.WithTimeout(ctx, hold+attemptTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, call.method, c.base+call.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = call.query.Encode()
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if call.key != "" {
		request.Header.Set("Idempotency-Key", strconv.Quote(call.key))
	}
	if !call.holdUntil.IsZero() {
		request.Header.Set("Prefer", fmt.Sprintf("wait=%.0f", math.Ceil(hold.Seconds())))
	}
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, err
	}
	if err != nil {
		return nil, transient{error: errors.Unwrap(err)} // without the URL, which says nothing new
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	switch {
	case err != nil:
		return nil, transient{error: err}
	case len(text) > maxReplySize:
		return nil, fmt.Errorf("the reply is over %d MiB", maxReplySize>>20)
	case response.StatusCode == http.StatusNoContent && call.method == http.MethodDelete:
		return []byte("null"), nil
	case response.StatusCode/100 != 2:
		return nil, refusal(response, text)
	}
	return text, nil
}

func refusal(response *http.Response, text []byte) error {
	retryAfter := delay.RetryAfter(response.Header, maxRetryAfter)
	if problem := new(wire.Problem); json.Unmarshal(text, problem) == nil && problem.Code != "" {
		if problem.Retryable {
			return transient{problem, retryAfter}
		}
		return problem
	}
	switch status := response.StatusCode; status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests:
		return transient{fmt.Errorf("a proxy answered %d", status), retryAfter}
	default:
		return fmt.Errorf("the reply is not finalityd's; check the URL: status %d: %.100q", status, text)
	}
}
