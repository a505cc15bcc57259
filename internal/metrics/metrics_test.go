package metrics

import (
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/config"
	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func setUp(t *testing.T) (*Metrics, *schema.Store) {
	store, err := schema.Open(t.Context(), pgtest.URL(t))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	require.NoError(t, store.AddChain(t.Context(), 1, wire.Finalized))
	m := New(store, "test")
	m.AddChain(1, config.Never)
	return m, store
}

// scrape returns the samples by name, without the prefix and chain 1's label.
func scrape(t *testing.T, m *Metrics) map[string]float64 {
	_, err := m.Gather()
	require.NoError(t, err)
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest("GET", "/metrics", nil))
	samples := map[string]float64{}
	for line := range strings.Lines(strings.NewReplacer(`{chain_id="1"}`, "", `chain_id="1",`, "").Replace(reply.Body.String())) {
		if sample, ours := strings.CutPrefix(line, "finalityd_"); ours {
			name, value, _ := strings.Cut(strings.TrimSpace(sample), " ")
			samples[name], err = strconv.ParseFloat(value, 64)
			require.NoError(t, err)
		}
	}
	return samples
}

func TestSeriesStartAtZero(t *testing.T) {
	m, _ := setUp(t)
	m.AddEndpoint(1, "node:8545")
	want := map[string]float64{"database_up": 1, "stale_head_threshold_seconds": math.Inf(1)}
	for _, name := range []string{
		"index_lag_blocks", "index_lag_seconds", "finality_lag_seconds", "chain_halted", "reorgs_total", "oldest_unresolved_seconds",
		`requests{status="PENDING"}`, `requests{status="DEAD_LETTER"}`, "webhook_backlog", "commit_duration_seconds_count",
		`rpc_calls_total{endpoint="node:8545",method="eth_getBlockReceipts",result="failed"}`, "settlement_seconds_count", "reorg_depth_blocks_count",
	} {
		want[name] = 0
	}
	require.Subset(t, scrape(t, m), want)
}

func TestEveryMethodOfTheWatcherIsListed(t *testing.T) {
	files, err := filepath.Glob("../../watcher/*.go")
	require.NoError(t, err)
	method := regexp.MustCompile(`"((?:eth|debug|trace|web3)_[A-Za-z]+)"`)
	var called []string
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range method.FindAllSubmatch(source, -1) {
			called = append(called, string(match[1]))
		}
	}
	require.Contains(t, called, "eth_getBlockReceipts")
	require.Subset(t, rpcMethods, called, "add the method to rpcMethods")
}

func TestStoredCountersAreNotGuessedBeforeTheFirstRead(t *testing.T) {
	m, store := setUp(t)
	store.Close()
	samples := scrape(t, m)
	require.Subset(t, samples, map[string]float64{"database_up": 0})
	require.NotContains(t, samples, "operation_conflicts_total")
}

func TestLagGrowsWithNoWriterAndNoDatabase(t *testing.T) {
	m, store := setUp(t)
	hourAgo := time.Now().Add(-time.Hour)
	require.NoError(t, store.Write(t.Context(), func(tx *schema.Tx) error {
		tx.SaveReport(1, schema.Report{Head: &chain.Ref{Number: 15}, HeadSeenAt: hourAgo, LagSince: hourAgo})
		tx.RecordReorg(wire.Reorg{ChainID: 1, Depth: 2})
		tx.RecordReorg(wire.Reorg{ChainID: 1, Depth: 3})
		return tx.MoveMarks(t.Context(), &schema.Chain{ID: 1}, chain.Marks{Indexed: &chain.Ref{Number: 10}})
	}))
	before := scrape(t, m)
	require.Subset(t, before, map[string]float64{"index_lag_blocks": 5, "chain_has_writer": 0, "reorgs_total": 2, "last_reorg_depth": 3})
	require.GreaterOrEqual(t, before["index_lag_seconds"], 3600.0)
	require.GreaterOrEqual(t, before["head_age_seconds"], 3600.0)

	store.Close()
	after := scrape(t, m)
	require.Subset(t, after, map[string]float64{"database_up": 0, "index_lag_blocks": 5})
	require.Greater(t, after["index_lag_seconds"], before["index_lag_seconds"])
}

func TestLevelChainLagsOnceItsWriterHasLeft(t *testing.T) {
	m, store := setUp(t)
	lease, err := store.TakeLease(t.Context(), schema.ChainLease(1), "a")
	require.NoError(t, err)
	require.Subset(t, scrape(t, m), map[string]float64{"chain_has_writer": 1, "index_lag_seconds": 0})
	require.NoError(t, store.ReleaseLease(t.Context(), lease))
	require.Positive(t, scrape(t, m)["index_lag_seconds"])
}
