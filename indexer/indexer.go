package indexer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// Nodes is what the indexer needs of a chain's endpoints. See watcher.Watcher.
type Nodes interface {
	Hints() <-chan struct{}
	Status() (wire.Transport, []wire.Endpoint)
	TagsMeanNothing() bool
	Look(ctx context.Context) (chain.Outlook, error)
	Blocks(ctx context.Context, from, to uint64) ([]*chain.Block, error)
	Block(ctx context.Context, hash chain.Hash) (*chain.Block, error)
	Header(ctx context.Context, hash chain.Hash) (chain.Header, error)
	HeaderAt(ctx context.Context, number uint64) (chain.Header, error)
	Vouches(ctx context.Context, ref chain.Ref) (bool, error)
	Audit(ctx context.Context, final chain.Ref) (contradicted bool, err error)
	LiftQuarantines()
	Ask(ctx context.Context, questions []chain.Question) map[chain.Question]chain.Answer
}

// Config describes one chain's writer.
type Config struct {
	ChainID uint64
	Store   *schema.Store
	Nodes   Nodes
	Policy  wire.Finality
	// FromBlock is where an empty index starts; nil for the newest final block.
	FromBlock *uint64
	// Retention is how long final blocks stay; zero keeps them.
	Retention       time.Duration
	DeadLetterAfter time.Duration
	PollInterval    time.Duration
	// CallBudget is the endpoints' limit in calls a second, if they have one. It is only logged here.
	CallBudget float64
	Errors     *settle.Errors
	Log        *slog.Logger
	// Watches, if set, has its part in every step.
	Watches *watch.Follower
	// OnCommit, if set, hears of each commit of a step.
	OnCommit func(CommitSummary)
}

// Indexer writes one chain. Step and Run are for one goroutine at a time.
type Indexer struct {
	Config
	status   *status
	progress progress
	sieve    sieve
	// backlog is the last outlook while its head is still far off, which saves asking again.
	backlog *look
	// unrushed is how many blocks are still to go the usual way.
	unrushed int
	// writing keeps a report from overtaking the commit that it describes.
	writing sync.Mutex
}

// New returns the writer of a chain that the store knows.
func New(config Config) *Indexer {
	return &Indexer{Config: config, status: newStatus(config.PollInterval)}
}
