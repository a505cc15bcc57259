package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// child is a program that must keep running until the rig stops it.
type child struct {
	process
	name    string
	log     string
	exited  chan struct{}
	status  error
	stopped bool
}

func (r *rig) spawn(name string, cmd *exec.Cmd) (*child, error) {
	log, err := os.CreateTemp(r.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a shell's children stop with it
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	c := &child{process: processOf(cmd.Process.Pid), name: name, log: log.Name(), exited: make(chan struct{})}
	go func() {
		c.status = cmd.Wait()
		close(c.exited)
	}()
	r.atEnd(c.stop)
	return c, nil
}

func (c *child) stop() error {
	if c.stopped {
		return nil
	}
	c.stopped = true
	select {
	case <-c.exited:
		return fmt.Errorf("%s exited early (%v). %s", c.name, c.status, c.logTail()) //nolint:errorlint // the status may be nil
	default:
	}
	err := syscall.Kill(-c.pid, syscall.SIGTERM)
	select {
	case <-c.exited:
		return err
	case <-time.After(30 * time.Second):
		return errors.Join(fmt.Errorf("%s ignored SIGTERM", c.name), syscall.Kill(-c.pid, syscall.SIGKILL))
	}
}

// whileAlive runs work with a context that ends if the child exits.
func (c *child) whileAlive(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-c.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := work(ctx)
	select {
	case <-c.exited: // which explains any failure of the work
		return cmp.Or(c.stop(), err)
	default:
		return err
	}
}

func (c *child) logTail() string {
	text, err := os.ReadFile(c.log)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("The end of its log:\n%s", text[max(0, len(text)-2000):])
}
