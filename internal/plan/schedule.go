package plan

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"farm/farm"
	"farm/internal/journal"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worker"
)

// The states that a task of a plan has beside the outcomes of its run.
const (
	waiting farm.Outcome = "waiting" // for what it needs, or for its turn
	merging farm.Outcome = "merging" // it has passed alone
	paused  farm.Outcome = "paused"  // its worker has met a quota or login error
	skipped farm.Outcome = "skipped"
)

// task is a Task while its plan runs.
type task struct {
	Task
	name  string
	needs []*task

	state farm.Outcome
	run   *farm.Run
	// next starts or resumes the run. It is nil until the task's needs are done.
	next     func() error
	notUntil time.Time
	retries  int
	// moves counts the retries on a fleet that have been reported.
	moves    int
	spent    worker.Usage
	question string
	landed   bool
}

// scheduler decides what runs. Only its loop changes it; other goroutines hand that a function.
type scheduler struct {
	*farm.Coordinator
	plan   *Plan
	tasks  []*task
	merger *merger
	// tree has the work that has passed together so far.
	tree snapshot.Snapshot

	news    chan func() error
	active  []*task // running or merging: each holds its boundary
	running int
	busy    bool // the merger is at work
	// pausedBy has the error of each worker that takes no more tasks.
	pausedBy map[string]string
	asked    string
	notes    []string
	helpers  sync.WaitGroup
}

// Coordinate runs a plan's tasks, and returns what has passed together.
func Coordinate(ctx context.Context, c *farm.Coordinator) (farm.Ready, error) {
	plan, err := frozen(c.Dir)
	if err != nil {
		return farm.Ready{}, err
	}
	s := &scheduler{Coordinator: c, plan: plan, news: make(chan func() error), pausedBy: map[string]string{}}
	s.merger, s.tree = newMerger(c, plan.Accept), c.Start
	byName := map[string]*task{}
	for _, frozen := range plan.Tasks {
		t := &task{Task: frozen, name: frozen.Spec.Task}
		for _, need := range t.Needs {
			t.needs = append(t.needs, byName[need])
		}
		s.tasks, byName[t.name] = append(s.tasks, t), t
		err = errors.Join(err, s.note(t, waiting, ""))
	}
	ctx, stop := context.WithCancel(ctx)
	if err == nil {
		err = s.loop(ctx)
	}
	stop()
	s.helpers.Wait()
	if err != nil {
		for _, t := range slices.Clone(s.active) {
			_ = s.note(t, farm.Stopped, "the plan was stopped") // The first error is the one to report.
		}
		return farm.Ready{}, err
	}
	return s.ready(), nil
}

// lookAgain is how soon an approval, or the end of a retry's delay, is noticed.
const lookAgain = 250 * time.Millisecond

func (s *scheduler) loop(ctx context.Context) error {
	for checked := false; ; {
		timed, err := s.startWhatCan(ctx)
		if err != nil {
			return err
		}
		if batch := s.batch(); len(batch) > 0 && !s.busy {
			checked = false
			s.merge(ctx, func() error { return s.merger.take(ctx, batch) })
		}
		if !s.busy && s.running == 0 && !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.state == waiting && time.Now().Before(t.notUntil) }) {
			if checked {
				return s.finish()
			}
			checked = true
			complete := !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.state != farm.Passed })
			s.merge(ctx, func() error { return s.merger.checkWhole(ctx, complete) })
		} else if s.running > 0 {
			checked = false
		}
		var tick <-chan time.Time
		if timed {
			tick = time.After(lookAgain)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		case handle := <-s.news:
			if err := handle(); err != nil {
				return err
			}
		}
	}
}

// post hands the loop something to do, unless that has ended.
func (s *scheduler) post(ctx context.Context, handle func() error) {
	select {
	case s.news <- handle:
	case <-ctx.Done():
	}
}

// note records a task's state for the plan's result.
func (s *scheduler) note(t *task, state farm.Outcome, reason string) error {
	t.state = state
	if s.active = slices.DeleteFunc(s.active, func(other *task) bool { return other == t }); state == farm.Running || state == merging {
		s.active = append(s.active, t)
	}
	record := taskState{Task: t.name, State: state, Reason: text.Line(reason, 300)}
	if t.run != nil {
		record.Run = t.run.ID
	}
	if state == farm.NeedsApproval {
		record.Goal, record.Fingerprint = text.Line(t.Spec.Brief.Goal, 200), t.Spec.Fingerprint
	}
	return journal.Append(filepath.Join(s.Dir, statesFile), record)
}

