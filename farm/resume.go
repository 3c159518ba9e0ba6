package farm

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"farm/internal/fault"
	"farm/internal/snapshot"
	"farm/mux"
	"farm/pairs"
)

// ResumeRequest asks a run to go on.
type ResumeRequest struct {
	Task  string   `arg:"" predictor:"task" help:"Name of the task."`
	Allow []string `sep:"none" placeholder:"PATH" help:"Add this to the brief's Allowed. Repeats."`
	Mine  []string `sep:"none" placeholder:"PATH" help:"The caller made this edit: it joins the starting tree, and undo leaves it alone. Repeats."`
	Settings
	// Thread, if set, is the run's thread as it stands now.
	Thread *Thread `kong:"-"`
}

// Resume goes on with a task's last run: the same starting tree, count and conversation.
func (p Project) Resume(q ResumeRequest) (*Run, error) {
	r, err := p.Latest(q.Task)
	if err = cmp.Or(err, q.check()); err != nil {
		return nil, err
	}
	if r.live && reflect.DeepEqual(q.Settings, Settings{As: q.As}) && len(q.Allow)+len(q.Mine) == 0 {
		return r, nil
	}
	lock, err := p.lockTask(q.Task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if r, err = p.Latest(q.Task); err != nil {
		return nil, err
	}
	switch {
	case r.refusal != nil:
		return nil, fault.New("the last dispatch of %s was refused: %s", r.Task, r.refusal.Message).WithHint("%s", r.refusal.Hint)
	case r.verdict != nil && r.verdict.Outcome == Passed:
		return nil, fault.New("task %s has passed", r.Task).WithHint("`%s` checks it again, and `%s` starts a new run", r.command("gate"), r.command("dispatch"))
	}
	spec, err := r.resumedSpec(q)
	if err != nil {
		return nil, err
	}
	mine, err := p.cleanPaths(q.Mine)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.tree().checkNoExternalRun(r.Task), r.checkClaims(mine)); err != nil {
		return nil, err
	}
	text := fmt.Sprintf("resumed after %d of %d corrections", r.round, spec.Rounds)
	if err := r.add(Event{Kind: Resumed, Spec: &spec, Paths: mine, Text: text}); err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}

func (r *Run) resumedSpec(q ResumeRequest) (Spec, error) {
	spec := r.Spec
	q.limit(&spec)
	spec.Thread = cmp.Or(q.Thread, spec.Thread)
	if q.Rounds != nil {
		spec.Rounds = r.round + *q.Rounds
	} else if r.verdict != nil && r.verdict.Outcome == Failed && r.round >= r.Rounds {
		spec.Rounds = r.round + maxRounds
	}
	allowed, err := r.project.cleanPaths(q.Allow)
	if err != nil {
		return spec, err
	}
	if len(allowed) > 0 && r.ReadOnly {
		return spec, fault.New("task %s is read-only, so nothing can be allowed", r.Task).WithHint("dispatch it again without --read-only")
	}
	boundary := &spec.Brief.Boundary
	boundary.Except = slices.Concat(boundary.Except, allowed) // For a file that the caller names, that outranks the brief.
	boundary.Allow, spec.Widened = slices.Concat(boundary.Allow, allowed), slices.Concat(spec.Widened, allowed)

	if q.Worker != "" {
		config, err := pairs.Load(r.Root)
		if err != nil {
			return spec, err
		}
		if spec.Workers, _, _, err = r.project.pickWorkers(config, spec, q.Worker); err != nil {
			return spec, err
		}
	}
	if len(spec.Workers) > 0 {
		if spec.Mux, err = mux.Choose(cmp.Or(q.Mux, spec.Mux), ""); err != nil {
			return spec, err
		}
	}
	return spec, checkCrew(spec)
}

// checkClaims refuses a --mine that names no change, as that is a typing mistake.
func (r *Run) checkClaims(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	if r.Worktree != nil {
		return fault.New("task %s works in a private copy, where no edit is yours", r.Task).WithHint("drop --mine")
	}
	return r.withStore(func(store *snapshot.Store) error {
		var changes snapshot.Changes
		if r.start != nil {
			now, err := r.lookOnce(store)
			if err != nil {
				return err
			}
			if changes, err = store.Diff(r.base, now); err != nil {
				return err
			}
		}
		return r.checkNamed(changes, paths)
	})
}

func (r *Run) checkNamed(changes snapshot.Changes, paths []string) error {
	for _, path := range paths {
		if !slices.ContainsFunc(changes, under([]string{path})) {
			return fault.New("%s is not among the changes of task %s", path, r.Task).
				WithHint("`%s` lists them; paths start from the project's root", r.command("diff", "--stat"))
		}
	}
	return nil
}

// Recheck judges a task's tree as it is now. The frozen command really runs, and no worker does.
func (p Project) Recheck(task string) (*Run, error) {
	if _, err := p.Latest(task); err != nil {
		return nil, err
	}
	lock, err := p.lockTask(task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	r, err := p.started(task)
	if err != nil {
		return nil, err
	}
	if r.Coordinates {
		return nil, fault.New("%s is a plan", task).WithHint("run it again with `farm run`, or judge one of its tasks")
	}
	if err := r.tree().checkNoExternalRun(task); err != nil {
		return nil, err
	}
	if err := errors.Join(r.becomeLatest(), r.add(Event{Kind: Rechecked})); err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}
