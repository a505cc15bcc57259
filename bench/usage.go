package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/finalityd/finalityd/internal/delay"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// process is a process with all its descendants.
type process struct{ pid int }

func processOf(pid int) process { return process{pid} }

func (p process) family() ([]procfs.ProcStat, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var family []procfs.ProcStat
	children := map[int][]procfs.ProcStat{}
	for _, proc := range all {
		stat, err := proc.Stat()
		switch {
		case err != nil: // it has just exited
		case stat.PID == p.pid:
			family = append(family, stat)
		default:
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	if len(family) == 0 {
		return nil, errors.New("a measured process has exited")
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family, nil
}

// cpu includes the children that have exited, such as PostgreSQL's backends: the kernel adds their
// time to their parent's. One that exits during a scan can be missed, so the higher of two counts.
func (p process) cpu() (time.Duration, error) {
	var most int
	for range 2 {
		family, err := p.family()
		if err != nil {
			return 0, err
		}
		var ticks int
		for _, stat := range family {
			ticks += int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
		most = max(most, ticks)
	}
	return time.Duration(most) * clockTick, nil
}

// memory is resident bytes, now and at their peak.
func (p process) memory() (now, peak uint64, err error) {
	family, err := p.family()
	for _, member := range family {
		proc, err := procfs.NewProc(member.PID)
		if err != nil {
			return 0, 0, err
		}
		status, err := proc.NewStatus()
		if err != nil {
			return 0, 0, err
		}
		now, peak = now+status.VmRSS, peak+status.VmHWM
	}
	return now, peak, err
}

// usage is the CPU time of a program and of PostgreSQL.
type usage struct{ program, postgres time.Duration }

func (u usage) total() time.Duration { return u.program + u.postgres }

func (u usage) since(earlier usage) usage {
	return usage{u.program - earlier.program, u.postgres - earlier.postgres}
}

func (r *rig) usage(c *child) (usage, error) {
	program, programErr := c.cpu()
	postgres, postgresErr := r.postgres.cpu()
	return usage{program, postgres}, errors.Join(programErr, postgresErr)
}

// cost runs work and returns the CPU that the child and PostgreSQL used meanwhile.
func (r *rig) cost(c *child, work func() error) (usage, error) {
	before, err := r.usage(c)
	if err != nil {
		return usage{}, err
	}
	if err := work(); err != nil {
		return usage{}, err
	}
	after, err := r.usage(c)
	return after.since(before), err
}

// awaitRest returns once work that was put off is done: a second passes with under 5% of a core used
// and no statement running. A program that never rests is measured as it is, after two minutes.
func (r *rig) awaitRest(ctx context.Context, c *child) error { return r.awaitRestFor(ctx, c, 120) }

func (r *rig) awaitRestFor(ctx context.Context, c *child, seconds int) error {
	for range seconds {
		used, err := r.cost(c, func() error { return pause(ctx, time.Second) })
		if err != nil {
			return err
		}
		_, busy, err := r.postgres.connections(ctx)
		if err != nil || busy == 0 && used.total() < time.Second/20 {
			return err
		}
	}
	progress("warning: %s did not come to rest", c.name)
	return nil
}

// await asks until the answer is yes.
func await(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	for {
		ok, err := done(ctx)
		if ok && err == nil {
			return nil
		}
		if err = errors.Join(err, pause(ctx, 20*time.Millisecond)); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	delay.Sleep(ctx, d)
	return ctx.Err()
}
