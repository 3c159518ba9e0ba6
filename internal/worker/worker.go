// Package worker knows each kind of worker: how to start one turn of it, and
// how to read what it prints.
package worker

import (
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"farm/brief"
	"farm/internal/fault"
	"farm/internal/inbox"
	"farm/internal/secret"
	"farm/pairs"
)

// Turn is one call of a worker.
type Turn struct {
	Worker pairs.Worker
	Root   string
	// Dir is the run's private folder, where a conversation is kept.
	Dir string
	// Session is a UUID that stays the same through a run.
	Session string
	// Brief is this turn's file and Report the file to write. Both are absolute.
	Brief, Report string

	Boundary  brief.Boundary
	Protected []string
	ReadOnly  bool
}

// Prompt is the one line that starts the turn.
func (t Turn) Prompt() string { return brief.Prompt(t.Brief) }

// Inbox holds the run's messages for its worker.
func (t Turn) Inbox() inbox.Inbox { return inbox.Inbox(filepath.Join(t.Dir, "inbox")) }

// Output is where a turn's news goes.
type Output struct {
	Masker secret.Masker
	// Screen takes a program's own drawing.
	Screen io.Writer
	// Log takes clean lines for the log, and Print for both log and screen.
	Log, Print func(lines string)
	// Spent takes the usage of each call to the model.
	Spent func(Usage)
}

// Result is how a turn ended.
type Result struct {
	// Model is the one that answered, if the worker says so.
	Model string
	// Failure is empty if the worker ended its turn by itself and in good order.
	Failure string
}

// A Driver runs one kind of worker.
type Driver interface {
	// Check says why the worker cannot start in root.
	Check(w pairs.Worker, root string) error
	// Metered reports whether the worker may tell what it costs.
	Metered(w pairs.Worker) bool
	Argv(turn Turn) []string
	// Begin prepares a turn, and returns the reader of its output.
	Begin(turn Turn, out Output) (Reader, error)
}

// A Reader follows one turn through what the worker prints.
type Reader interface {
	io.Writer
	End(exitCode int) Result
}

// For returns the driver of a worker.
func For(w pairs.Worker) Driver {
	switch {
	case len(w.Config.Command) > 0:
		return command{}
	case w.CLI == "builtin":
		return builtin{}
	case w.CLI == "claude":
		return claude{}
	case w.CLI == "codex":
		return codex{}
	}
	return pi{} // The configuration lets no other name through without a command.
}

// Installs has the command that installs each agent CLI that farm has a driver for.
var Installs = map[string]string{
	"pi":     "npm install -g @earendil-works/pi-coding-agent",
	"claude": "npm install -g @anthropic-ai/claude-code",
	"codex":  "npm install -g @openai/codex",
}

func checkInstalled(program, root string) error {
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(root, program)
	}
	if _, err := exec.LookPath(program); err == nil {
		return nil
	}
	missing := fault.New("the worker's program %s is not installed, or not on PATH", program)
	if install, known := Installs[program]; known {
		return missing.WithHint("install it with `%s`, or choose another worker in %s (`farm init` writes a start)", install, pairs.UserFile())
	}
	return missing.WithHint("install it, or correct the command in %s", pairs.UserFile())
}
