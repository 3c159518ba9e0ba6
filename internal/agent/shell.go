package agent

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"farm/internal/text"
)

const (
	defaultTimeout = 5 * time.Minute
	maxTimeout     = time.Hour
	// A background job may hold the output pipe long after its shell has ended.
	pipeGrace = time.Second
)

func (w *workspace) bash(ctx context.Context, args gjson.Result) (string, error) {
	timeout := defaultTimeout
	if seconds := args.Get("timeout").Float(); seconds > 0 {
		timeout = time.Duration(min(seconds, maxTimeout.Seconds()) * float64(time.Second))
	}
	return w.execute(ctx, timeout, w.root, "bash", "-c", args.Get("command").Str)
}

// search leaves the work to git, which skips ignored files, binary files and
// links, and needs no repository for that.
func (w *workspace) search(ctx context.Context, args gjson.Result) (string, error) {
	p, err := w.readable(args.Get("path").Str)
	if err != nil {
		return "", err
	}
	output, err := w.execute(ctx, defaultTimeout, p.folder, "git", "-c", "core.quotePath=false", "grep",
		"--no-index", "--exclude-standard", "--no-color", "--no-full-name", "-I", "--line-number", "--extended-regexp",
		"-e", args.Get("pattern").Str, "--", "./"+p.name)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "No matches.", nil
	}
	return output, err
}

// execute runs a program with an empty stdin, and returns the start and the end
// of all that it printed.
func (w *workspace) execute(ctx context.Context, timeout time.Duration, folder, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output headAndTail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = folder
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool { return strings.HasPrefix(entry, w.keyVariable+"=") })
	cmd.Stdout, cmd.Stderr = &output, &output
	// A new session is a new process group, and has no terminal: a password
	// prompt fails at once instead of waiting on the worker's pty.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace

	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("timed out after %s", timeout)
	case err != nil && ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	return text.Plain(output.String()), err
}

// headAndTail keeps the two ends of a stream, where the first error and the
// summary are.
type headAndTail struct {
	head, tail []byte
	total      int
}

func (b *headAndTail) Write(data []byte) (int, error) {
	const half = maxOutputBytes / 2
	b.total += len(data)
	toHead := min(half-len(b.head), len(data))
	b.head = append(b.head, data[:toHead]...)
	b.tail = append(b.tail, data[toHead:]...)
	b.tail = slices.Delete(b.tail, 0, max(len(b.tail)-half, 0))
	return len(data), nil
}

func (b *headAndTail) String() string {
	if left := b.total - len(b.head) - len(b.tail); left > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", b.head, left, b.tail)
	}
	return string(b.head) + string(b.tail)
}
