package resilience

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/internal/pgtest"
)

func TestBlackHoleHangsNothing(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	relay := pgtest.NewRelay(s, url)
	r := s.replica(relay.URL())
	s.payThrough(r)
	s.pay()

	lighten := relay.Darken()
	var read sync.WaitGroup
	var readErr error
	read.Go(func() { readErr = r.Get(t.Context(), caller.Requests, nil) })
	payment := s.refused(r)
	s.requireUnavailable(r.Get(t.Context(), "/readyz", nil))
	require.NoError(t, r.Get(t.Context(), "/healthz", nil))
	read.Wait()
	s.requireUnavailable(readErr)

	lighten()
	s.insist(payment)
	s.audit(r)
}

// The lease is renewed over other connections, so no takeover would help.
func TestWriterWhoseOwnConnectionFallsSilentCarriesOn(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	relay := pgtest.NewRelay(s, url)
	r := s.replica(relay.SecureURL())
	s.payThrough(r)
	s.await("a commit to fall silent", relay.Lay(copyBait, "", (*pgtest.Link).Silence))
	s.pay()
	s.audit(r)
}

func TestDroppedConnectionsAndLostRepliesToCommit(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	db, relay := s.connect(url), pgtest.NewRelay(s, url)
	r := s.replica(relay.URL())
	s.payThrough(r)

	for reply, stored := range map[string]int{"": 0, pgtest.CommitReply: 1} {
		payment := s.payer.Sign(0)
		relay.Lay(payment.Operation, reply, (*pgtest.Link).Cut)
		_, err := s.payer.Post(t.Context(), r, payment)
		s.requireUnavailable(err)
		require.Equal(t, stored, s.count(db, `finalityd.requests WHERE operation_id = $1`, payment.Operation))
		request := s.insist(payment)
		require.Equal(t, 1, s.count(db, `finalityd.requests WHERE operation_id = $1 AND id = $2`, payment.Operation, request.TransactionID))
	}
	// The indexer, the sender and the dispatcher each lose a reply too.
	for _, bait := range []string{"INSERT INTO finalityd.events", "finalityd.signed_bytes", "INSERT INTO finalityd.deliveries"} {
		lost := relay.Lay(bait, pgtest.CommitReply, (*pgtest.Link).Cut)
		s.pay()
		s.await("a lost reply after "+bait, lost)
	}
	for range 5 {
		relay.Drop()
		s.pay()
	}
	s.audit(r)
}
