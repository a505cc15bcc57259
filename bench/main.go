// Bench measures the finalityd binary against PostgreSQL and a mock node. README.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type options struct {
	Seed       uint64 `default:"1" help:"Decides the blocks and the payments."`
	Binary     string `type:"existingfile" help:"The finalityd to measure. Without it, ./cmd/finalityd is built."`
	Cache      string `type:"path" env:"BENCH_CACHE" placeholder:"DIR" help:"Keep the generated blocks here for later runs."`
	Profile    string `type:"path" placeholder:"DIR" help:"Run finalityd under perf, and write a CPU profile here for each start. It slows the run."`
	Stock      bool   `help:"Give PostgreSQL its own default settings, not the embedded database's."`
	Statements bool   `help:"Show PostgreSQL's time by statement. It slows the run."`
}

var commands struct {
	Options options `embed:""`

	Catchup   catchup   `cmd:"" help:"Index a backlog, beside the floor and any other indexer."`
	Follow    follow    `cmd:"" help:"Time each new head to the barrier and the webhook, with requests open."`
	Register  register  `cmd:"" help:"Register requests, singly and in batches."`
	Deliver   deliver   `cmd:"" help:"Deliver a pile of events to one webhook."`
	Waiters   waiters   `cmd:"" help:"Hold many callers at the barrier and on requests, then release them."`
	Settle    settle    `cmd:"" help:"Settle many requests in one block."`
	Reorg     reorg     `cmd:"" help:"Undo and replace many blocks, beside indexing them."`
	Reads     reads     `cmd:"" help:"Time reads and lists at two sizes of history."`
	Pace      pace      `cmd:"" help:"Measure the worst lag on a fast chain, or on many chains."`
	Libraries libraries `cmd:"" help:"Wait for many pending transactions, beside viem and ethers."`
	Wide      wide      `cmd:"" help:"Time each feature at two sizes, and flag what grows faster than its job."`
	Large     large     `cmd:"" help:"Time start-up, lists, metrics and the console with few requests open, and with very many."`
	Disk      disk      `cmd:"" help:"Measure the bytes that a block and a request take."`

	Node  nodeProcess  `cmd:"" hidden:""`
	Floor floorProcess `cmd:"" hidden:""`
}

// count is a flag that must be 1 or more.
type count int

func (c count) Validate() error {
	if c < 1 {
		return errors.New("must be 1 or more")
	}
	return nil
}

// workload is a command that measures something on a rig.
type workload interface {
	measure(ctx context.Context, r *rig) error
}

func main() {
	parsed := kong.Parse(&commands, kong.UsageOnError())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed output must not end the process while its children run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var err error
	switch command := parsed.Selected().Target.Addr().Interface().(type) {
	case workload:
		err = withRig(ctx, commands.Options, command)
	case interface{ serve(context.Context) error }:
		err = command.serve(ctx)
	}
	stop()
	parsed.FatalIfErrorf(err)
}

// progress goes to standard error, so that standard output holds the tables alone.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
