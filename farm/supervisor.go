package farm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/proc"
	"farm/internal/secret"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/mux"
)

// supervisor is the process that sees one run through. What it does next
// follows from the journal alone, so a new one can go on where another died.
type supervisor struct {
	*Run
	store    *snapshot.Store
	files    *snapshot.Scanner // nil until the supervisor has the tree
	log      *journal.Log
	terminal *mux.Terminal
	masker   secret.Masker
	family   proc.Family
	treeLock proc.Lock
	// end cuts the run short. The cause is an ending, or an error of the machine.
	end context.CancelCauseFunc

	connect Connect
	logEnd  int64 // how much of its machine's log a task on a fleet has in its own

	inPane     string // the worker that lives in the run's herdr pane
	waited     bool   // for a tree that another run had
	hooksHeard bool
	lastScreen string
	// drawing says that an agent's interface has the terminal, which farm's own lines would garble.
	drawing atomic.Bool
	// watching says that an agent has its turn, and listening that the worker takes messages between its steps.
	watching, listening atomic.Bool
	typed               atomic.Bool // by a person, through attach
	rescuing            sync.Mutex  // guards rescued
	rescued             time.Time

	// Only the loop and the reader of its worker record events that change the state,
	// and never both at once. The socket's goroutines read it under mu.
	mu      sync.Mutex
	closing bool // the verdict is near, and no message is accepted
	added   chan struct{}
	viewers sync.WaitGroup
	syncing sync.WaitGroup
}

// ending is an outcome that comes about before the gate has its say.
type ending struct {
	outcome Outcome
	reason  string
}

func (e ending) Error() string { return e.reason }

// Supervise is the second of the two hidden commands. It hands a plan's run to coordinate,
// and the verdict of a run with a thread to post. Only a run on a fleet calls connect.
func Supervise(runDir string, coordinate func(context.Context, *Coordinator) (Ready, error), post Poster, connect Connect) error {
	syscall.CloseOnExec(lockFD)
	taskLock, inherited := os.NewFile(lockFD, "lock"), os.NewFile(listenerFD, "listener")
	defer taskLock.Close()
	listener, err := net.FileListener(inherited)
	if err := errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	run, err := OpenRun(runDir)
	if err != nil {
		return err
	}
	defer os.Remove(run.socket)
	run.live = true

	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	s := &supervisor{Run: run, end: end, connect: connect, terminal: mux.NewTerminal(), masker: run.Masker(), added: make(chan struct{})}
	if s.store, err = run.project.openStore(); err != nil {
		return err
	}
	if s.log, err = journal.OpenLog(run.LogFile(), journal.MaxLogBytes); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() { end(ending{Interrupted, fmt.Sprintf("the supervisor got the signal %q", <-signals)}) }()
	go s.serve(listener)

	verdict, err := s.see(ctx, coordinate)
	err = s.conclude(verdict, err)
	if s.files != nil {
		err = errors.Join(err, s.files.Save())
	}
	err = errors.Join(err, s.postOwed(post, s.record))
	s.syncing.Wait()
	s.awaitViewers()
	if s.treeLock.File != nil {
		defer s.treeLock.Close()
	}
	return errors.Join(err, s.store.Close())
}

// Masker hides the project's secrets, and the keys of the run's workers.
func (r *Run) Masker() secret.Masker {
	var keys []string
	for _, w := range r.Workers {
		keys = append(keys, w.Config.APIKeyEnv)
	}
	return r.project.Masker(keys...)
}

// see does what is left to do: the work, and for work in a copy its landing.
func (s *supervisor) see(ctx context.Context, coordinate func(context.Context, *Coordinator) (Ready, error)) (*Verdict, error) {
	s.family = proc.Family{Mark: s.ID}
	switch {
	case s.ready != nil && !s.checkOnly:
	case s.Coordinates:
		if err := s.coordinate(ctx, coordinate); err != nil {
			return nil, err
		}
	case s.travels():
		return s.travel(ctx)
	default:
		v, err := s.loop(ctx)
		if err != nil || !s.inCopy() || s.Plan != "" {
			return v, err
		}
		if v.Outcome != Passed {
			v.Notes = append(v.Notes, s.mainMoves()...)
			return v, nil
		}
		ready := Ready{Verdict: v, From: s.base, Commands: []string{s.Brief.Accept}, Steps: []Step{{Task: s.Task, Goal: s.Brief.Goal, Tree: s.left}}}
		if err := s.record(Event{Kind: Readied, Ready: &ready}); err != nil {
			return nil, err
		}
	}
	return s.land(ctx)
}

