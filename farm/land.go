package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"farm/gate"
	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// Ready is work that has been judged in a private copy, and may land.
type Ready struct {
	// Verdict is the run's, should the landing go well.
	Verdict *Verdict `json:"verdict"`
	// From is the tree that the first step builds on. Each further step builds on the one before.
	From  snapshot.Snapshot `json:"from"`
	Steps []Step            `json:"steps"`
	// Commands were green on the last step's tree, unless Red is set.
	Commands []string `json:"commands"`
	Red      bool     `json:"red,omitempty"`
}

// Step is one task's work, merged.
type Step struct {
	Task string            `json:"task"`
	Run  string            `json:"run,omitempty"`
	Goal string            `json:"goal"`
	Tree snapshot.Snapshot `json:"tree"`
}

// To is the tree with all the work.
func (r Ready) To() snapshot.Snapshot {
	if len(r.Steps) == 0 {
		return r.From
	}
	return r.Steps[len(r.Steps)-1].Tree
}

// land writes the ready work into the user's files, as uncommitted changes, and returns the verdict.
func (s *supervisor) land(ctx context.Context) (*Verdict, error) {
	ready, v := *s.ready, *s.ready.Verdict
	v.Seconds, v.Notes = s.newVerdict(v.Outcome, "").Seconds, slices.Clone(v.Notes)
	if !s.landed && (s.NoLand || ready.Red && !s.forced || len(ready.Steps) == 0) {
		if v.Notes = append(v.Notes, s.mainMoves()...); s.NoLand && len(ready.Steps) > 0 {
			v.Notes, v.Next = append(v.Notes, "nothing has landed, by --no-land"), cmp.Or(v.Next, s.command("land"))
		}
		if ready.Red && len(ready.Steps) > 0 {
			v.Notes = append(v.Notes, "it was red before the merges too, and nothing has landed; `"+s.command("land", "--force")+"` lands the work as it is")
		}
		return &v, nil
	}
	lock, err := s.project.mainTree().take(ctx, s.Task, s.waitingFor)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		v.Outcome, v.Reason, v.Next = Conflict, "passed, but not landed: "+refusal.Message, s.command("land")
		return &v, nil
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := s.finishLanding(s.store, s.record); err != nil {
		return nil, err
	}
	now, err := s.lookAtMain()
	if err != nil {
		return nil, err
	}
	if !s.landed {
		v.Notes = append(v.Notes, s.describeMoves(now)...)
		merged, conflicts, err := s.store.Merge(ready.From, ready.To(), now)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 {
			v.Outcome, v.Reason = Conflict, "passed, but not landed, as your own edits collide with it in: "+text.List(conflicts, 5)
			v.Next = s.command("land") + "  # once those edits are set aside; or with --branch NAME"
			return &v, nil
		}
		if err := s.writeOut(now, merged); err != nil {
			return nil, err
		}
		now = merged
	}
	v.Tree, v.Worktree = now.Tree, ""
	if ready.Red {
		v.Notes, v.Next = append(v.Notes, "landed by --force"), ""
		return &v, nil
	}
	return &v, s.checkLanded(ctx, &v, now)
}

// writeOut saves what is there and says what is to be, so that a crash can be made good.
func (s *supervisor) writeOut(now, merged snapshot.Snapshot) error {
	if err := errors.Join(s.store.Sync(), s.record(Event{Kind: Landing, Base: &now, Tree: &merged}), journal.Sync(s.journal())); err != nil {
		return err
	}
	return s.finishLanding(s.store, s.record)
}

// finishLanding carries out a landing that has been recorded. It leaves alone a
// file that is no longer as it was then. The caller has the user's tree.
func (r *Run) finishLanding(store *snapshot.Store, record func(Event) error) error {
	if r.landing == nil {
		return nil
	}
	before, after := *r.landing.Base, *r.landing.Tree
	steps, err := store.Diff(before, after)
	if err != nil {
		return err
	}
	if r.landing.Time.Before(r.launched) || !r.live {
		scanner := r.project.newScanner(store, r.Root, r.Brief.Boundary)
		if err := scanner.Follow(r.start.Rules, before); err != nil {
			return err
		}
		now, err := scanner.Take()
		if err != nil {
			return err
		}
		if steps, err = withoutMoved(store, steps, before, now); err != nil {
			return err
		}
	}
	if err := store.Restore(r.Root, after, steps); err != nil {
		return err
	}
	// A plan may land more than once, and undo takes back all that is still as it landed.
	base := before
	if r.Coordinates {
		earlier, err := store.Diff(r.base, r.left)
		if err == nil {
			earlier, err = withoutMoved(store, earlier, r.left, before)
		}
		if err == nil {
			base, err = store.Apply(before, earlier.Stored().Reversed())
		}
		if err = cmp.Or(err, r.markTasksLanded()); err != nil {
			return err
		}
	}
	return record(Event{Kind: Landed, Base: &base, Tree: &after, Text: fmt.Sprintf("landed %d changed files", len(steps))})
}

