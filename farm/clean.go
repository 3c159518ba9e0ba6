package farm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// CleanRequest asks to free disk space.
type CleanRequest struct {
	DryRun  bool   `help:"Only say what would go."`
	All     bool   `help:"Remove all the project's records, also what undo and land need."`
	Confirm string `placeholder:"NAME" help:"For --all: the name of the project's folder. On a terminal it is asked for."`
}

// Cleaning is what was, or would be, freed.
type Cleaning struct {
	Worktrees int `json:"worktrees"`
	Runs      int `json:"runs"`
	// Unlanded lists the tasks and plans whose work exists only in farm's records.
	Unlanded []string `json:"unlanded"`
	DryRun   bool     `json:"dry_run"`
}

// Clean frees the copies that nobody needs, and the runs that later ones have replaced.
func (p Project) Clean(q CleanRequest) (Cleaning, error) {
	done := Cleaning{Unlanded: []string{}, DryRun: q.DryRun}
	entries, err := os.ReadDir(p.record("runs"))
	if errors.Is(err, fs.ErrNotExist) {
		return done, nil
	}
	var kept, old []*Run
	for _, entry := range entries {
		r, err := p.run(entry.Name())
		if err != nil {
			// Without a journal, its dispatch is just beginning, or was killed then.
			if info, _ := os.Stat(p.record("runs", entry.Name(), "journal.jsonl")); !q.All && info != nil && info.Size() > 0 {
				return done, err // Its trees cannot be told from those that nobody needs.
			}
			continue
		}
		if r.unlanded() {
			done.Unlanded = append(done.Unlanded, r.Task)
		}
		if p.isNeeded(r) {
			kept = append(kept, r)
		} else {
			old = append(old, r)
		}
	}
	slices.Sort(done.Unlanded)
	done.Unlanded = firstOf(slices.Compact(done.Unlanded), 1<<10)
	if q.All {
		done.Runs = len(entries)
		return done, p.removeRecords(q, kept)
	}
	if done.Worktrees, err = p.freeCopies(q.DryRun); err != nil {
		return done, err
	}
	if done.Runs = len(old); q.DryRun {
		return done, nil
	}
	for _, r := range old {
		err = errors.Join(err, os.RemoveAll(r.dir))
	}
	return done, errors.Join(err, p.pruneStore())
}

// unlanded reports whether the run has work that is not, and never was, among the user's files.
func (r *Run) unlanded() bool {
	if r.Coordinates {
		return !r.landed && r.ready != nil && len(r.ready.Steps) > 0
	}
	return r.Worktree != nil && !r.landed && r.start != nil && (r.Changes() || !r.settled())
}

func (p Project) isNeeded(r *Run) bool {
	if r.unlanded() || p.latestID(r.Task) == r.ID || !r.settled() && r.liveness() != Dead {
		return true
	}
	last, err := p.lastStarted(p.latestID(r.Task))
	return err != nil || last != nil && (last.ID == r.ID || r.start == nil && r.Began.After(last.Began))
}

func (p Project) freeCopies(dryRun bool) (freed int, err error) {
	entries, _ := os.ReadDir(p.record("copies")) // There may be none.
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := p.record("copies", entry.Name())
		t := p.copyTree(dir)
		lock, lockErr := proc.TryLock(t.lockFile)
		if lockErr != nil {
			continue // It is in use.
		}
		// Settling puts into the store what a run that was cut short has left there.
		if holder, holderErr := t.holder(); holderErr == nil && (holder == nil || !holder.reservesCopy()) && (dryRun || t.settleHolder() == nil) {
			if freed++; !dryRun {
				err = errors.Join(err, removeTree(dir))
			}
		}
		lock.Close()
	}
	return freed, err
}

// removeTree also removes folders without write permission, such as Go's module cache has.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // RemoveAll says what is left.
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// pruneStore drops the objects that no journal names. It does nothing while another process uses the store.
func (p Project) pruneStore() error {
	return snapshot.Prune(p.record("store"), func() (needed []snapshot.Snapshot, err error) {
		entries, err := os.ReadDir(p.record("runs"))
		for _, entry := range entries {
			events, _, readErr := journal.Read[Event](p.record("runs", entry.Name(), "journal.jsonl"), 0)
			for _, e := range events {
				needed = append(needed, e.snapshots()...)
			}
			if !errors.Is(readErr, fs.ErrNotExist) {
				err = errors.Join(err, readErr)
			}
		}
		return needed, err
	})
}

func (e Event) snapshots() (all []snapshot.Snapshot) {
	for _, shot := range []*snapshot.Snapshot{e.Base, e.Tree} {
		if shot != nil {
			all = append(all, *shot)
		}
	}
	if e.Undo != nil {
		all = append(all, e.Undo.Before, e.Undo.After, e.Undo.Left, e.Undo.WasLeft)
	}
	if e.Origin != nil {
		all = append(all, e.Origin.User, e.Origin.Tree)
	}
	if e.Ready != nil {
		all = append(all, e.Ready.From)
		for _, step := range e.Ready.Steps {
			all = append(all, step.Tree)
		}
	}
	return all
}

func (p Project) removeRecords(q CleanRequest, kept []*Run) error {
	var busy []string
	for _, r := range kept {
		if r.Live() || r.liveness() == Ambiguous || r.handedOver() {
			busy = append(busy, r.Task)
		}
	}
	switch name := filepath.Base(p.Root); {
	case len(busy) > 0:
		return fault.New("still at work: %s", strings.Join(busy, ", ")).WithHint("farm stop %s", busy[0])
	case q.DryRun:
		return nil
	case q.Confirm != name:
		return fault.New("--all removes what undo and land need, so it takes the project's name").WithHint("%s", text.ShellWords("farm", "clean", "--all", "--confirm", name))
	}
	return removeTree(p.records)
}
