package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/finalityd/finalityd/internal/delay"
)

const (
	samples = 90
	mebi    = 1 << 20
)

type soakCommand struct {
	Load      load          `embed:""`
	Duration  time.Duration `default:"30m" help:"How long to run. The index needs about five minutes to level off."`
	Retention time.Duration `default:"2m" help:"The replicas' --retention."`
}

// scraped is what is taken from each replica's metrics.
var scraped = []struct {
	metric, name string
	unit, slack  float64
}{
	{"process_resident_memory_bytes", "resident MiB", mebi, 2},
	{"go_memstats_next_gc_bytes", "heap goal MiB", mebi, 2},
	{"go_goroutines", "goroutines", 1, 4},
	{"process_open_fds", "open files", 1, 4},
}

func (c soakCommand) Run(ctx context.Context, random *rand.Rand) error {
	var all gauges
	err := c.Load.run(ctx, random, []string{"--retention", c.Retention.String()}, func(ctx context.Context, w *world) error {
		for i := range samples {
			if !delay.Sleep(ctx, c.Duration/samples) {
				return ctx.Err()
			}
			if err := errors.Join(w.sampleReplicas(ctx, &all), w.sampleDatabase(ctx, &all)); err != nil {
				return err
			}
			if i%3 == 2 {
				log.Print(all.latest())
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, g := range all {
		middle, last := g.levels()
		log.Printf("%-28s middle third %8.1f   last third %8.1f", g.name, middle, last)
		if !g.flat() {
			err = errors.Join(err, fmt.Errorf("%s grew from %.1f to %.1f", g.name, middle, last))
		}
	}
	return err
}

func (w *world) sampleReplicas(ctx context.Context, all *gauges) error {
	for i, replica := range w.replicas {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+replica.Address+"/metrics", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return err
		}
		for _, s := range scraped {
			series := families[s.metric].GetMetric()
			if len(series) != 1 {
				return fmt.Errorf("the replica does not report %s", s.metric)
			}
			all.add(fmt.Sprintf("replica %d %s", i+1, s.name), s.slack, series[0].GetGauge().GetValue()/s.unit)
		}
	}
	return nil
}

// sampleDatabase leaves the ledger out, which is meant to grow.
func (w *world) sampleDatabase(ctx context.Context, all *gauges) error {
	conn, err := pgx.Connect(ctx, w.database.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var connections, indexSize float64
	err = conn.QueryRow(ctx, `SELECT (SELECT count(*) FROM pg_stat_activity WHERE application_name = 'finalityd'),
		(SELECT sum(pg_total_relation_size(oid)) FROM pg_class
			WHERE relkind = 'r' AND relname ~ '^(blocks|transactions|transfers|locators)_[0-9]+_[0-9]+$')`).Scan(&connections, &indexSize)
	all.add("database connections", 4, connections)
	all.add("index MiB", 0.05, indexSize/mebi)
	return err
}
