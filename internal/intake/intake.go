package intake

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/sourcegraph/conc/iter"

	"github.com/finalityd/finalityd/internal/batch"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// Chains is what this replica is configured for.
type Chains interface {
	IDs() []uint64
	// CheckRoute returns nil if bytes for the chain may be saved for the route.
	CheckRoute(chainID uint64, name string) error
}

// Intake takes writes. Each method takes the idempotency key in force and the body as it was sent, less any byte order mark.
type Intake struct {
	store  *schema.Store
	chains Chains
	queue  *batch.Batcher[*write, *write]
}

// New does no I/O.
func New(store *schema.Store, chains Chains) *Intake {
	return &Intake{store: store, chains: chains, queue: newQueue(store)}
}

// Register stores a wire.Registration, or attaches to the same one, and returns the request as it stands.
func (in *Intake) Register(ctx context.Context, key string, body []byte) (*wire.Request, error) {
	only := in.prepare(arrive(body))
	if only.registration == nil {
		return nil, only.refusal
	}
	results, err := in.submit(ctx, "register", key, &write{items: []*item{only}})
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].Request, nil
}

// RegisterBatch is Register for each item of a wire.Batch, in order and in one commit.
func (in *Intake) RegisterBatch(ctx context.Context, key string, body []byte) ([]wire.BatchResult, error) {
	return in.submitBatch(ctx, "batch", key, body, "")
}

// Recover is RegisterBatch for an operator who brings back the requests that a restored ledger has lost.
// A hold does not stop it. caller is for the audit trail.
func (in *Intake) Recover(ctx context.Context, key string, body []byte, caller string) ([]wire.BatchResult, error) {
	return in.submitBatch(ctx, "recover", key, body, caller)
}

func (in *Intake) submitBatch(ctx context.Context, route, key string, body []byte, recoveredBy string) ([]wire.BatchResult, error) {
	bodies, err := splitBatch(body)
	if err != nil {
		return nil, err
	}
	arrivals := make([]arrival, len(bodies))
	for i, body := range bodies { // one by one, so that lists keep the batch's order
		arrivals[i] = arrive(body)
	}
	items := iter.Map(arrivals, func(a *arrival) *item { return in.prepare(*a) })
	return in.submit(ctx, route, key, &write{items: items, recoveredBy: recoveredBy})
}

// arrival is a registration's text, with the id and the time that it gets if it is new.
type arrival struct {
	body []byte
	id   uuid.UUID
	at   time.Time
}

func arrive(body []byte) arrival { return arrival{body, uuid.Must(uuid.NewV7()), time.Now().UTC()} }

// item is one registration on its way into the database.
type item struct {
	// registration is nil if the input could not be read.
	*registration
	// request is what will be stored if the registration is new. It is nil if refusal is set.
	request *settle.Request
	refusal *wire.Problem
	essence any
}

// prepare does all that needs no database.
func (in *Intake) prepare(a arrival) *item {
	registration, err := parseRegistration(a.body)
	if err != nil {
		refusal := refusalAt("body", err)
		return &item{refusal: refusal, essence: refusal.Detail}
	}
	// What this replica refuses still goes to the key, which another may have accepted it under.
	prepared := &item{registration: registration, essence: registration.essence()}
	if prepared.refusal = in.checkSetUp(registration); prepared.refusal != nil {
		return prepared
	}
	registration.terms.CreatedAt = a.at
	if prepared.request, err = settle.New(a.id, registration.chainID, registration.terms); err != nil {
		prepared.request, prepared.refusal = nil, refusalAt("body", err)
	}
	return prepared
}

func (in *Intake) checkSetUp(r *registration) *wire.Problem {
	if !slices.Contains(in.chains.IDs(), r.chainID) {
		return &wire.Problem{
			Status: http.StatusNotFound, Code: wire.CodeUnknownChain, Detail: fmt.Sprintf("chain %d is not configured", r.chainID),
			Fix:  "Use a chain that GET /v1/chains lists, or start the daemon with an --rpc for this one. If it has one, /readyz says whether that node has ever answered. Nothing was stored.",
			Data: map[string]any{"field": "chainId", "chainId": r.chainID},
		}
	}
	if r.terms.Route != "" {
		if err := in.chains.CheckRoute(r.chainID, r.terms.Route); err != nil {
			return refusalAt("broadcast", err)
		}
	}
	return nil
}

func (in *Intake) submit(ctx context.Context, route, keyName string, write *write) ([]wire.BatchResult, error) {
	essences := make([]any, len(write.items))
	for i, item := range write.items {
		essences[i] = item.essence
	}
	var err error
	if write.key, err = schema.NewIdempotencyKey(keyName, route, essences); err != nil {
		return nil, err
	}
	if write, err = in.queue.Ask(ctx, write); err != nil {
		return nil, err
	}
	return write.results, write.err
}