// set is note for a change that the caller is told of.
func (s *scheduler) set(t *task, state farm.Outcome, reason string) error {
	if t.state == state {
		return nil
	}
	s.Say("%s", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", t.name, state, text.Line(reason, 300)), ": "))
	return s.note(t, state, reason)
}

func (t *task) pending() bool {
	return t.state == waiting || t.state == farm.NeedsApproval || t.state == paused
}

func (t *task) needsDone() bool {
	return !slices.ContainsFunc(t.needs, func(need *task) bool { return need.state != farm.Passed })
}

// startWhatCan reports whether a task waits for something that sends no news.
func (s *scheduler) startWhatCan(ctx context.Context) (timed bool, err error) {
	for _, t := range s.tasks {
		if !t.pending() || !t.needsDone() || s.running >= s.plan.Parallel && t.run == nil {
			continue
		}
		if t.next == nil {
			if err := s.pickUp(ctx, t); err != nil {
				return false, err
			}
		}
		if !t.pending() {
			continue
		}
		if held, err := s.holds(t); err != nil {
			return false, err
		} else if held {
			timed = timed || t.state == farm.NeedsApproval || time.Now().Before(t.notUntil)
			continue
		}
		if err := t.next(); err != nil {
			if err := s.set(t, farm.WorkerError, err.Error()); err != nil {
				return false, err
			}
			continue
		}
		if err := s.watch(ctx, t); err != nil {
			return false, err
		}
	}
	return timed, nil
}

// reports is what a task is told of those that it needs.
func (t *task) reports() string {
	var all strings.Builder
	for _, need := range t.needs[:min(len(t.needs), 40)] {
		if report := strings.TrimSpace(need.run.Report()); report != "" {
			report = text.Clip(report, min(8<<10, 16<<10/min(len(t.needs), 40)))
			fmt.Fprintf(&all, "\n### %s\n\n> %s\n", need.name, strings.ReplaceAll(report, "\n", "\n> "))
		}
	}
	return all.String()
}

// holds reports whether a task whose needs are done has to go on waiting.
func (s *scheduler) holds(t *task) (bool, error) {
	if t.Approve && t.run == nil {
		switch approved, answered := approval(s.Dir, t.name, t.Spec.Fingerprint); {
		case !answered:
			return true, s.set(t, farm.NeedsApproval, "it waits for `farm approve "+t.name+"`")
		case !approved:
			return true, s.set(t, skipped, "it was declined; `"+s.plan.Again+"` asks again")
		}
	}
	if cause := s.pausedBy[t.Spec.Workers[0].String()]; cause != "" {
		return true, s.set(t, paused, cause)
	}
	if s.overBudget() {
		return true, s.set(t, paused, "the budget is spent")
	}
	if t.state != waiting {
		if err := s.note(t, waiting, ""); err != nil {
			return true, err
		}
	}
	return s.running >= s.plan.Parallel || time.Now().Before(t.notUntil) || slices.ContainsFunc(s.active, func(other *task) bool {
		return other.needsDone() && t.Spec.Brief.Boundary.Overlaps(other.Spec.Brief.Boundary)
	}), nil
}

// batch lists the tasks that can be merged now.
func (s *scheduler) batch() []*task {
	return slices.DeleteFunc(slices.Clone(s.active), func(t *task) bool { return t.state != merging || !t.needsDone() })
}

// merge lets the merger work beside the loop, and then takes over its decisions.
func (s *scheduler) merge(ctx context.Context, work func() error) {
	s.busy = true
	s.helpers.Go(func() {
		err := work()
		s.post(ctx, func() error {
			s.busy, s.tree = false, s.merger.tree
			for _, decided := range s.merger.drain() {
				switch decided.state {
				case farm.Running:
					s.Say("%s: sent back: %s", decided.name, decided.reason)
					err = errors.Join(err, s.watch(ctx, decided.task))
				case merging:
					err = errors.Join(err, s.note(decided.task, merging, ""))
				default:
					err = errors.Join(err, s.set(decided.task, decided.state, decided.reason))
				}
			}
			return err
		})
	})
}
