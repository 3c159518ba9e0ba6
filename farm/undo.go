package farm

import (
	"context"

	"farm/internal/fault"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// UndoRequest asks to take a run's changes back.
type UndoRequest struct {
	Task  string   `arg:"" predictor:"task" help:"Name of the task."`
	Paths []string `arg:"" optional:"" sep:"none" name:"path" help:"Only these files or folders."`
	Force bool     `help:"Also overwrite files that were edited since the run."`
	Redo  bool     `help:"Take the last undo back."`
}

// Undo is what an undo did.
type Undo struct {
	Task          string   `json:"task"`
	Restored      []string `json:"restored"`
	RestoredCount int      `json:"restored_count"`
	Notes         []string `json:"notes"`
	Next          string   `json:"next"`
}

// undoing is the record that lets an undo be undone.
type undoing struct {
	Before snapshot.Snapshot `json:"before"`
	After  snapshot.Snapshot `json:"after"`
	// Left and WasLeft are the run's remaining work after and before.
	Left    snapshot.Snapshot `json:"left"`
	WasLeft snapshot.Snapshot `json:"was_left"`
	// Redo says that it cancels the undo before it. A forced one does not, as it has overwritten edits itself.
	Redo bool `json:"redo,omitempty"`
}

// Undo puts the files that a task's run changed back as they were.
func (p Project) Undo(ctx context.Context, q UndoRequest, waiting func(holder string)) (Undo, error) {
	if _, err := p.Latest(q.Task); err != nil {
		return Undo{}, err
	}
	if q.Redo && len(q.Paths) > 0 {
		return Undo{}, fault.New("--redo takes the whole of the last undo back").WithHint("name no paths")
	}
	paths, err := p.cleanPaths(q.Paths)
	if err != nil {
		return Undo{}, err
	}
	taskLock, err := p.lockTask(q.Task)
	if err != nil {
		return Undo{}, err
	}
	defer taskLock.Close()
	treeLock, err := p.mainTree().take(ctx, q.Task, waiting)
	if err != nil {
		return Undo{}, err
	}
	defer treeLock.Close()
	r, err := p.started(q.Task)
	if err != nil {
		return Undo{}, err
	}
	if r.Worktree != nil {
		if err := r.finishLandingForUndo(); err != nil {
			return Undo{}, err
		}
	} else if r.handedOver() { // It still has the tree.
		if err := r.hold(treeLock); err != nil {
			return Undo{}, err
		}
	}
	result := Undo{Task: q.Task, Restored: []string{}, Notes: []string{}}
	err = r.withStore(func(store *snapshot.Store) error { return r.undo(store, q, paths, &result) })
	return result, err
}

func (r *Run) undo(store *snapshot.Store, q UndoRequest, paths []string, result *Undo) error {
	from, to := r.left, r.base
	if q.Redo {
		if len(r.undos) == 0 {
			return fault.New("nothing of task %s has been undone", r.Task)
		}
		last := r.undos[len(r.undos)-1]
		from, to = last.After, last.Before
	}
	wanted, err := store.Diff(from, to)
	if err != nil {
		return err
	}
	if len(paths) > 0 {
		if err := r.checkNamed(wanted, paths); err != nil {
			return err
		}
		wanted = wanted.Where(under(paths))
	}
	if guarded := wanted.Where(func(c snapshot.Change) bool { return c.Guarded }); len(guarded) > 0 {
		result.Notes = append(result.Notes, "farm keeps no copy of ignored files, so these stay as they are: "+text.List(guarded.Paths(), 10))
	}
	wanted = wanted.Stored()

	record := undoing{WasLeft: r.left, Redo: q.Redo && !q.Force}
	if record.Before, err = r.lookOnce(store); err != nil {
		return err
	}
	if record.After, err = store.Apply(record.Before, wanted); err != nil {
		return err
	}
	steps, err := store.Diff(record.Before, record.After)
	if err != nil {
		return err
	}
	if err := r.checkUnedited(steps, wanted, q); err != nil {
		return err
	}
	if record.Left, err = store.Apply(r.left, wanted); err != nil {
		return err
	}
	if q.Redo {
		record.Left = r.undos[len(r.undos)-1].WasLeft
	}
	if len(wanted) == 0 {
		result.Notes = append(result.Notes, "there is nothing to take back")
		return nil
	}
	return r.carryOut(store, record, to, steps, result)
}

// checkUnedited refuses to overwrite what is not the run's own work.
func (r *Run) checkUnedited(steps, wanted snapshot.Changes, q UndoRequest) error {
	expected, unseen := wanted.ByPath(), setOf(r.edited)
	edited := steps.Where(func(step snapshot.Change) bool {
		return step.Old != expected[step.Path].Old || unseen[step.Path] && !q.Redo
	})
	if len(edited) == 0 || q.Force {
		return nil
	}
	return fault.New("edited since the run, so nothing was undone: %s", text.List(edited.Paths(), 10)).
		WithHint("name the other paths, or add --force; `%s` then brings the edits back", r.command("undo", "--redo"))
}

// carryOut saves what is there, changes the files, and only then counts the work
// as undone. Cut short at any point, the same command finishes it.
func (r *Run) carryOut(store *snapshot.Store, record undoing, to snapshot.Snapshot, steps snapshot.Changes, result *Undo) error {
	if err := store.Sync(); err != nil {
		return err
	}
	if err := r.add(Event{Kind: Saved, Tree: &record.Before}); err != nil {
		return err
	}
	if err := store.Restore(r.Root, to, steps); err != nil {
		return err
	}
	result.Restored, result.RestoredCount, result.Next = firstOf(steps.Paths(), 1<<10), len(steps), r.command("undo", "--redo")
	if record.Redo {
		result.Next = r.command("undo")
	}
	if err := r.add(Event{Kind: Undone, Undo: &record}); err != nil || !r.settled() {
		return err
	}
	return r.index()
}
