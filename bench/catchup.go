package main

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/finalityd/finalityd/bench/internal/mainnet"
)

type catchup struct {
	Blocks  count         `default:"1000" help:"The backlog."`
	Rounds  count         `default:"3" help:"Runs of each contestant, in turn. The medians are shown."`
	Latency time.Duration `help:"Also run finalityd from a node this far away, as a round trip."`
	Plot    string        `type:"path" placeholder:"FILE" help:"Also draw the result, as SVG."`

	Peer       string `and:"peer" placeholder:"COMMAND" help:"Another indexer, run by sh with BENCH_RPC_URL, BENCH_WS_URL, BENCH_DATABASE_URL and BENCH_LAST_BLOCK. It starts at block 1 and keeps running."`
	PeerName   string `default:"peer" help:"The peer's name in the result."`
	PeerDone   string `and:"peer" placeholder:"SQL" help:"A cheap query for the highest block that the peer has stored all of."`
	PeerCounts string `and:"peer" placeholder:"SQL" help:"A query for the numbers of transactions and transfers that the peer stored."`
}

func (w *catchup) Validate() error {
	if w.Latency < 0 {
		return errors.New("--latency must not be negative")
	}
	if _, err := os.Stat(filepath.Dir(w.Plot)); err != nil {
		return fmt.Errorf("--plot: %w", err)
	}
	return nil
}

// race is one backlog, which each contestant indexes into an empty database.
type race struct {
	*rig
	blocks                  []summary
	transactions, transfers int
	rowsFile                string
}

type contestant struct {
	name    string
	latency time.Duration
	// run starts the program and returns when it has stored the backlog. check compares what it stored.
	run  func(ctx context.Context, database string) (c *child, check func() error, err error)
	laps []lap
}

type lap struct {
	usage
	took, putOff time.Duration
	memory, disk uint64
}

func (l lap) elapsed() time.Duration { return l.took }

func (w *catchup) measure(ctx context.Context, r *rig) error {
	race, err := newRace(ctx, r, w.Blocks)
	if err != nil {
		return err
	}
	contestants := []*contestant{{name: "floor", run: race.runFloor}, {name: "finalityd", run: race.runFinalityd}}
	if w.Latency > 0 {
		contestants = append(contestants, &contestant{name: fmt.Sprintf("finalityd, %s away", w.Latency), latency: w.Latency, run: race.runFinalityd})
	}
	if w.Peer != "" {
		contestants = append(contestants, &contestant{name: w.PeerName, run: w.peer(race)})
	}
	for round := range w.Rounds {
		for _, c := range contestants {
			if err := r.scoped(func() error { return race.lap(ctx, c) }); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			progress("round %d, %s: %s, %s of CPU", round+1, c.name, seconds(last(c.laps).took), seconds(last(c.laps).total()))
		}
	}
	if err := race.report(contestants); err != nil || w.Plot == "" {
		return err
	}
	return race.plot(w.Plot, contestants)
}

