package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sourcegraph/conc"
	"golang.org/x/time/rate"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/intake"
	"github.com/finalityd/finalityd/notify"
	"github.com/finalityd/finalityd/schema"
)

// Node is what the API asks of a chain's nodes.
type Node interface {
	// Receipt returns a nil block unless the transaction is in one that the node has canonical.
	Receipt(ctx context.Context, hash chain.Hash) (block *chain.Ref, succeeded bool, err error)
	HeaderAt(ctx context.Context, number uint64) (chain.Header, error)
}

// Chains is the chains that this replica serves.
type Chains interface {
	// IDs lists the configured chains whose id is known.
	IDs() []uint64
	Node(chainID uint64) (Node, bool)
	// CheckRoute returns nil if bytes for the chain may be saved for that route.
	CheckRoute(chainID uint64, name string) error
	// Ready returns why the replica should get no traffic yet. Anyone can read the reason.
	Ready() error
}

// Config is what a Server is made from. Store and Chains are required.
type Config struct {
	Store  *schema.Store
	Chains Chains
	// MaxWait is the clamp on Prefer: wait.
	MaxWait time.Duration
	// APITokens and AdminTokens are asked on every call, so tokens can change while the server runs.
	APITokens, AdminTokens func() []string
	Limits                 Limits
	Webhooks               *notify.Guard
	// Metrics serves /metrics.
	Metrics    http.Handler
	Registerer prometheus.Registerer
	Version    string
	Log        *slog.Logger
}

// Server answers HTTP calls. Run must be running for waiters to be woken.
type Server struct {
	config Config
	store  *schema.Store
	// routine is store with its plans kept, for the busy paths: intake, requests by id and the index.
	routine *schema.Store
	chains  Chains
	intake  *intake.Intake
	log     *slog.Logger

	mux                     *http.ServeMux
	api                     huma.API
	calls, waiters, streams *seats
	faultLog                rate.Sometimes
	waiting
	// stopping is closed when Run ends.
	stopping chan struct{}
}

// New makes a server with all its routes.
func New(config Config) *Server {
	s := &Server{
		config: config, store: config.Store, routine: config.Store.Routine(), chains: config.Chains, log: config.Log,
		mux: http.NewServeMux(), stopping: make(chan struct{}),
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.config.Webhooks = cmp.Or(config.Webhooks, notify.NewGuard(nil))
	s.intake = intake.New(s.routine, s.chains)
	s.faultLog.Interval = 5 * time.Second
	s.calls, s.waiters, s.streams = config.Limits.seats()
	s.setUpWaiting()
	s.api = humago.New(s.mux, humaConfig(config.Version))

	s.serviceRoutes()
	s.requestReadRoutes()
	s.chainRoutes()
	s.cursorRoutes()
	s.eventRoutes()
	s.requestWriteRoutes()
	s.webhookRoutes()
	s.watchRoutes()
	s.rewindRoutes()
	s.auditRoutes()
	s.ledgerRoutes()

	finishOpenAPI(s.api.OpenAPI())
	return s
}

// Run wakes waiters until ctx ends, and then releases them all, so that shutdown is quick.
func (s *Server) Run(ctx context.Context) {
	defer close(s.stopping)
	var pruning conc.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() { s.pruneKeys(ctx) })
	(&follower{store: s.store.Background(), room: &s.room}).run(ctx)
}
