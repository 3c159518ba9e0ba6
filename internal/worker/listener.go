package worker

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"farm/internal/journal"
	"farm/pairs"
)

// An Agent is a worker with an interface of its own, where a person sees and
// answers its questions. Its hooks, and not its screen, tell how a turn goes.
type Agent interface {
	Driver
	// Args start it in the run's conversation, with no prompt.
	Args(turn Turn) []string
	ear(turn Turn, out Output) (ear, error)
}

// AgentFor returns the agent that w is, if it shows its own interface. pi does so only in herdr.
func AgentFor(w pairs.Worker, inHerdr bool) (Agent, bool) {
	agent, ok := For(w).(Agent)
	return agent, ok && (inHerdr || w.CLI != "pi")
}

// Phase is how far an agent's turn has come.
type Phase int

// The phases.
const (
	Silent  Phase = iota // no hook has run
	Ready                // it has started, and has no prompt yet
	Working              // it has accepted the prompt
	Asking               // it waits at an approval
	Halted               // a person has interrupted it, and it waits for words
	Done
)

// An ear reads one kind of agent's signals.
type ear interface {
	hear(signal []byte) Phase
	// failed reports an end of the turn for which no hook runs.
	failed() bool
	end() Result
}

func signalsFile(runDir string) string { return runDir + "/signals.jsonl" }

// Listener follows one turn of an agent.
type Listener struct {
	// Signalled wakes the caller when there is something to read.
	Signalled <-chan fsnotify.Event

	ear     ear
	file    string
	offset  int64
	phase   Phase
	heard   time.Time
	sawAsk  bool // the question of the Asking phase has been on the screen
	watcher *fsnotify.Watcher
}

// Listen prepares a turn of agent.
func Listen(agent Agent, turn Turn, out Output) (*Listener, error) {
	ear, err := agent.ear(turn, out)
	if err != nil {
		return nil, err
	}
	l := &Listener{ear: ear, file: signalsFile(turn.Dir)}
	if err := os.WriteFile(l.file, nil, 0o600); err != nil {
		return nil, err
	}
	// Where the system has no watch to spare, the caller's own timer finds the signals a little later.
	if l.watcher, err = fsnotify.NewWatcher(); err == nil && l.watcher.Add(l.file) == nil {
		l.Signalled = l.watcher.Events
	}
	return l, nil
}

// Phase reads the signals that have come, and returns the phase.
func (l *Listener) Phase() Phase {
	var signals []json.RawMessage
	signals, l.offset, _ = journal.Read[json.RawMessage](l.file, l.offset) // The deadline ends a turn that cannot be heard.
	for _, signal := range signals {
		// A conversation that is compacted starts again in the middle of a turn.
		if next := l.ear.hear(signal); l.phase != Done && (next != Ready || l.phase == Silent) {
			l.phase, l.heard, l.sawAsk = next, time.Now(), false
		}
	}
	if l.phase >= Working && l.ear.failed() {
		l.phase = Done
	}
	return l.phase
}

// Age is the time since the last signal.
func (l *Listener) Age() time.Duration { return time.Since(l.heard) }

// See corrects the phase by the screen, as no hook runs when a person answers a question.
func (l *Listener) See(screen string) Phase {
	if l.phase == Asking {
		if ShowsDialog(screen) {
			l.sawAsk = true
		} else if l.sawAsk {
			l.phase = Working
		}
	}
	if l.phase == Working && l.sawAsk && strings.Contains(screen, "What should Claude do instead?") {
		return Halted
	}
	return l.phase
}

// End returns how the turn went, and what it took.
func (l *Listener) End() Result {
	if l.watcher != nil {
		go l.watcher.Close() // On Linux that takes a kernel grace period.
	}
	l.Phase()
	return l.ear.end()
}

// dialogs are texts of the screens at which pi, claude, codex and opencode wait for their user.
var dialogs = []string{
	"Trust this folder?", "Trust this repository?", "Trust project folder?", "Do you want to use this API key?",
	"Choose how you want to use Codex", "Select login method", "Hooks need review", "Try new model",
	"Do you want to proceed?", "tab to amend", "Would you like to run the following command?", "Would you like to make the following edits?",
	"enter to confirm", "Permission required",
}

// ShowsDialog reports whether screen has an agent's approval, login or trust dialog.
func ShowsDialog(screen string) bool {
	screen = strings.Join(strings.Fields(screen), " ") // A narrow pane breaks the lines.
	return slices.ContainsFunc(dialogs, func(dialog string) bool { return strings.Contains(screen, dialog) })
}