// withoutMoved drops the changes to paths that differ between two trees.
func withoutMoved(store *snapshot.Store, changes snapshot.Changes, then, now snapshot.Snapshot) (snapshot.Changes, error) {
	moved, err := store.Diff(then, now)
	byPath := moved.ByPath()
	return changes.Where(func(c snapshot.Change) bool { _, ok := byPath[c.Path]; return !ok }), err
}

func (r *Run) markTasksLanded() error {
	if r.ready == nil {
		return nil
	}
	for _, step := range r.ready.Steps {
		task := Run{dir: r.project.record("runs", step.Run)}
		if err := task.write(Event{Kind: Landed}); err != nil {
			return err
		}
	}
	return nil
}

// finishLandingForUndo makes a run in a copy ready for undo, which works on the user's files.
func (r *Run) finishLandingForUndo() error {
	if err := r.withStore(func(store *snapshot.Store) error { return r.finishLanding(store, r.add) }); err != nil {
		return err
	}
	if !r.landed && !r.Coordinates {
		return fault.New("the work of task %s has not landed, so there is nothing to undo", r.Task).WithHint("`%s` shows it", r.command("diff"))
	}
	r.place = r.Root
	return nil
}

// checkLanded runs the commands among the user's files, if those are not the tree that passed.
func (s *supervisor) checkLanded(ctx context.Context, v *Verdict, now snapshot.Snapshot) error {
	for _, command := range s.ready.Commands {
		script, err := gate.Parse(command)
		if err != nil {
			return err
		}
		if now.Tree != s.ready.To().Tree {
			s.tell(Progress, "gate, in your tree: %s", text.Line(command, 200))
			result, err := s.runIn(ctx, s.Root, slices.Concat(os.Environ(), []string{freshBytecode}, s.taskVariables()), command, s.print)
			if err != nil {
				return err
			}
			if result.State != gate.Green {
				v.Outcome, v.Reason = Failed, "the work has landed, and together with your changes the gate is "+describeGate(result)
				v.Gate.Command, v.Gate.ExitCode, v.Gate.Output, v.Next = command, &result.ExitCode, result.Output, s.command("undo")+"  # or fix it in place"
				return nil
			}
		}
		if err := s.project.receipts().Record(now.Tree, script, gate.Green); err != nil {
			return err
		}
	}
	changes, err := s.store.Diff(s.base, s.left)
	if err != nil || len(s.ready.Commands) == 0 {
		return err
	}
	return s.project.keepUncommitted(uncommitted{Task: s.Task, Commands: s.ready.Commands, Timeout: s.GateTimeout, Env: s.taskVariables()}, changes)
}

// LandRequest asks to land work that waits in farm's store.
type LandRequest struct {
	Name   string `arg:"" predictor:"task" optional:"" help:"The plan or task. Default: the only one that waits."`
	Branch string `placeholder:"NAME" help:"Make a new branch with a commit for each task, and leave the working files alone."`
	Force  bool   `help:"Also land a plan whose integration gate is red."`
}

// toLand finds the run that a request is about.
func (p Project) toLand(q LandRequest) (*Run, error) {
	if q.Name == "" {
		status, err := p.Status(StatusRequest{All: true})
		var names []string
		for _, row := range status.Tasks {
			if row.Unlanded || q.Branch != "" && row.Worker == PlanWorker && len(names) == 0 {
				names = append(names, row.Task)
			}
		}
		if err != nil || len(names) != 1 {
			return nil, cmp.Or(err, error(fault.New("%d plans or tasks wait to land", len(names)).WithHint("name one: farm land %s", cmp.Or(strings.Join(names, "|"), "NAME"))))
		}
		q.Name = names[0]
	}
	r, err := p.Latest(q.Name)
	switch {
	case err != nil:
	case r.ready == nil || len(r.ready.Steps) == 0 && (q.Branch == "" || len(r.earlier) == 0):
		err = fault.New("%s has no passed work that waits to land", q.Name).WithHint("%s", r.command("status"))
	case r.ready.Red && !q.Force:
		err = fault.New("the work of %s did not pass together", r.Task).WithHint("--force lands it all the same")
	}
	return r, err
}

// Land finishes the landing of a plan, or of a task from a worktree.
func (p Project) Land(q LandRequest) (*Run, error) {
	r, err := p.toLand(q)
	if err != nil {
		return nil, err
	}
	lock, err := p.lockTask(r.Task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if r.landed && r.left.Tree == r.base.Tree { // It was undone.
		err = r.add(Event{Kind: Readied, Ready: r.ready})
	}
	if err := errors.Join(err, r.add(Event{Kind: LandAsked, Force: q.Force})); err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}
