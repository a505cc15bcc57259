package notify

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sourcegraph/conc"

	"github.com/finalityd/finalityd/internal/worker"
	"github.com/finalityd/finalityd/schema"
)

// LeaseName names the lease under which one replica delivers.
const LeaseName = "webhooks"

const (
	eventRetention = 30 * 24 * time.Hour
	pruneInterval  = time.Minute
	pruneRest      = 50 * time.Millisecond // between batches, for deliveries to go on
)

// The results of an attempt, as a label.
const (
	resultDelivered = "delivered"
	resultFailed    = "failed"
)

// Config is what a Dispatcher needs.
type Config struct {
	Store      *schema.Store
	Guard      *Guard
	Registerer prometheus.Registerer // may be nil
	Log        *slog.Logger
}

// Dispatcher delivers events to webhooks, and prunes the event log.
type Dispatcher struct {
	config   Config
	attempts *prometheus.HistogramVec
	latency  prometheus.Histogram
}

// New returns a dispatcher and registers its metrics.
func New(config Config) *Dispatcher {
	metrics := promauto.With(config.Registerer)
	d := &Dispatcher{
		config: config,
		attempts: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "finalityd_webhook_attempt_seconds", Help: "How long receivers took over an attempt, by result: delivered or failed.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}, []string{"result"}),
		latency: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "finalityd_webhook_delivery_seconds", Help: "Time from an event to a receiver's acceptance of it, retries and replays included.",
			Buckets: prometheus.ExponentialBuckets(0.002, 3, 14),
		}),
	}
	for _, result := range []string{resultDelivered, resultFailed} { // so that a rate sees the first attempt
		d.attempts.WithLabelValues(result)
	}
	return d
}

// Run delivers until ctx ends or the lease is lost.
func (d *Dispatcher) Run(ctx context.Context, lease schema.Lease) {
	ctx, cancel := context.WithCancel(ctx)
	var pruner conc.WaitGroup
	defer pruner.Wait()
	defer cancel()
	pruner.Go(func() { d.prune(ctx, lease) })
	d.work(ctx, lease)
}

func (d *Dispatcher) prune(ctx context.Context, lease schema.Lease) {
	worker.Loop{Log: d.config.Log, Trouble: "cannot prune the event log"}.Run(ctx, func() (worker.Rest, error) {
		var more bool
		err := d.config.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) (err error) {
			more, err = tx.PruneEvents(ctx, eventRetention)
			return err
		})
		if err == nil && more {
			return worker.Rest{Firm: pruneRest}, nil
		}
		return worker.Rest{Firm: pruneInterval}, err
	})
}
