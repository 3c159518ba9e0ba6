package farm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"farm/brief"
	"farm/internal/fault"
	"farm/internal/inbox"
	"farm/internal/text"
	"farm/internal/worker"
)

// A message is never typed: keys could land in an approval dialog, or in a
// shell. The worker takes it from the inbox after a tool call, or gets an extra turn for it.

// Delivery says how far a message has come.
type Delivery string

// The deliveries.
const (
	Delivered   Delivery = "delivered"
	Queued      Delivery = "queued"
	Unconfirmed Delivery = "unconfirmed"
)

// Sent is the fate of one message.
type Sent struct {
	Task string `json:"task"`
	// Delivery is empty in a dry run.
	Delivery Delivery `json:"delivery"`
	Reason   string   `json:"reason,omitempty"`
}

// deliveryWait is how long send waits to see a worker take its message.
const deliveryWait = time.Second

func (r *Run) inbox() inbox.Inbox { return worker.Turn{Dir: r.dir}.Inbox() }

func (r *Run) keptMessageFile(turn int) string { return r.file(fmt.Sprintf("message-%d.md", turn)) }

// Send gives a message to the workers of the named task, or with "" of all live ones.
func (p Project) Send(task, message string, dryRun bool) ([]Sent, error) {
	if message = strings.TrimSpace(text.Plain(message)); message == "" || len(message) > brief.MaxBytes {
		return nil, fault.New("a message must have from 1 byte to %d KiB of text", brief.MaxBytes>>10).WithHint("give it as an argument or on stdin")
	}
	runs, err := p.liveRuns(task)
	sent := make([]Sent, len(runs))
	var sending sync.WaitGroup
	refusals := make([]error, len(runs))
	for i, r := range runs {
		if sent[i].Task = r.Task; dryRun {
			continue
		}
		sending.Go(func() {
			answer, err := r.ask(request{Op: opSend, Text: message})
			if sent[i].Delivery = answer.Delivery; err != nil {
				sent[i].Delivery, sent[i].Reason = Unconfirmed, err.Error()
			}
			if answer.Refusal != nil && task != "" {
				refusals[i] = answer.Refusal
			}
		})
	}
	sending.Wait()
	return sent, cmp.Or(append(refusals, err)...)
}

// liveRuns returns the run of task, which must be live, or with "" all that are.
func (p Project) liveRuns(task string) ([]*Run, error) {
	if task == "" {
		open, _, err := p.openRuns()
		return slices.DeleteFunc(open, func(r *Run) bool { return !r.live || r.Coordinates }), err
	}
	r, err := p.Latest(task)
	if err != nil {
		return nil, err
	}
	if !r.live {
		return nil, r.notRunning()
	}
	return []*Run{r}, nil
}

func (r *Run) notRunning() *fault.Error {
	return fault.New("no worker of task %s is running", r.Task).WithHint("`%s` shows how it stands", r.command("status"))
}

// accept is the supervisor's side of Send.
func (s *supervisor) accept(message string) reply {
	s.mu.Lock()
	var file string
	var err error = s.notRunning()
	if s.travels() {
		err = fault.New("task %s works on another machine, and messages do not travel", s.Task).WithHint("stop it, put the message into its brief, and run the plan again")
	} else if !s.closing && !s.checkOnly && len(s.Workers) > 0 {
		file, err = s.inbox().Put(message)
	}
	s.mu.Unlock()
	if err != nil {
		return reply{Refusal: fault.From(err)}
	}
	s.remark(Messaged, "message: %s", text.Line(message, 300))
	for deadline := time.Now().Add(deliveryWait); s.listening.Load() && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(file); err != nil {
			return reply{Delivery: Delivered}
		}
	}
	return reply{Delivery: Queued}
}

// steer sets up an extra turn for the messages that the worker has not taken.
// If there are none and last is set, no more are accepted.
func (s *supervisor) steer(last bool) (bool, error) {
	if s.checkOnly || s.external() {
		return false, nil
	}
	s.mu.Lock()
	messages := s.inbox().Take()
	s.closing = last && messages == ""
	s.mu.Unlock()
	if messages == "" {
		return false, nil
	}
	content := fmt.Sprintf("%s\n\nAct on this, and bring your report at %s up to date. The brief still holds:\n\n%s",
		messages, filepath.Join(s.place, reportFile(s.Task)), s.Brief.Instructions(s.briefing()))
	if err := os.WriteFile(s.keptMessageFile(s.extraTurns+1), []byte(content), 0o600); err != nil {
		return false, err
	}
	return true, s.record(Event{Kind: Steered, Text: "an extra turn, for a message"})
}
