package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// Exit is how a program ended.
type Exit struct {
	// Code is the exit status, or 128 plus the signal, as shells report it.
	Code int
	// Cancelled says that the context ended the program.
	Cancelled bool
	// Leftovers counts the processes that it left running, and that were ended.
	Leftovers int
}

// drainLimit bounds the wait for the end of output, which a process outside the
// family may hold open.
const drainLimit = 2 * time.Second

// Await sees a started program, the leader of its own session, to its end. It
// copies output to sink, and returns when the whole family is gone.
func (f Family) Await(ctx context.Context, cmd *exec.Cmd, output *os.File, sink io.Writer) (Exit, error) {
	f.leader = cmd.Process.Pid
	drained, exited := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(sink, output) // On Linux a pty ends with EIO.
	}()
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState tells the same.
	}()

	exit := Exit{Cancelled: f.tend(ctx, exited) != nil}
	ended, err := f.End()
	if err == nil {
		<-exited
		exit.Code = cmd.ProcessState.ExitCode()
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			exit.Code = 128 + int(status.Signal())
		}
	}
	if !exit.Cancelled {
		exit.Leftovers = ended
	}
	select {
	case <-drained:
	case <-time.After(drainLimit):
	}
	output.Close()
	<-drained
	return exit, err
}

// reapDelay gathers many orphans into one listing, and spares it when the one
// that ended is the leader.
const reapDelay = 20 * time.Millisecond

// tend waits for the leader, and meanwhile does init's job for adopted orphans:
// a test that stops a daemon would otherwise wait for ever for it to be gone.
func (f Family) tend(ctx context.Context, exited <-chan struct{}) error {
	childEnded := make(chan os.Signal, 1)
	var reap <-chan time.Time
	if f.Adopted {
		signal.Notify(childEnded, syscall.SIGCHLD)
		defer signal.Stop(childEnded)
		reap = time.After(reapDelay) // for any that ended before now
	}
	for {
		select {
		case <-exited:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-childEnded:
			if reap == nil {
				reap = time.After(reapDelay)
			}
		case <-reap:
			reap = nil
			f.reapOrphans()
		}
	}
}

// Run runs a program without a terminal and with an empty stdin.
func (f Family) Run(ctx context.Context, cmd *exec.Cmd, sink io.Writer) (Exit, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return Exit{}, err
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = input, input, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), input.Close()); err != nil {
		output.Close()
		return Exit{}, err
	}
	return f.Await(ctx, cmd, output, sink)
}
