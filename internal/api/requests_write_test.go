package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/intake/ledgertest"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

type writeChains struct{ Chains }

func (writeChains) Ready() error { return nil }

func (writeChains) IDs() []uint64            { return []uint64{ledgertest.ChainID} }
func (writeChains) Node(uint64) (Node, bool) { return nil, false }

type writeRig struct {
	*ledgertest.Ledger
	t      *testing.T
	server *Server
}

func newWriteRig(t *testing.T) *writeRig {
	t.Parallel()
	ledger := ledgertest.Open(t, pgtest.URL(t))
	server := New(Config{
		Store: ledger.Store, Chains: writeChains{}, MaxWait: time.Minute,
		APITokens: func() []string { return []string{"api"} }, AdminTokens: func() []string { return []string{"admin"} },
	})
	var running conc.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { server.Run(t.Context()) })
	return &writeRig{ledger, t, server}
}

func (r *writeRig) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/v1/transaction-requests"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer api")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorded := httptest.NewRecorder()
	r.server.ServeHTTP(recorded, request)
	return recorded
}

func writeReply[T any](t *testing.T, status int, recorded *httptest.ResponseRecorder) (reply T) {
	t.Helper()
	require.Equal(t, status, recorded.Code, recorded.Body.String())
	require.NoError(t, json.Unmarshal(recorded.Body.Bytes(), &reply))
	return reply
}

func rawRegistration(nonce uint64) string {
	return fmt.Sprintf(`{"chainId":%d,"raw":%q}`, ledgertest.ChainID, ledgertest.Raw(ledgertest.Payment(nonce, 1)))
}

func TestRegisterCarriesTheKeyInForce(t *testing.T) {
	r := newWriteRig(t)
	for nonce, header := range []string{"", `""`, `"k1"`} {
		first := r.post("", "\ufeff"+rawRegistration(uint64(nonce)), keyHeader, header) // the mark does not make it another write
		request, key := writeReply[wire.Request](t, 202, first), first.Header().Get(keyHeader)
		require.Equal(t, request.StatusURL, first.Header().Get("Location"))
		require.NotContains(t, key, `"`)
		require.Equal(t, request, writeReply[wire.Request](t, 202, r.post("", rawRegistration(uint64(nonce)), keyHeader, key)))

		other := r.post("", rawRegistration(99), keyHeader, key)
		require.Equal(t, wire.CodeIdempotencyConflict, writeReply[wire.Problem](t, 409, other).Code)
		require.Equal(t, key, other.Header().Get(keyHeader))
	}
	for _, header := range []string{`"open`, "é", strings.Repeat("k", wire.MaxKeySize+1)} {
		require.Equal(t, keyHeader, writeReply[wire.Problem](t, 400, r.post("", rawRegistration(99), keyHeader, header)).Data["field"])
	}
	writeReply[wire.Problem](t, 413, r.post("", rawRegistration(99)+strings.Repeat(" ", wire.MaxBodySize)))
	require.Equal(t, 3, r.Count("requests"))
}

func TestBatchWaitsForEveryItem(t *testing.T) {
	r := newWriteRig(t)
	ids := []string{
		writeReply[wire.Request](t, 202, r.post("", rawRegistration(0))).TransactionID,
		writeReply[wire.Request](t, 202, r.post("", rawRegistration(1))).TransactionID,
	}
	replied := make(chan *httptest.ResponseRecorder, 1)
	go func() {
		replied <- r.post("/batch", `{"items":[`+rawRegistration(0)+`,{},`+rawRegistration(1)+`]}`, "Prefer", "wait=60")
	}()
	require.Eventually(t, func() bool { return r.server.waiters.taken.Load() == 1 }, time.Minute, time.Millisecond)
	for nonce, id := range ids {
		r.Mine(id, ledgertest.Payment(uint64(nonce), 1), true, ledgertest.Policy)
	}
	items := writeReply[wire.BatchResults](t, 200, <-replied).Items
	require.Equal(t, []int{200, 422, 200}, []int{items[0].Status, items[1].Status, items[2].Status})
	require.Equal(t, wire.Completed, items[2].Request.Status)
	require.Equal(t, "Unprocessable Entity", items[1].Error.Title)
}

func TestReplacementAndActionRoutes(t *testing.T) {
	r := newWriteRig(t)
	id := writeReply[wire.Request](t, 202, r.post("", rawRegistration(0))).TransactionID
	faster := fmt.Sprintf(`{"raw":%q,"relation":"reprice"}`, ledgertest.Raw(ledgertest.Payment(0, 2)))
	require.Len(t, writeReply[wire.Request](t, 202, r.post("/"+id+"/replacements", faster)).TxHashes, 2)
	writeReply[wire.Problem](t, 404, r.post("/f"+id[1:]+"/replacements", faster))

	r.Decide(id, 1, func(request *settle.Request) { request.Reject("no", time.Now()) })
	const retry = `{"action":"retry"}`
	writeReply[wire.Problem](t, 403, r.post("/"+id+"/actions", retry))
	writeReply[wire.Problem](t, 404, r.post("/f"+id[1:]+"/actions", retry, "Authorization", "Bearer admin"))
	require.Equal(t, wire.Pending, writeReply[wire.Request](t, 200, r.post("/"+id+"/actions", retry, "Authorization", "Bearer admin")).Status)
}

func FuzzIdempotencyKey(f *testing.F) {
	for _, seed := range []string{`k1`, `"k1"`, `"\"a\\"`, `" a"`, `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		key, err := parseKey(header)
		if err != nil {
			return
		}
		again, err := parseKey(formatKey(key))
		require.NoError(t, err)
		require.Equal(t, key, again, "the key in a reply names the same write")
	})
}
