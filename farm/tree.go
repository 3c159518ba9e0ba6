package farm

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"farm/internal/fault"
	"farm/internal/proc"
	"farm/internal/snapshot"
)

// A tree is a folder of working files: the user's, or a private copy. One
// process at a time may write to it. The file of that lock names the last run that held it.
type tree struct {
	project  Project
	lockFile string
}

func (p Project) mainTree() tree { return tree{p, p.record("tree.lock")} }

func (p Project) copyTree(dir string) tree { return tree{p, dir + ".lock"} }

func (r *Run) tree() tree {
	if r.place == r.Root {
		return r.project.mainTree()
	}
	return r.project.copyTree(r.place)
}

// holder returns the run that had the tree last, or nil.
func (t tree) holder() (*Run, error) {
	id, _ := os.ReadFile(t.lockFile) // No file, no holder.
	if len(id) == 0 {
		return nil, nil
	}
	r, err := t.project.run(string(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return r, err
}

// checkNoExternalRun refuses to work while another task's worker, which farm
// cannot see, may be editing the tree.
func (t tree) checkNoExternalRun(task string) error {
	holder, err := t.holder()
	if err == nil && holder != nil && holder.handedOver() && holder.Task != task {
		return fault.New("the external run of task %s is still open on this tree", holder.Task).
			WithHint("`%s` judges it, and `%s` gives it up", holder.command("gate"), holder.command("stop"))
	}
	return err
}

// take waits for the tree, and clears up after the last run on it.
func (t tree) take(ctx context.Context, task string, waiting func(holder string)) (proc.Lock, error) {
	lock, err := proc.TryLock(t.lockFile)
	if errors.Is(err, proc.ErrLocked) {
		name := "another farm command"
		if holder, _ := t.holder(); holder != nil && !holder.settled() {
			name = "task " + holder.Task
		}
		waiting(name)
		lock, err = proc.AwaitLock(ctx, t.lockFile)
	}
	if err != nil {
		return lock, err
	}
	if t.lockFile == t.project.mainTree().lockFile {
		var root proc.Lock
		root, err = t.project.lockRoot(ctx, waiting)
		lock = lock.With(root)
	}
	if err = cmp.Or(err, t.checkNoExternalRun(task)); err == nil {
		err = t.settleHolder()
	}
	if err != nil {
		lock.Close()
		return proc.Lock{}, err
	}
	return lock, nil
}

// lockRoot keeps out a farm that has another state folder, as one has that a host starts with a bare environment.
func (p Project) lockRoot(ctx context.Context, waiting func(holder string)) (proc.Lock, error) {
	dir, err := runtimeDir()
	if err != nil {
		return proc.Lock{}, err
	}
	file := filepath.Join(dir, filepath.Base(p.records)+".lock")
	lock, err := proc.TryLock(file)
	if errors.Is(err, proc.ErrLocked) {
		waiting("a farm with another state folder")
		return proc.AwaitLock(ctx, file)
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
func (t tree) settleHolder() error {
	r, err := t.holder()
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
	return os.Truncate(t.lockFile, 0)
}

func (r *Run) recordLeftTree(store *snapshot.Store) error {
	if err := r.putBack(store); err != nil || r.start == nil || r.stale || r.ready != nil || r.checkOnly && !r.turnUnjudged {
		return err
	}
	now, err := r.lookOnce(store)
	if err != nil {
		return err
	}
	// Outside the boundary, what nobody saw being made may well be the user's.
	changes, err := store.Diff(r.left, now)
	strange := changes.Where(func(c snapshot.Change) bool { return !r.Brief.Boundary.Permits(c.Path) })
	if err == nil && len(strange) > 0 && !r.external() && !r.inCopy() {
		err = r.add(Event{Kind: Edited, Paths: strange.Paths()})
	}
	return errors.Join(err, r.add(Event{Kind: Worked, Tree: &now}))
}

// settleIfHolder settles r, unless whoever took the tree after it has done so.
func (r *Run) settleIfHolder() error {
	t := r.tree()
	lock, err := proc.TryLock(t.lockFile)
	if errors.Is(err, proc.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if holder, err := t.holder(); err != nil || holder == nil || holder.ID != r.ID {
		return err
	}
	if err := t.settleHolder(); err != nil {
		return err
	}
	_, err = r.catchUp()
	return err
}
