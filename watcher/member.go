package watcher

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// minSetback is how long an endpoint that failed a fetch is asked last. A fault that was slow to
// show costs it ten times as long as it cost us.
const minSetback = 10 * time.Second

// longestAbsence is how long an endpoint that is down is waited for, when no other can answer a
// question. It may be the only one with traces, in a restart, and an answer stands for good.
const longestAbsence = 2 * time.Minute

// member is an endpoint and what we know of it.
type member struct {
	*Endpoint
	rank int
	log  *slog.Logger

	mu    sync.Mutex
	state memberState
}

type memberState struct {
	// outlook is from the last probe that worked, which began at seenAt.
	outlook *chain.Outlook
	seenAt  time.Time
	// probing is set while a probe is under way, and closed at its end.
	probing chan struct{}
	genesis chain.Hash
	// client is the node's name for itself. It is read once the node calls its head, or all but, finalized.
	client *string
	// How the last head stands to the one before: it is another, and it is the same or its child.
	moved, steady bool

	// down is why the last probe failed.
	down error
	// downSince is when the probes began to fail.
	downSince time.Time
	// fault is why a fetch failed, and counts until setbackEnds.
	fault       error
	setbackEnds time.Time
	// foreign is set while the node has another chain id or genesis.
	foreign error
	// quarantine is set while the node contradicts a final block. It is out of use only if another
	// node confirms that block. If none does the chain halts, and must be readable after its rewind.
	quarantine error
	outvoted   bool

	// subscribed is set while a subscription is open and not known to be silent.
	subscribed bool
	heardAt    time.Time
	// announced is the height of the head that it announced then.
	announced uint64
	// singleReceiptsUntil is set when the node turns out to lack eth_getBlockReceipts.
	singleReceiptsUntil time.Time
}

func (m *member) snapshot() memberState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// update changes the state, and logs a change of health.
func (m *member) update(change func(*memberState)) {
	m.mu.Lock()
	before := m.state
	change(&m.state)
	after := m.state
	m.mu.Unlock()
	if was, is := cmp.Or(before.foreign, before.quarantine, before.down), cmp.Or(after.foreign, after.quarantine, after.down); was == nil && is != nil {
		m.log.Warn("an endpoint is not healthy", "reason", is)
	} else if was != nil && is == nil {
		m.log.Info("an endpoint is healthy again")
	}
}

// excluded says why the node is not to be asked, if it is not.
func (s memberState) excluded() error {
	if s.foreign == nil && s.outvoted {
		return s.quarantine
	}
	return s.foreign
}

// lacks reports whether the node's head was below a height when it last spoke of it.
func (s memberState) lacks(height uint64) bool {
	if s.heardAt.After(s.seenAt) && s.announced >= height {
		return false
	}
	return s.outlook != nil && s.outlook.Head.Number < height
}

// gone reports whether the node has been down for too long to wait for.
func (s memberState) gone() bool { return s.down != nil && time.Since(s.downSince) > longestAbsence }

// trouble says why the node is asked last, if it is.
func (s memberState) trouble() error {
	if s.down == nil && time.Now().Before(s.setbackEnds) {
		return s.fault
	}
	return s.down
}

func (s memberState) view(name string) wire.Endpoint {
	view := wire.Endpoint{Name: name, State: wire.EndpointHealthy}
	if s.outlook != nil {
		view.Head = s.outlook.Head.View()
	}
	if err := cmp.Or(s.foreign, s.quarantine); err != nil {
		view.State, view.LastError = wire.EndpointQuarantined, err.Error()
	} else if err := s.trouble(); err != nil {
		view.State, view.LastError = wire.EndpointFailing, err.Error()
	}
	return view
}

// try puts a question to the node, and lets the outcome bear on its health.
func try[T any](ctx context.Context, m *member, ask func(*member) (T, error)) (T, error) {
	start := time.Now()
	value, err := ask(m)
	if ctx.Err() == nil && !isAbsence(err) {
		m.update(func(s *memberState) {
			s.fault, s.setbackEnds = err, time.Now().Add(max(minSetback, 10*time.Since(start)))
		})
	}
	return value, err
}
