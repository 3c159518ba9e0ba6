package farm

import (
	"context"
	"fmt"
	"strings"
	"time"

	"farm/internal/text"
	"farm/internal/worker"
	"farm/mux"
)

const (
	// lookEvery is how often an agent's screen is looked at. Its hooks need no timer.
	lookEvery = 400 * time.Millisecond
	// startGrace is how long an agent may say nothing before a person has to look.
	startGrace = 20 * time.Second
)

// watch is one turn of an agent that a person may have to help.
type watch struct {
	*supervisor
	signals *worker.Listener
	// left is the time that the turn still has. It stands still while a person is needed.
	left   time.Duration
	since  time.Time
	asking string
}

// needs records why a person is needed, or with "" that none is any longer.
func (w *watch) needs(why, screen string) {
	if why == w.asking {
		return
	}
	w.asking = why
	event := Event{Kind: Answered, Text: "the worker goes on"}
	if why != "" {
		event = Event{Kind: Asked, Text: fmt.Sprintf("%s, in %s pane %s", why, w.Mux, w.pane), Screen: w.excerpt(screen)}
	}
	if err := w.record(event); err != nil {
		w.end(err)
	}
}

// excerpt is the lower part of a screen, without its blank rows and rules.
func (s *supervisor) excerpt(screen string) string {
	var rows []string
	for row := range strings.Lines(s.masker.Clean(screen)) {
		if strings.Trim(row, " \n─╌━") != "" {
			rows = append(rows, strings.TrimRight(row, " \n"))
		}
	}
	return text.Clip(strings.Join(rows[max(len(rows)-25, 0):], "\n"), 2<<10)
}

// pause waits for a signal, for done, or until it is time for another look.
func (w *watch) pause(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-w.signals.Signalled:
	case <-done:
	case <-time.After(lookEvery):
	}
	if w.asking == "" {
		w.left -= time.Since(w.since)
	}
	if w.since = time.Now(); w.left < 0 {
		return w.timedOut()
	}
	return nil
}

const (
	atDialog   = "the worker waits at a login or trust screen"
	atApproval = "the worker waits for an approval"
)

// attend says what a phase and a screen ask of a person. It reports whether the turn is over.
func (w *watch) attend(screen string, silentFor time.Duration) (over bool) {
	switch phase := w.signals.See(screen); {
	case phase == worker.Asking:
		// The hook runs a moment before the question is drawn.
		if worker.ShowsDialog(screen) || w.signals.Age() > 2*time.Second {
			w.needs(atApproval, screen)
		}
	case phase == worker.Halted && !w.turn().Inbox().Empty():
		return true // The messages are the words that it waits for.
	case phase == worker.Halted && w.signals.Age() > 2*time.Second: // An agent that is being closed says the same.
		w.needs("the worker was interrupted, and waits for words from a person or from `farm send`", screen)
	case phase < worker.Working && worker.ShowsDialog(screen):
		w.needs(atDialog, screen)
	case phase < worker.Working && silentFor > startGrace:
		w.needs("the worker's hooks have not confirmed its prompt, so a person has to look", screen)
	default:
		w.needs("", "")
	}
	return false
}

// callAgent runs one turn of a worker that has an interface of its own.
func (s *supervisor) callAgent(ctx context.Context, agent worker.Agent, turn worker.Turn) (worker.Result, error) {
	signals, err := worker.Listen(agent, turn, s.output())
	if err != nil {
		return worker.Result{}, err
	}
	w := &watch{supervisor: s, signals: signals, left: s.Timeout, since: time.Now()}
	s.watching.Store(true)
	defer s.watching.Store(false)
	run := w.onTerminal
	if s.Mux == mux.Herdr {
		run = w.inHerdr
	}
	failure, err := run(ctx, agent, turn)
	w.needs("", "")
	result := signals.End()
	if failure != "" {
		result.Failure = failure
	} else if signals.Phase() != worker.Done {
		result.Failure = "" // No hook said that it ended, so none said that it failed.
	}
	return result, err
}

// onTerminal starts the agent anew for each turn, with the prompt as an argument.
// So nothing is ever typed into it, and nothing of it lives while the gate runs.
func (w *watch) onTerminal(ctx context.Context, agent worker.Agent, turn worker.Turn) (failure string, err error) {
	for opened := time.Now(); !w.terminal.Watched(); {
		if time.Since(opened) > 5*time.Second {
			w.needs(fmt.Sprintf("%s starts only once it can be seen, so run `%s`; nothing is attached", turn.Worker.CLI, w.command("attach")), "")
		}
		if err := w.pause(ctx, nil); err != nil {
			return "", err
		}
	}
	running, finish := context.WithCancel(ctx)
	var early worker.Result
	var runErr error
	exited := make(chan struct{})
	w.drawing.Store(true)
	go func() {
		defer close(exited)
		early, runErr = w.callProgram(running, agent, turn)
	}()
	defer func() {
		screen, _ := w.terminal.Screen()
		w.lastScreen = w.excerpt(screen)
		finish()
		<-exited
		w.drawing.Store(false)
		w.terminal.Print(mux.ResetModes + "\n")
	}()
	for calm := time.Now(); w.signals.Phase() != worker.Done; {
		screen, _ := w.terminal.Screen()
		if isClosed(exited) && w.signals.Phase() != worker.Done {
			return early.Failure + ": " + text.Line(w.excerpt(screen), 400), runErr
		}
		if worker.ShowsDialog(screen) {
			calm = time.Now()
		}
		if w.attend(screen, time.Since(calm)) {
			break
		}
		if err := w.pause(ctx, exited); err != nil {
			return "", err
		}
	}
	return "", nil
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