// loop is the correction loop.
func (s *supervisor) loop(ctx context.Context) (*Verdict, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	for {
		if !s.turnDone && !s.checkOnly {
			if s.external() {
				return s.handOver()
			}
			if err := s.runTurn(ctx); err != nil {
				return nil, err
			}
		}
		if steered, err := s.steer(false); err != nil {
			return nil, err
		} else if steered {
			continue
		}
		judged, err := s.judge(ctx)
		if err != nil {
			return nil, err
		}
		endsTurn := s.external() && s.turnUnjudged
		if judged.outcome != Failed || s.round >= s.Rounds || s.checkOnly && !endsTurn {
			if steered, err := s.steer(true); err != nil {
				return nil, err
			} else if steered {
				continue
			}
			return s.verdictOn(judged)
		}
		if err := s.correct(judged); err != nil {
			return nil, err
		}
	}
}

// conclude records how the supervisor's work came out.
func (s *supervisor) conclude(verdict *Verdict, cause error) error {
	refusal, refused := errors.AsType[*fault.Error](cause)
	if refused && s.start == nil {
		refusal = fault.New("%s", s.masker.Clean(cause.Error())).WithHint("%s", s.masker.Clean(refusal.Hint))
		s.print("refused: " + refusal.Message + "\n")
		return errors.Join(s.closeLog(), s.record(Event{Kind: Refused, Error: refusal}), s.index())
	}
	if cause != nil {
		verdict = s.cutShort(cause)
	}
	verdict.Gate.Command = s.masker.Clean(verdict.Gate.Command)
	verdict.Notes = append(verdict.Notes, s.leave(verdict.Outcome)...)
	s.print(fmt.Sprintf("── %s ──\n", strings.TrimSuffix(string(verdict.Outcome)+": "+verdict.Reason, ": ")))
	if err := s.closeLog(); err != nil {
		verdict.Notes = append(verdict.Notes, "the log is incomplete: "+err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.close(verdict)
}

// leave deals with the pane and the messages of a run that ends, and returns notes on them.
func (s *supervisor) leave(outcome Outcome) (notes []string) {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	if outcome == Passed {
		if err := s.closeAgentPane(); err != nil {
			notes = append(notes, "the pane could not be closed: "+err.Error())
		}
	}
	if outcome == Stopped || outcome == Interrupted {
		if _, err := (proc.Family{Mark: s.ID, Spare: s.paneShell()}).End(); err != nil {
			notes = append(notes, err.Error())
		}
	}
	if !s.inbox().Empty() {
		notes = append(notes, "a message has not reached the worker; it will after a resume")
	}
	return notes
}

// record adds an event to the journal, and wakes those who wait.
func (s *supervisor) record(e Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.announce(e, s.add)
}

// remark is record for the socket's goroutines. It leaves the state alone, which
// the loop is reading; the loop catches up with its own next event.
func (s *supervisor) remark(kind Kind, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.announce(Event{Kind: kind, Text: fmt.Sprintf(format, args...)}, s.write); err != nil {
		s.end(err)
	}
}

func (s *supervisor) announce(e Event, add func(Event) error) error {
	e.Text = text.Line(s.masker.Clean(e.Text), 1000)
	err := add(e)
	if e.Text != "" {
		s.print("── " + e.Text + " ──\n")
		close(s.added)
		s.added = make(chan struct{})
	}
	return err
}

// nextEvent returns a channel that is closed when there is more progress to read.
func (s *supervisor) nextEvent() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.added
}

// tell records an event that no decision rests on. If even that fails, the run cannot go on.
func (s *supervisor) tell(kind Kind, format string, args ...any) {
	if err := s.record(Event{Kind: kind, Text: fmt.Sprintf(format, args...)}); err != nil {
		s.end(err)
	}
}

// print shows clean lines, and logs them.
func (s *supervisor) print(lines string) {
	s.log.Add(lines)
	if !s.drawing.Load() {
		s.terminal.Print(lines)
	}
}

// linkLog makes the log readable under .farm/ while it grows.
func (s *supervisor) linkLog() error {
	if err := makeOwnFolder(s.Root); err != nil {
		return err
	}
	return replaceLink(s.LogFile(), filepath.Join(s.Root, logFile(s.Task)))
}

// closeLog leaves a copy in place of the link, for readers that may not leave the project.
func (s *supervisor) closeLog() error {
	if err := errors.Join(s.log.Close(), makeOwnFolder(s.Root)); err != nil {
		return err
	}
	source, err := os.Open(s.LogFile())
	if err != nil {
		return err
	}
	defer source.Close()
	return replaceFile(filepath.Join(s.Root, logFile(s.Task)), source, 0o600)
}
