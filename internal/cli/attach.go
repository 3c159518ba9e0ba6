package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"farm/farm"
	"farm/internal/journal"
	"farm/mux"
)

// detachKey is Ctrl-], which no agent's interface uses.
const detachKey = 0x1d

// resetModes turns off what a worker's interface may have turned on: the
// alternate screen, mouse, focus and paste reports, and extended keys.
const resetModes = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[?25h\x1b[0m"

// readKeys delivers what is typed, and closes the channel at the end of stdin.
func readKeys() <-chan []byte {
	keys := make(chan []byte)
	go func() {
		defer close(keys)
		for buffer := make([]byte, 4<<10); ; {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			keys <- bytes.Clone(buffer[:n])
		}
	}()
	return keys
}

// view joins this terminal to a run's. It reports whether the user detached before the end.
func view(attachment *farm.Attachment, keys <-chan []byte) (detached bool, err error) {
	defer attachment.Close()
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return false, err
	}
	defer func() {
		fmt.Print(resetModes)
		err = term.Restore(int(os.Stdin.Fd()), cooked)
	}()
	resized := make(chan os.Signal, 1)
	resized <- syscall.SIGWINCH
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(os.Stdout, attachment) // However it ends, the journal tells how the run did.
	}()
	// A send fails only when the run has ended, and that is seen as the end of its output.
	for {
		select {
		case <-ended:
			return false, nil
		case <-resized:
			cols, rows, _ := term.GetSize(int(os.Stdin.Fd()))
			_ = attachment.Resize(mux.Size{Cols: cols, Rows: rows})
		case typed, open := <-keys:
			if !open || bytes.IndexByte(typed, detachKey) >= 0 {
				return true, nil
			}
			_ = attachment.Type(typed)
		}
	}
}

// showWindow is what a multiplexer's window runs. It closes with a pass.
// Otherwise it stays until a key is pressed or the task goes on.
func showWindow(runDir string) error {
	run, err := farm.OpenRun(runDir)
	if err != nil {
		return err
	}
	keys := readKeys()
	if attachment, err := run.Attach(); err != nil { // The run was quicker than its window.
		tail, _, _ := journal.Tail(run.LogFile(), 200)
		fmt.Print(tail)
	} else if detached, err := view(attachment, keys); detached || err != nil {
		return err
	}
	if verdict, err := run.Wait(context.Background(), func(string) {}); err == nil {
		if verdict.Outcome == farm.Passed {
			return nil
		}
		fmt.Print("\n" + describeVerdict(verdict))
	}
	fmt.Print("\nEnter closes this window. ")
	for !run.Superseded() {
		select {
		case <-keys:
			return nil
		case <-time.After(time.Second):
		}
	}
	return nil
}