func newRace(ctx context.Context, r *rig, blocks count) (*race, error) {
	file, err := os.Create(filepath.Join(r.dir, "rows"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	race, encoder := &race{rig: r, rowsFile: file.Name()}, gob.NewEncoder(file)
	race.blocks, err = r.grow(ctx, r.chain, int(blocks), func(b *mainnet.Block) error { return encoder.Encode(encodeRows(b)) })
	if err != nil {
		return nil, err
	}
	for _, b := range race.blocks {
		race.transactions += b.header.TransactionCount
		race.transfers += b.transfers
	}
	return race, errors.Join(file.Sync(), r.node.announce(last(race.blocks).ref))
}

func (r *race) lap(ctx context.Context, c *contestant) error {
	database, err := r.newDatabase(ctx, r.postgres)
	if err != nil {
		return err
	}
	before, err := r.postgres.cpu()
	if err = errors.Join(err, r.node.setLatency(c.latency)); err != nil {
		return err
	}
	start := time.Now()
	program, check, err := c.run(ctx, database)
	if err != nil {
		return err
	}
	result := lap{took: time.Since(start)}
	atFinish, finishErr := r.usage(program)
	restErr := r.awaitRest(ctx, program)
	atRest, usageErr := r.usage(program)
	result.usage, result.putOff = atRest.since(usage{postgres: before}), atRest.since(atFinish).total()
	var memoryErr, diskErr error
	_, result.memory, memoryErr = program.memory()
	result.disk, diskErr = r.postgres.diskBytes(ctx)
	if err := errors.Join(finishErr, restErr, usageErr, memoryErr, diskErr); err != nil {
		return err
	}
	c.laps = append(c.laps, result)
	return check()
}

func (r *race) runFinalityd(ctx context.Context, database string) (*child, func() error, error) {
	d, err := r.startFinalityd(database)
	if err != nil {
		return nil, nil, err
	}
	return d.child, func() error { return d.checkIndex(ctx, r.blocks) }, d.catchUp(ctx, last(r.blocks).ref)
}

func (r *race) runFloor(ctx context.Context, database string) (*child, func() error, error) {
	cmd := exec.Command(r.self, "floor", r.node.urls.HTTP, database, r.rowsFile)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	c, err := r.spawn("the floor", cmd)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { output.Close() })()
	_, err = io.Copy(io.Discard, output)
	return c, func() error { return r.checkCounts(ctx, database, floorCounts) }, err
}

func (w *catchup) peer(r *race) func(context.Context, string) (*child, func() error, error) {
	return func(ctx context.Context, database string) (*child, func() error, error) {
		tip := last(r.blocks).number
		cmd := exec.Command("sh", "-c", w.Peer)
		cmd.Env = append(os.Environ(), "BENCH_RPC_URL="+r.node.urls.HTTP, "BENCH_WS_URL="+r.node.urls.WS,
			"BENCH_DATABASE_URL="+database, fmt.Sprint("BENCH_LAST_BLOCK=", tip))
		c, err := r.spawn("the peer", cmd)
		if err != nil {
			return nil, nil, err
		}
		err = c.whileAlive(ctx, func(ctx context.Context) error { return r.awaitStored(ctx, database, w.PeerDone, tip) })
		return c, func() error { return r.checkCounts(ctx, database, w.PeerCounts) }, err
	}
}

const syntaxError = "42601"

// awaitStored polls a query until it gives tip. The query may fail at first: its table has yet to be made.
func (r *race) awaitStored(ctx context.Context, database, query string, tip uint64) error {
	conn, err := r.connect(ctx, database)
	if err != nil {
		return err
	}
	for highest, moved := uint64(0), time.Now(); ; {
		var stored uint64
		err := conn.QueryRow(ctx, query).Scan(&stored)
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		switch {
		case refused && refusal.Code == syntaxError:
			return fmt.Errorf("--peer-done: %w", err)
		case stored >= tip:
			return nil
		case stored > highest:
			highest, moved = stored, time.Now()
		case time.Since(moved) > patience:
			return errors.Join(fmt.Errorf("stuck at block %d by --peer-done", highest), err)
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

func (r *race) checkCounts(ctx context.Context, database, query string) error {
	conn, err := r.connect(ctx, database)
	if err != nil {
		return err
	}
	var transactions, transfers int
	err = conn.QueryRow(ctx, query).Scan(&transactions, &transfers)
	if err == nil && (transactions != r.transactions || transfers != r.transfers) {
		err = fmt.Errorf("stored %d transactions and %d transfers, not %d and %d", transactions, transfers, r.transactions, r.transfers)
	}
	return err
}

func (r *race) report(contestants []*contestant) error {
	t := newTable(fmt.Sprintf("Catch-up: %d blocks, %d transactions, %d transfers, %s of JSON",
		len(r.blocks), r.transactions, r.transfers, megabytes(uint64(r.node.bytes))),
		"", "blocks/s", "time", "vs floor", "CPU", "vs floor", "program", "PostgreSQL", "put off", "peak memory", "database")
	floor := contestants[0].laps
	for _, c := range contestants {
		t.add(c.name, rate(len(r.blocks), median(c.laps, lap.elapsed)),
			seconds(median(c.laps, lap.elapsed)), ratio(median(c.laps, lap.elapsed), median(floor, lap.elapsed)),
			seconds(median(c.laps, lap.total)), ratio(median(c.laps, lap.total), median(floor, lap.total)),
			seconds(median(c.laps, func(l lap) time.Duration { return l.program })),
			seconds(median(c.laps, func(l lap) time.Duration { return l.postgres })),
			seconds(median(c.laps, func(l lap) time.Duration { return l.putOff })),
			megabytes(median(c.laps, func(l lap) uint64 { return l.memory })),
			megabytes(median(c.laps, func(l lap) uint64 { return l.disk })))
	}
	return t.print()
}
