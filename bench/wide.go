package main

import (
	"context"
	"fmt"
	"time"

	"github.com/finalityd/finalityd/client"
)

type wide struct {
	Requests count `default:"1000" help:"The smaller size: this many settled requests, as many open ones, and as many watches."`
	Blocks   count `default:"20" help:"The smaller history. The larger size has ten times of everything."`
	Calls    count `default:"15" help:"Repeats of each read. The median is shown."`
}

// A job's size at ten times the data, relative to its size at first.
const (
	constant = 1
	linear   = 10
)

// Growth is flagged beyond this multiple of the job's own, unless the excess is too small to tell from noise.
const (
	tolerance = 1.5
	noise     = 2 * time.Millisecond
)

type timing struct {
	name, through string
	job           int
	took          time.Duration
}

func (small timing) outgrownBy(large timing) bool {
	due := small.took * time.Duration(small.job)
	return float64(large.took) > tolerance*float64(due) && large.took-due > noise
}

// tour takes one daemon through every feature, at one size. After an error, further steps do nothing.
type tour struct {
	*rig
	requests, calls int
	daemon          *finalityd
	client          *client.Client
	timings         []timing
	err             error
}

func (w *wide) measure(ctx context.Context, r *rig) error {
	if w.Requests < pageSize {
		progress("warning: with under %d requests, pages grow because they are not yet full", pageSize)
	}
	var timings [2][]timing
	for i, scale := range []int{1, 10} {
		t := &tour{rig: r, requests: scale * int(w.Requests), calls: int(w.Calls)}
		if err := r.scoped(func() error { return t.run(ctx, scale*int(w.Blocks)) }); err != nil {
			return err
		}
		timings[i] = t.timings
	}
	return printGrowth(fmt.Sprintf("Each feature with %d requests and %d blocks, and with ten times that", 2*w.Requests, w.Blocks), "at 10x", timings)
}

// printGrowth sets the timings of a smaller tour beside those of a larger one.
func printGrowth(title, larger string, timings [2][]timing) error {
	t := newTable(title, "", "through", "time", larger, "growth", "of its job", "")
	for i, small := range timings[0] {
		large, flag := timings[1][i], ""
		if small.outgrownBy(large) {
			flag = "GROWS TOO FAST"
		}
		t.add(small.name, small.through, millis(small.took), millis(large.took), ratio(large.took, small.took), fmt.Sprint(small.job, "x"), flag)
	}
	return t.print()
}

// once times work that cannot be repeated.
func (t *tour) once(name, through string, job int, work func() error) {
	t.repeat(1, name, through, job, work)
}

func (t *tour) repeat(times int, name, through string, job int, work func() error) {
	took := make([]time.Duration, times)
	for i := 0; i < times && t.err == nil; i++ {
		start := time.Now()
		if err := work(); err != nil {
			t.err = fmt.Errorf("%s, through %s: %w", name, through, err)
		}
		took[i] = time.Since(start)
	}
	t.timings = append(t.timings, timing{name, through, job, percentile(took, 50)})
}

// prepare runs work that is not timed.
func (t *tour) prepare(work func() error) {
	if t.err == nil {
		t.err = work()
	}
}

func expectCount(got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %d items, not %d", got, want)
	}
	return err
}
