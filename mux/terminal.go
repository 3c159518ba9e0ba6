package mux

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"farm/internal/proc"
)

// Size is the size of a terminal.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// replayBytes is how much of its past a terminal shows to a new viewer.
const replayBytes = 256 << 10

// Terminal is a run's own terminal. Workers run on its pty one after another,
// and any number of viewers watch.
type Terminal struct {
	mu     sync.Mutex
	size   Size
	pty    *os.File // nil between workers
	recent []byte
	screen screen
	// unanswered is the end of what the worker has printed since it was last typed to.
	unanswered []byte
	viewers    map[chan []byte]bool
	closed     bool
}

// NewTerminal returns a terminal with nothing on it.
func NewTerminal() *Terminal {
	return &Terminal{size: Size{Cols: 120, Rows: 40}, viewers: map[chan []byte]bool{}}
}

// Run runs cmd on a new pty, and copies what it prints to output.
func (t *Terminal) Run(ctx context.Context, family proc.Family, cmd *exec.Cmd, output io.Writer) (proc.Exit, error) {
	t.mu.Lock()
	t.screen.clear()
	master, err := start(cmd, t.size)
	t.pty = master
	t.mu.Unlock()
	if err != nil {
		return proc.Exit{}, err
	}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pty, t.unanswered = nil, nil
	}()
	return family.Await(ctx, cmd, master, output)
}

func start(cmd *exec.Cmd, size Size) (*os.File, error) {
	blocking, err := pty.StartWithSize(cmd, size.winsize())
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	// Closing the file interrupts a read only if Go polls it, which it does for one that does not block.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "pty"), nil
}

func (s Size) winsize() *pty.Winsize { return &pty.Winsize{Cols: uint16(s.Cols), Rows: uint16(s.Rows)} }

// Write shows a program's own output, escape codes and all.
func (t *Terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.add(data)
	if len(t.unanswered) > 16<<10 {
		t.unanswered = t.unanswered[:copy(t.unanswered, t.unanswered[8<<10:])]
	}
	t.unanswered = append(t.unanswered, data...)
	if len(t.viewers) == 0 && t.pty != nil && bytes.Contains(data, []byte("\x1b[6n")) {
		// Programs ask where the cursor is and wait. With no viewer, nobody else would answer.
		go t.pty.WriteString("\x1b[1;1R") //nolint:errcheck // The program may have ended.
	}
	t.show(data)
	return len(data), nil
}

func (t *Terminal) show(data []byte) {
	if len(t.recent) > 2*replayBytes {
		t.recent = t.recent[:copy(t.recent, t.recent[replayBytes:])]
	}
	t.recent = append(t.recent, data...)
	for viewer := range t.viewers {
		select {
		case viewer <- bytes.Clone(data):
		default: // A slow viewer misses output; it never holds up the worker.
		}
	}
}

// Print shows lines of farm's own.
func (t *Terminal) Print(lines string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.show([]byte(strings.ReplaceAll(lines, "\n", "\r\n")))
}

// Screen returns what the last worker has drawn, and whether it still runs.
func (t *Terminal) Screen() (screen string, running bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.text(t.size), t.pty != nil
}

// Unanswered returns the last of what the worker has printed since it was typed to.
func (t *Terminal) Unanswered() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.unanswered)
}

// Watched reports whether a viewer is attached.
func (t *Terminal) Watched() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.viewers) > 0
}

// HidesInput reports whether the worker reads a line without showing it, as for a password.
func (t *Terminal) HidesInput() (hidden bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.control(func(fd int) {
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		hidden = err == nil && modes.Lflag&unix.ECHO == 0 && modes.Lflag&unix.ICANON != 0
	})
	return hidden
}

// control calls use with the pty, if there is one. File.Fd would make the file block again.
func (t *Terminal) control(use func(fd int)) {
	if t.pty == nil {
		return
	}
	if raw, err := t.pty.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) }) // It fails only once the worker has ended.
	}
}

// View copies the recent output and all that follows to w, until the terminal
// closes, ctx ends or w fails.
func (t *Terminal) View(ctx context.Context, w io.Writer) {
	viewer := make(chan []byte, 256)
	t.mu.Lock()
	viewer <- bytes.Clone(t.recent)
	if t.closed {
		close(viewer)
	} else {
		t.viewers[viewer] = true
	}
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.viewers, viewer)
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case data, open := <-viewer:
			if _, err := w.Write(data); err != nil || !open {
				return
			}
		}
	}
}

// Type sends keys to the running worker.
func (t *Terminal) Type(keys []byte) error {
	t.mu.Lock()
	master := t.pty
	t.unanswered = nil
	t.mu.Unlock()
	if master == nil {
		return errors.New("no worker is running just now")
	}
	_, err := master.Write(keys)
	return err
}

// Resize gives this and later workers a viewer's size.
func (t *Terminal) Resize(size Size) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if size.Cols <= 0 || size.Rows <= 0 { // as a new zellij pane reports at first
		return
	}
	t.size = size
	t.control(func(fd int) {
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)}) // The next worker gets it anyway.
	})
}

// Close lets each viewer finish.
func (t *Terminal) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for viewer := range t.viewers {
		close(viewer)
	}
	clear(t.viewers)
}
