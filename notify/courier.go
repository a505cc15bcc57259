package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	attemptTimeout = 15 * time.Second
	bodyTimeout    = time.Second // the status has decided by then
	maxRetryAfter  = time.Hour
	// The reply is read beyond the excerpt, so that a secret that begins inside it is recognised.
	excerptBytes = 512
	replyBytes   = excerptBytes + maxHeaderBytes
)

// courier makes attempts. It uses a bare transport, which follows no redirect and puts no URL in its errors.
type courier struct {
	transport *http.Transport
	timeout   time.Duration
}

func newCourier(guard *Guard, timeout time.Duration) *courier {
	return &courier{timeout: timeout, transport: &http.Transport{
		DialContext:            (&net.Dialer{Control: guard.control, Timeout: timeout}).DialContext,
		TLSHandshakeTimeout:    timeout,
		MaxIdleConnsPerHost:    4 * maxSending,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 32 << 10,
		DisableCompression:     true,
	}}
}

// send makes one attempt, and returns it with the wait that the receiver asked for.
func (c *courier) send(ctx context.Context, target *schema.WebhookTarget, event wire.Event) (wire.DeliveryAttempt, time.Duration) {
	start := time.Now()
	attempt := wire.DeliveryAttempt{At: start.UTC()}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := signedRequest(ctx, target, event, start)
	if err != nil {
		attempt.Error = "the stored URL, key or event is damaged"
		return attempt, 0
	}
	response, err := c.transport.RoundTrip(request)
	attempt.DurationMs = time.Since(start).Milliseconds()
	if err != nil {
		attempt.Error = c.describe(err)
		return attempt, 0
	}
	defer response.Body.Close()
	attempt.StatusCode = response.StatusCode
	if response.StatusCode/100 == 3 {
		attempt.Error = "redirects are not followed: give the webhook the final URL"
	}
	// After 101 the body is the bare connection, which no context interrupts.
	if response.Body != http.NoBody && response.StatusCode != http.StatusSwitchingProtocols {
		defer time.AfterFunc(bodyTimeout, cancel).Stop()
		reply, _ := io.ReadAll(io.LimitReader(response.Body, replyBytes))
		attempt.Response = excerpt(reply, target, request)
	}
	return attempt, delay.RetryAfter(response.Header, maxRetryAfter)
}

func signedRequest(ctx context.Context, target *schema.WebhookTarget, event wire.Event, now time.Time) (*http.Request, error) {
	body, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	signature, err := sign(target, event.ID, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	header := request.Header
	// This is not sent. It lets the transport try again when an idle connection turns out to be closed.
	header["Idempotency-Key"] = nil
	header.Set("User-Agent", "finalityd")
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, value := range target.Headers {
		header.Set(name, value)
	}
	header.Set("Content-Type", "application/json")
	header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, nil
}

// describe words a failure itself, because the transport's errors quote what the receiver sent.
func (c *courier) describe(err error) string {
	if refused, ok := errors.AsType[*refusedError](err); ok {
		return refused.Error() + ". " + refused.fix()
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot resolve " + failure.Name + ": " + failure.Err
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return "no reply within " + c.timeout.String()
	}
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return clip(failure.Error())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the receiver closed the connection without a reply"
	}
	return "the reply is not valid HTTP, or the TLS handshake failed: check the URL's scheme and port"
}
