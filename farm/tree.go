package farm

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"farm/internal/fault"
	"farm/internal/proc"
	"farm/internal/snapshot"
)

// One process at a time may write to a project's working files. The file of that
// lock names the last run that held it.

func (p Project) treeLock() string { return p.record("tree.lock") }

// holder returns the run that had the tree last, or nil.
func (p Project) holder() (*Run, error) {
	id, _ := os.ReadFile(p.treeLock()) // No file, no holder.
	if len(id) == 0 {
		return nil, nil
	}
	r, err := p.run(string(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return r, err
}

// checkNoExternalRun refuses to work while another task's worker, which farm
// cannot see, may be editing the tree.
func (p Project) checkNoExternalRun(task string) error {
	holder, err := p.holder()
	if err == nil && holder != nil && holder.handedOver() && holder.Task != task {
		return fault.New("the external run of task %s is still open on this tree", holder.Task).
			WithHint("`%s` judges it, and `%s` gives it up", holder.command("gate"), holder.command("stop"))
	}
	return err
}

// takeTree waits for the tree, and clears up after the last run on it.
func (p Project) takeTree(ctx context.Context, task string, waiting func(holder string)) (proc.Lock, error) {
	lock, err := proc.TryLock(p.treeLock())
	if errors.Is(err, proc.ErrLocked) {
		name := "another farm command"
		if holder, _ := p.holder(); holder != nil && !holder.settled() {
			name = "task " + holder.Task
		}
		waiting(name)
		lock, err = proc.AwaitLock(ctx, p.treeLock())
	}
	if err != nil {
		return lock, err
	}
	if err = p.checkNoExternalRun(task); err == nil {
		err = p.settleHolder()
	}
	if err != nil {
		lock.Close()
	}
	return lock, err
}

// hold names r as the run that has the tree.
func (r *Run) hold(lock proc.Lock) error {
	_, err := lock.WriteAt([]byte(r.ID), 0) // All ids have one length.
	return err
}

// settleHolder does what the last run's supervisor could not: it ends the run's
// processes, and records the tree that they left. The caller has the tree.
func (p Project) settleHolder() error {
	r, err := p.holder()
	if err != nil || r == nil {
		return err
	}
	unfinished := !r.settled() || r.handedOver()
	if unfinished || r.agent != nil { // An agent outlives a run that did not pass, for a person to look at.
		if _, err := (proc.Family{Mark: r.ID, Spare: r.paneShell()}).End(); err != nil {
			return err
		}
	}
	if unfinished {
		if err := r.withStore(r.recordLeftTree); err != nil {
			return err
		}
	}
	return os.Truncate(p.treeLock(), 0)
}

func (r *Run) recordLeftTree(store *snapshot.Store) error {
	if err := r.putBack(store); err != nil || r.start == nil || r.checkOnly && !r.turnUnjudged {
		return err
	}
	now, err := r.lookOnce(store)
	if err != nil {
		return err
	}
	// Outside the boundary, what nobody saw being made may well be the user's.
	changes, err := store.Diff(r.left, now)
	strange := changes.Where(func(c snapshot.Change) bool { return !r.Brief.Boundary.Permits(c.Path) })
	if err == nil && len(strange) > 0 && !r.external() {
		err = r.add(Event{Kind: Edited, Paths: strange.Paths()})
	}
	return errors.Join(err, r.add(Event{Kind: Worked, Tree: &now}))
}

// settleIfHolder settles r, unless whoever took the tree after it has done so.
func (p Project) settleIfHolder(r *Run) error {
	lock, err := proc.TryLock(p.treeLock())
	if errors.Is(err, proc.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if holder, err := p.holder(); err != nil || holder == nil || holder.ID != r.ID {
		return err
	}
	if err := p.settleHolder(); err != nil {
		return err
	}
	_, err = r.catchUp()
	return err
}
