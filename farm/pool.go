package farm

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"farm/internal/proc"
	"farm/internal/worktree"
)

// newCopy names a private copy by its real path, which is how programs in it will see it.
func (p Project) newCopy(name string) (worktree.Copy, error) {
	dir := p.record("copies", name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return worktree.Copy{}, err
	}
	dir, err := filepath.EvalSymlinks(dir)
	return worktree.Copy{Main: p.Root, Dir: dir}, err
}

// reservesCopy reports whether a person may still look for the run's work in its copy.
func (r *Run) reservesCopy() bool {
	return r.inCopy() && r.Plan == "" && r.ready == nil && r.start != nil && r.project.latestID(r.Task) == r.ID
}

// The two pools. A plan keeps its copy for the integration gate to the end, so it
// may not take one to which a task could have to return.
const (
	forTasks = ""
	forPlans = "merged-"
)

// The copies that only a plan on a fleet needs.
const (
	forCommitted = "committed-"
	forHoldouts  = "holdout"
)

// takeFreeCopy takes the first copy of a pool that nobody needs, or adds one.
func (p Project) takeFreeCopy(pool string) (worktree.Copy, proc.Lock, error) {
	for number := 1; ; number++ {
		private, err := p.newCopy(pool + strconv.Itoa(number))
		if err != nil {
			return private, proc.Lock{}, err
		}
		t := p.copyTree(private.Dir)
		lock, err := proc.TryLock(t.lockFile)
		if errors.Is(err, proc.ErrLocked) {
			continue
		} else if err != nil {
			return private, lock, err
		}
		if holder, err := t.holder(); err == nil && (holder == nil || !holder.reservesCopy()) && t.settleHolder() == nil {
			return private, lock, nil
		}
		lock.Close()
	}
}
