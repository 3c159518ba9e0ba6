package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"farm/internal/proc"
	"farm/internal/text"
	"farm/internal/worker"
	"farm/mux"
)

// herdr starts and prompts agents itself, and one agent takes all of a run's
// turns. What herdr reads from a screen is a hint; the agent's hooks decide.

const (
	// stillFor is how long herdr's "idle" must hold where no hook confirms it.
	stillFor = 3 * time.Second
	// outageLimit lets herdr hand over to a new version of itself.
	outageLimit = 10 * time.Second
)

// herdrWatch adds herdr's view of the agent to a watch.
type herdrWatch struct {
	*watch
	agent    mux.HerdrAgent
	state    mux.HerdrState
	changed  time.Time // of state, or when a dialog was last seen
	answered time.Time
	screen   string
}

func (w *watch) inHerdr(ctx context.Context, agent worker.Agent, turn worker.Turn) (failure string, err error) {
	h := &herdrWatch{watch: w}
	err = h.runTurn(ctx, agent, turn)
	if h.agent.Pane != "" {
		w.lastScreen = w.excerpt(h.agent.Screen())
	}
	if err != nil {
		// An agent that was cut short may still be at work, so it ends. Its pane stays.
		w.family.Spare, w.inPane = w.paneShell(), ""
	}
	ended, endErr := proc.Family{Mark: w.ID, Spare: w.family.Spare}.End()
	if err == nil && ended > 0 {
		w.tell(Noted, leftoversNote)
	}
	if _, planned := errors.AsType[ending](err); err != nil && !planned && ctx.Err() == nil {
		return fmt.Sprintf("%v; its pane shows: %s", err, text.Line(w.lastScreen, 400)), endErr
	}
	return "", cmp.Or(context.Cause(ctx), err, endErr)
}

// paneShell is the process that keeps a herdr pane open.
func (r *Run) paneShell() []int {
	if r.agent == nil {
		return nil
	}
	return []int{r.agent.Shell}
}

func (h *herdrWatch) runTurn(ctx context.Context, agent worker.Agent, turn worker.Turn) error {
	fresh := h.inPane != turn.Worker.String()
	if fresh {
		if err := h.startAgent(ctx, agent, turn); err != nil {
			return err
		}
	}
	h.agent, h.changed, h.answered = *h.Run.agent, time.Now(), time.Now()
	for {
		if err := h.awaitReady(ctx, fresh); err != nil {
			return err
		}
		if fresh {
			// What it has started for its own use, such as MCP servers, is no leftover.
			members, err := proc.Family{Mark: h.ID}.Members()
			if err != nil {
				return err
			}
			h.family.Spare, h.inPane = append([]int{h.agent.Shell}, members...), turn.Worker.String()
		}
		// With these two codes nothing was sent, so it is safe to send again.
		if err := h.prompt(ctx, turn); !slices.Contains([]string{"agent_blocked", "agent_not_ready"}, mux.HerdrCode(err)) {
			return err
		}
		if err := h.pause(ctx, nil); err != nil {
			return err
		}
	}
}

func (h *herdrWatch) startAgent(ctx context.Context, agent worker.Agent, turn worker.Turn) error {
	if err := h.closeAgentPane(); err != nil {
		return err
	}
	var err error
	h.agent, err = mux.OpenHerdrPane(ctx, h.window(), h.env(), h.dir)
	shown := func(text string) error {
		return h.record(Event{Kind: Shown, Pane: h.agent.Pane, Agent: new(h.agent), Text: text})
	}
	if err != nil {
		return err
	}
	if err := shown("shown in herdr pane " + h.agent.Pane); err != nil {
		return err
	}
	h.family.Spare = h.paneShell()
	return cmp.Or(h.agent.Start(ctx, turn.Worker.CLI, agent.Args(turn)), shown("")) // Its name may have changed.
}

// closeAgentPane closes the pane of the run's last agent, and ends that agent.
func (s *supervisor) closeAgentPane() error {
	if s.agent == nil {
		return nil
	}
	closed := s.agent.Close()
	s.family.Spare, s.inPane = nil, ""
	_, err := proc.Family{Mark: s.ID}.End()
	return errors.Join(closed, err)
}

// look asks herdr after the agent.
func (h *herdrWatch) look() error {
	state, err := h.agent.State()
	if err != nil && !errors.Is(err, mux.ErrGone) && time.Since(h.answered) < outageLimit {
		h.changed = time.Now()
		return nil
	} else if err != nil {
		return err
	}
	h.answered, h.screen = time.Now(), h.agent.Screen()
	if state != h.state || worker.ShowsDialog(h.screen) && h.signals.Phase() < worker.Working {
		h.state, h.changed = state, time.Now()
	}
	return nil
}

func (h *herdrWatch) idle() bool { return h.state.Status == "idle" || h.state.Status == "done" }

// awaitReady returns when a prompt would reach the agent's input, and no dialog, where its Enter would approve.
func (h *herdrWatch) awaitReady(ctx context.Context, fresh bool) error {
	for {
		if err := h.look(); err != nil {
			return err
		}
		// herdr can take a trust dialog for an idle agent. Later on, such words are the agent's own.
		if h.state.Status == "blocked" || fresh && worker.ShowsDialog(h.screen) {
			h.needs(atDialog, h.screen)
		} else if h.needs("", ""); !fresh || h.idle() && h.signals.Phase() == worker.Ready || time.Since(h.changed) > stillFor {
			return nil
		}
		if err := h.pause(ctx, nil); err != nil {
			return err
		}
	}
}

// prompt sends the prompt once, and follows the turn to its end.
func (h *herdrWatch) prompt(ctx context.Context, turn worker.Turn) error {
	waiting, stopWaiting := context.WithCancel(ctx)
	var promptErr error
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		promptErr = h.agent.Prompt(waiting, turn.Prompt())
	}()
	defer func() { stopWaiting(); <-returned }()
	var wake <-chan struct{} = returned // nil once herdr's wait is over
	worked := false
	for h.signals.Phase() != worker.Done {
		if wake != nil && isClosed(returned) {
			wake, h.changed = nil, time.Now()
			// After any other error the prompt may have arrived, so it is never sent again.
			if code := mux.HerdrCode(promptErr); slices.Contains([]string{"agent_blocked", "agent_not_ready", "agent_prompt_failed"}, code) {
				return promptErr
			}
		}
		if err := h.look(); err != nil {
			return err
		}
		deaf := h.signals.Phase() == worker.Silent && !h.hooksHeard
		switch {
		case deaf && h.state.Status == "blocked":
			h.needs(atApproval, h.screen)
		case deaf && h.state.Status == "working":
			worked = true
			h.needs("", "")
		case deaf && wake == nil && (worked || promptErr == nil):
			if h.needs("", ""); h.idle() && time.Since(h.changed) > stillFor {
				h.tell(Noted, "the agent's hooks did not run, so the end of its turn was taken from herdr, and a provider's error would go unseen")
				return nil
			}
		case wake == nil && promptErr != nil && h.signals.Phase() < worker.Working && time.Since(h.changed) > stillFor:
			h.needs("the prompt may not have arrived; if it stands in the input box, press Enter there", h.screen)
		case h.attend(h.screen, time.Since(h.changed)):
			return nil
		}
		if err := h.pause(ctx, wake); err != nil {
			return err
		}
	}
	h.hooksHeard = true
	return nil
}
