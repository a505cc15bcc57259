package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/finalityd/finalityd/indexer"
	"github.com/finalityd/finalityd/schema"
)

// rpcMethods is every method that the daemon calls. Prometheus cannot see the increase that creates a series.
var rpcMethods = []string{
	"debug_traceBlockByHash", "debug_traceTransaction", "eth_call", "eth_chainId", "eth_getBalance", "eth_getBlockByHash",
	"eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getCode", "eth_getLogs", "eth_getTransactionByHash", "eth_getTransactionCount",
	"eth_getTransactionReceipt", "eth_sendRawTransaction", "eth_sendRawTransactionSync", "eth_subscribe", "web3_clientVersion",
}

// Metrics is a registry with the daemon's own series. Other packages register theirs with it.
type Metrics struct {
	*prometheus.Registry
	stored      *stored
	calls       *prometheus.CounterVec
	callSeconds *prometheus.HistogramVec
	commits     *prometheus.HistogramVec
	settlements *prometheus.HistogramVec
	reorgDepths *prometheus.HistogramVec
}

// New returns a registry that shares nothing with any other.
func New(store *schema.Store, version string) *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry(), stored: &stored{store: store, chains: map[uint64]*chainState{}}}
	m.MustRegister(m.stored, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(m.Registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "finalityd_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}
	m.calls = add.NewCounterVec(prometheus.CounterOpts{
		Name: "finalityd_rpc_calls_total", Help: "Calls that this replica made to nodes and routes.",
	}, []string{"chain_id", "endpoint", "method", "result"})
	m.callSeconds = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "finalityd_rpc_call_duration_seconds", Help: "How long calls to nodes and routes took.", Buckets: buckets,
	}, []string{"chain_id", "endpoint"})
	m.commits = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "finalityd_commit_duration_seconds", Help: "How long this replica's commits to the index took.", Buckets: buckets,
	}, []string{"chain_id"})
	m.settlements = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "finalityd_settlement_seconds", Help: "Time from registration to a final verdict that this replica reached.",
		Buckets: []float64{.1, .5, 1, 2.5, 5, 15, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 21600, 86400},
	}, []string{"chain_id"})
	m.reorgDepths = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "finalityd_reorg_depth_blocks", Help: "Blocks undone by each reorg that this replica wrote.",
		Buckets: []float64{1, 2, 5, 10, 25, 50, 100, 500},
	}, []string{"chain_id"})
	return m
}

// Handler serves a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// AddChain starts a chain's series, and returns the observer of its commits.
func (m *Metrics) AddChain(id uint64, staleHeadAfter time.Duration) (onCommit func(indexer.CommitSummary)) {
	m.stored.add(id, staleHeadAfter)
	chain := chainLabel(id)
	commits, settlements, reorgDepths := m.commits.WithLabelValues(chain), m.settlements.WithLabelValues(chain), m.reorgDepths.WithLabelValues(chain)
	return func(commit indexer.CommitSummary) {
		commits.Observe(commit.Took.Seconds())
		if commit.ReorgDepth > 0 {
			reorgDepths.Observe(float64(commit.ReorgDepth))
		}
		for _, took := range commit.Settled {
			settlements.Observe(took.Seconds())
		}
	}
}

// AddEndpoint starts an endpoint's series.
func (m *Metrics) AddEndpoint(chainID uint64, endpoint string) {
	m.callSeconds.WithLabelValues(chainLabel(chainID), endpoint)
	for _, result := range []string{"ok", "error", "failed", "rate_limited"} {
		for _, method := range rpcMethods {
			m.calls.WithLabelValues(chainLabel(chainID), endpoint, method, result)
		}
	}
}

// Calls returns the observer of calls to a chain's endpoints. The id is 0 if it is not known.
func (m *Metrics) Calls(chainID uint64) func(endpoint, method, result string, took time.Duration) {
	chain := chainLabel(chainID)
	return func(endpoint, method, result string, took time.Duration) {
		m.calls.WithLabelValues(chain, endpoint, method, result).Inc()
		m.callSeconds.WithLabelValues(chain, endpoint).Observe(took.Seconds())
	}
}

func chainLabel(id uint64) string {
	if id == 0 {
		return "unknown"
	}
	return strconv.FormatUint(id, 10)
}
