package resilience

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/caller"
	"github.com/finalityd/finalityd/internal/fleet"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/internal/testchain"
	"github.com/finalityd/finalityd/wire"
)

// copyBait is sent only by a writer, in the middle of committing blocks.
const copyBait = "COPY finalityd.blocks"

func TestReplicaThatDoesNotWriteServesWaitsAndStreams(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	s.awaitWriter(s.replica(url))
	reader := s.replica(url)
	s.payThrough(reader)

	get, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+reader.Address+"/v1/events", nil)
	require.NoError(t, err)
	get.Header.Set("Accept", "text/event-stream")
	stream, err := (&http.Client{Timeout: fleet.Patience}).Do(get)
	require.NoError(t, err)
	defer stream.Body.Close()

	request, patient := s.pay(), reader.Waiting(50)
	require.NoError(t, patient.Get(t.Context(), fmt.Sprint(s.chainPath(), "/barrier?minBlock=", s.chain.Head().NumberU64()+2), nil))
	require.NoError(t, patient.Get(t.Context(), caller.Requests+"/"+request.TransactionID, &request))
	require.Equal(t, wire.Completed, request.Status)
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), string(wire.TransactionCompleted)); {
		require.True(t, lines.Scan(), "the stream ended: %v", lines.Err())
	}
	s.audit(reader)
	require.False(t, reader.Writes(s.chain.ChainID))
}

func TestChainsSpreadAndComeBackTogether(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	other := testchain.New(t, testchain.Config{ChainID: 7})
	one, two := s.chain.ChainID, other.ChainID
	first := s.replica(url, "--rpc", other.WSURL)
	s.await("one replica to write both chains", func() bool { return first.Writes(one) && first.Writes(two) })
	second := s.replica(url, "--rpc", other.WSURL)
	s.await("each to write one", func() bool {
		return first.Writes(one) != first.Writes(two) && second.Writes(one) != first.Writes(one) && second.Writes(two) != first.Writes(two)
	})
	require.NoError(t, first.Kill())
	s.await("the survivor to write both", func() bool { return second.Writes(one) && second.Writes(two) })
}

func TestBroadcastAndDeliveryMoveOver(t *testing.T) {
	s, url := newStage(t), pgtest.URL(t)
	first := s.replica(url)
	s.awaitWriter(first)
	second := s.replica(url)
	s.payThrough(first, second)

	// No lease of a replica that stopped cleanly is left to run out.
	s.pay()
	require.NoError(t, first.Stop())
	require.Zero(t, s.count(s.connect(url), `finalityd.leases WHERE holder LIKE $1 AND expires_at > now()`, "% "+first.Address+" %"))
	s.awaitCompleted(second, s.pay())

	// What the killed one had sent is forgotten, so its successor has to send it again.
	require.NoError(t, first.Start(t.Context()))
	s.pay()
	require.NoError(t, second.Kill())
	s.chain.ClearPool()
	s.pay()
	s.audit(first)
}

// witness records which replica commits to the tables that only a lease's holder writes.
const witness = `CREATE TABLE witness (replica text);
	CREATE FUNCTION testify() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN INSERT INTO witness VALUES (current_setting('test.replica')); RETURN NULL; END $$;
	CREATE TRIGGER witness AFTER UPDATE ON finalityd.chains FOR EACH ROW EXECUTE FUNCTION testify();
	CREATE TRIGGER witness AFTER INSERT ON finalityd.events FOR EACH ROW EXECUTE FUNCTION testify();
	CREATE TRIGGER witness AFTER INSERT OR UPDATE ON finalityd.deliveries FOR EACH ROW EXECUTE FUNCTION testify();`

func TestFrozenWriterThatWakesWritesNothing(t *testing.T) {
	t.Parallel()
	for name, moment := range map[string]struct{ bait, reply string }{
		"after a commit":       {copyBait, pgtest.CommitReply},
		"inside a transaction": {copyBait, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			url := s.asOrdinaryRole(pgtest.URL(t)) // a takeover must not need a superuser to end the sleeper's session
			db, relay := s.connect(url), pgtest.NewRelay(s, url)
			// The triggers go in while nothing writes.
			require.NoError(t, s.replica(url).Stop())
			s.exec(db, witness)
			sleeper := s.replica(relay.URL() + "&test.replica=sleeper")
			s.awaitWriter(sleeper)
			successor := s.replica(url + "&test.replica=successor")
			s.payThrough(successor)
			s.pay()
			commits := func() int { return s.count(db, `witness WHERE replica = 'sleeper'`) }
			s.await("the witness to see the writer", func() bool { return commits() > 0 })

			s.await("the writer to freeze", relay.Lay(moment.bait, moment.reply, func(*pgtest.Link) { assert.NoError(t, sleeper.Signal(syscall.SIGSTOP)) }))
			s.awaitCompleted(successor, s.pay())
			s.await("every lease to move", func() bool {
				return s.count(db, `finalityd.leases WHERE holder LIKE $1`, "% "+sleeper.Address+" %") == 0
			})
			before := commits()

			require.NoError(t, sleeper.Signal(syscall.SIGCONT))
			s.pay()
			s.audit(successor)
			require.Equal(t, before, commits())
			s.audit(sleeper)
		})
	}
}
