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
	"farm/internal/fault"
	"farm/internal/journal"
	"farm/mux"
)

// detachKey is Ctrl-], which no agent's interface uses.
const detachKey = 0x1d

type attachCmd struct {
	Task string `arg:"" predictor:"task" help:"Name of the task."`
}

func (*attachCmd) Help() string {
	return "Ctrl-] detaches, and the run goes on.\n\n" + example("farm attach fix-parser")
}

func (cmd *attachCmd) Run(c *console, project farm.Project) error {
	if !isTerminal(os.Stdin) || c.json {
		return fault.New("attach needs a terminal").WithHint("`farm peek %s -f` works anywhere", cmd.Task)
	}
	run, err := project.Latest(cmd.Task)
	if err == nil {
		err = run.CheckAttachable()
	}
	if err != nil {
		return err
	}
	attachment, err := run.Attach()
	if err != nil {
		return err
	}
	if detached, err := view(attachment, readKeys()); detached || err != nil {
		fmt.Fprintln(os.Stderr, "\nfarm: detached; the run goes on")
		return err
	}
	return c.verdict(run.Wait(context.Background(), farm.Patient))
}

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
		fmt.Print(mux.ResetModes)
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
	if verdict, err := run.Wait(context.Background(), farm.Patient); err == nil {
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
