package broadcast

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/watcher"
)

// A registration waits this long for a route to name its chain, and only one in each pause does.
const (
	probeTimeout = time.Second
	probePause   = 30 * time.Second
)

// Route is a named endpoint that signed bytes may be sent to.
type Route struct {
	Name     string
	Endpoint *watcher.Endpoint
	// ChainID is pinned for a relay that cannot be asked, and otherwise 0.
	ChainID uint64
	// Interval, if set, takes the place of the backoff.
	Interval time.Duration
	// Once stops the resending as soon as the route has replied.
	Once bool
	// Sync opts in to eth_sendRawTransactionSync (EIP-7966).
	Sync bool
}

// Routes is the configured routes and what has been learned of them.
type Routes struct {
	byName map[string]*route
}

type route struct {
	Route
	lastSeen atomic.Uint64 // the chain id, or 0

	probing  sync.Mutex
	probedAt time.Time
}

// NewRoutes does no I/O.
func NewRoutes(routes []Route) *Routes {
	byName := make(map[string]*route, len(routes))
	for _, config := range routes {
		byName[config.Name] = &route{Route: config}
	}
	return &Routes{byName}
}

// Check returns nil if bytes for the chain may be saved for the route. A route that cannot be
// reached passes: it is asked again before anything is sent.
func (r *Routes) Check(chainID uint64, name string) error {
	route, ok := r.byName[name]
	if !ok {
		return fmt.Errorf("no route is named %.40q: the daemon must be started with --route NAME=URL", name)
	}
	if route.lastSeen.Load() != chainID {
		route.probe()
	}
	if served := route.lastSeen.Load(); served != 0 && served != chainID {
		return wrongChain(name, served, chainID)
	}
	return nil
}

func wrongChain(route string, served, wanted uint64) error {
	return fmt.Errorf("the route %q serves chain %d, not %d", route, served, wanted)
}

func (r *route) probe() {
	r.probing.Lock()
	defer r.probing.Unlock()
	if time.Since(r.probedAt) < probePause {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	_, _ = r.chain(ctx)
	r.probedAt = time.Now()
}

// chain returns the id of the chain that the route serves now.
func (r *route) chain(ctx context.Context) (id uint64, err error) {
	if id = r.ChainID; id == 0 {
		if id, err = r.Endpoint.ChainID(ctx); err != nil {
			return 0, err
		}
	}
	r.lastSeen.Store(id)
	return id, nil
}

var backoff = delay.Backoff{First: 2 * time.Second, Longest: 48 * time.Second, Less: 0.25, More: 0.25}

// pause is the time from a request's nth attempt to its next. jitter is from 0 to 1.
func (r *Route) pause(attempts int, jitter float64) time.Duration {
	if r.Interval > 0 {
		return r.Interval
	}
	return backoff.Jittered(attempts-1, jitter)
}
