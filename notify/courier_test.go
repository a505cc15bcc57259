package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func attemptAt(t *testing.T, server *httptest.Server, timeout time.Duration) wire.DeliveryAttempt {
	defer server.Close()
	c := newCourier(loopback, timeout)
	defer c.transport.CloseIdleConnections()
	target := &schema.WebhookTarget{URL: server.URL, Key: []byte("key"), Headers: map[string]string{"X-Key": "sesame99"}}
	attempt, _ := c.send(t.Context(), target, wire.Event{ID: "evt_1"})
	return attempt
}

// raw answers with the given bytes, and keeps the connection until the courier drops it.
func raw(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, reply)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func TestMisbehavingReceivers(t *testing.T) {
	for name, c := range map[string]struct {
		handler          http.HandlerFunc
		status           int
		response, reason string
	}{
		"garbage":         {handler: raw("sesame99 \x00\xff\r\n\r\n"), reason: "not valid HTTP"},
		"endless headers": {handler: raw("HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", 20_000)), reason: "not valid HTTP"},
		"stalled body":    {handler: raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"), status: 200},
		"upgrade":         {handler: raw("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"), status: 101},
		"hang-up":         {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, reason: "closed the connection"},
		"endless body": {status: 200, response: strings.Repeat("x", excerptBytes), handler: func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, "xxxxxxxxxxxxxxxx")
			}
		}},
		"a secret at the excerpt's end": {status: 200, response: strings.Repeat("x", excerptBytes-6) + "******", handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat("x", excerptBytes-6)+"sesame99")
		}},
		"redirect": {status: 307, reason: "redirects are not followed", handler: func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/", r.URL.Path)
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			attempt := attemptAt(t, httptest.NewServer(c.handler), time.Hour)
			require.Equal(t, c.status, attempt.StatusCode)
			require.Equal(t, c.response, attempt.Response)
			require.Contains(t, attempt.Error, c.reason)
			require.NotContains(t, attempt.Error, "sesame99")
		})
	}
	t.Run("silence", func(t *testing.T) {
		require.Equal(t, "no reply within 50ms", attemptAt(t, httptest.NewServer(raw("")), 50*time.Millisecond).Error)
	})
	t.Run("an untrusted certificate", func(t *testing.T) {
		require.Contains(t, attemptAt(t, httptest.NewTLSServer(raw("")), time.Hour).Error, "certificate")
	})
}

func TestTheFirstRetryIsSoonAndNoneIsLaterThanTenMinutes(t *testing.T) {
	require.Less(t, backoff.After(0), 5*time.Second)
	require.Equal(t, 10*time.Minute, backoff.Jittered(1000, 1))
}
