package farm

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"farm/brief"
	"farm/gate"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worktree"
)

// Origin is what work in a private copy starts from.
type Origin struct {
	// User is the user's tree, and Tree that with the work which this run builds on.
	User  snapshot.Snapshot `json:"user"`
	Tree  snapshot.Snapshot `json:"tree"`
	Rules snapshot.Rules    `json:"rules"`
	Heads map[string]string `json:"heads,omitempty"`
}

// recordOrigin takes the user's tree as it is, uncommitted work included.
func (s *supervisor) recordOrigin() error {
	scanner := s.project.newScanner(s.store, s.Root, brief.Boundary{})
	user, err := scanner.Take()
	if err != nil {
		return err
	}
	origin := Origin{User: user, Tree: user, Rules: scanner.Rules(), Heads: headsOf(s.Root, scanner.Rules(), nil)}
	origin.Rules.Hooks = ""                     // A copy has none.
	s.syncing.Go(func() { _ = scanner.Save() }) // It is a cache.
	return s.record(Event{Kind: Sourced, Origin: &origin})
}

func (s *supervisor) privateCopy() worktree.Copy { return worktree.Copy{Main: s.Root, Dir: s.place} }

// baseEnv is the caller's environment, as it is right for the folder of the work.
func (s *supervisor) baseEnv() []string {
	if s.place == s.Root {
		return os.Environ()
	}
	return s.privateCopy().Env(os.Environ())
}

// beginInCopy is begin for a run that works in a private copy.
func (s *supervisor) beginInCopy(ctx context.Context) error {
	if s.origin == nil {
		if err := s.recordOrigin(); err != nil {
			return err
		}
	}
	intact, err := s.takeCopy(ctx)
	if err != nil {
		return err
	}
	if intact {
		s.files, err = s.scanner(s.store)
		return err
	}
	var look firstLook
	base, tree := s.base, s.left
	if s.start == nil {
		if look, err = s.carryOver(); err != nil {
			return err
		}
		base, tree = s.origin.Tree, look.tree
	}
	files, found, err := s.fill(ctx, s.privateCopy(), base, tree, s.Brief.Boundary, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(s.record(Event{Kind: Placed, Place: s.place}), s.hold(s.treeLock)); err != nil {
		return err
	}
	if s.files = files; s.start != nil {
		// What the setup has made here is as little the run's as what it made the first time.
		provided, err := s.store.Diff(tree, found)
		if err == nil && len(provided) > 0 {
			if base, err = s.store.Apply(base, provided); err == nil {
				err = s.record(Event{Kind: Rebased, Base: &base})
			}
		}
		return err
	}
	if err := s.adaptToCopy(); err != nil {
		return err
	}
	start := Start{Rules: s.origin.Rules, Heads: s.origin.Heads}
	if look.tree = found; look.lastRun != nil {
		if start.Inherited = look.lastRun.ID; len(look.inherited) > 0 {
			if err := s.inheritTerms(look.lastRun, look.inherited); err != nil {
				return err
			}
		}
	}
	return s.startFrom(ctx, start, look)
}

// takeCopy reports whether the copy still holds the run's files. A run keeps to
// one copy, as an agent's conversation is tied to its folder.
func (s *supervisor) takeCopy(ctx context.Context) (intact bool, err error) {
	if s.place == s.Root {
		private, lock, err := s.project.takeFreeCopy(forTasks)
		if err != nil {
			return false, err
		}
		s.treeLock = lock
		return false, s.record(Event{Kind: Placed, Place: private.Dir})
	}
	if err := os.MkdirAll(s.place, 0o700); err != nil {
		return false, err
	}
	t := s.tree()
	last, _ := t.holder() // Unknown, it is not this run.
	if s.treeLock, err = t.take(ctx, s.Task, s.waitingFor); err != nil {
		return false, err
	}
	s.tell(Progress, "working in %s", s.place) // This also catches up with what take has recorded.
	if intact = last != nil && last.ID == s.ID && s.start != nil && !s.stale && !s.waited && git.IsRoot(s.place); intact {
		err = s.hold(s.treeLock)
	}
	return intact, err
}

// fill gives a copy the files of tree, with base as its commit, and all that they need.
// It goes on with the scanner files, if the caller has one for the copy.
func (s *supervisor) fill(ctx context.Context, private worktree.Copy, base, tree snapshot.Snapshot, guard snapshot.Guard, files *snapshot.Scanner) (*snapshot.Scanner, snapshot.Snapshot, error) {
	head, err := s.store.Commit(base.Tree, "The tree that the task starts from")
	if err == nil {
		err = private.Reset(s.store.Objects(), head, s.origin.Rules.Repos[""])
	}
	if files == nil && err == nil {
		files = s.project.newScanner(s.store, private.Dir, guard)
		err = files.Follow(s.origin.Rules, tree)
	}
	if err != nil {
		return nil, tree, err
	}
	if found, done := s.touchUp(private, files, tree); done {
		return files, found, private.Index(tree.Tree)
	}
	if err := cmp.Or(private.Fill(tree.Tree), private.ScrubAll()); err != nil {
		return nil, tree, err
	}
	// Git goes by an index that the copy's last worker could edit, so its work is checked.
	found, err := files.Take()
	if err != nil {
		return nil, found, err
	}
	wrong, err := s.store.Diff(bareTree(found.Tree), bareTree(tree.Tree))
	if err == nil {
		err = s.store.Restore(private.Dir, tree, wrong.Where(func(c snapshot.Change) bool { return c.New.Exists() }))
	}
	if err == nil {
		err = s.supply(ctx, private)
	}
	if err == nil && (len(wrong) > 0 || s.hasSupplies()) {
		found, err = files.Take()
	}
	return files, found, err
}

// mostTouchUps is about where git, which writes files faster, makes up for its two walks of the copy.
const mostTouchUps = 200

// touchUp gives a copy the files of tree, if it holds nothing but a tree much like that.
func (s *supervisor) touchUp(private worktree.Copy, files *snapshot.Scanner, tree snapshot.Snapshot) (found snapshot.Snapshot, done bool) {
	if s.hasSupplies() {
		return found, false
	}
	found, err := files.Take()
	if err != nil || found.Tree == snapshot.EmptyTree || found.Modes != "" || !slices.Equal(files.Unstored(), []string{".git"}) {
		return found, false
	}
	wrong, err := s.store.Diff(bareTree(found.Tree), bareTree(tree.Tree))
	found.Tree = tree.Tree
	return found, err == nil && len(wrong) <= mostTouchUps && s.store.Restore(private.Dir, bareTree(tree.Tree), wrong) == nil
}

func (s Spec) hasSupplies() bool { return s.Worktree.Setup != "" || len(s.Worktree.Copy) > 0 }

func (s *supervisor) supply(ctx context.Context, private worktree.Copy) error {
	return private.Prepare(ctx, worktree.Supplies{
		Worktree: *s.Worktree, Progress: func(line string) { s.remark(Progress, "%s", line) },
		Runner: gate.Runner{Env: os.Environ(), Timeout: s.GateTimeout, Family: s.family, Masker: s.masker, Show: s.print},
	})
}

// adaptToCopy keeps the brief from leading the worker into the main checkout,
// and finds the files that steer the gate among those of the copy.
func (s *supervisor) adaptToCopy() error {
	spec := s.Spec
	if spec.Brief.Text = s.privateCopy().Retarget(spec.Brief.Text); spec.Brief.Text != s.Brief.Text {
		s.tell(Noted, "the brief names the main checkout by its absolute path, which was replaced by the copy's")
	}
	script, err := gate.Parse(s.privateCopy().Retarget(spec.Brief.Accept))
	if err != nil {
		return err
	}
	spec.Steering = script.Steering(s.place)
	return s.record(Event{Kind: Amended, Spec: &spec})
}

// tidyCopy takes back what lies out of bounds, as here only the worker can have
// done it, and clears away its ignored files. It returns the tree for the gate.
func (s *supervisor) tidyCopy(ctx context.Context, j *judgment, found snapshot.Snapshot) (snapshot.Snapshot, error) {
	if err := s.holdToTerms(j); err != nil {
		return j.tree, err
	}
	var strays snapshot.Changes
	for _, violation := range j.Violations {
		strays, j.reverted = append(strays, violation.Change), append(j.reverted, violation.Path)
	}
	// Guarded files are ignored ones, which the scrub and the supplies renew.
	if err := s.store.Restore(s.place, s.base, strays.Stored().Reversed()); err != nil {
		return j.tree, err
	}
	// The frozen rules decide, not git's: the worker may have changed those, or added an ignored file by force.
	removed, err := s.privateCopy().Scrub(s.files.Unstored())
	if err != nil {
		return j.tree, err
	}
	if len(removed) > 0 && slices.ContainsFunc(j.Changes, func(c snapshot.Change) bool { return path.Base(c.Path) == ".gitignore" }) {
		s.tell(Noted, "ignored when the task began, and so removed from the work: %s", text.List(removed, 5))
	}
	if len(strays)+len(removed) == 0 && !s.hasSupplies() {
		return found, nil
	}
	if err := s.supply(ctx, s.privateCopy()); err != nil {
		return j.tree, err
	}
	raw, err := s.files.Take()
	if err != nil {
		return raw, err
	}
	if base := s.base; base.Guarded != raw.Guarded {
		base.Guarded = raw.Guarded
		if err := s.record(Event{Kind: Rebased, Base: &base}); err != nil {
			return raw, err
		}
	}
	return raw, s.settleOn(j, raw)
}

// withoutPlansWork drops the findings of wiped work that was an earlier task's, and not the user's.
func (s *supervisor) withoutPlansWork(violations []gate.Violation) ([]gate.Violation, error) {
	if !slices.ContainsFunc(violations, func(v gate.Violation) bool { return v.Why == gate.Wiped }) {
		return violations, nil
	}
	byTasks, err := s.store.Diff(s.origin.User, s.base)
	changed := byTasks.ByPath()
	return slices.DeleteFunc(violations, func(v gate.Violation) bool { _, ok := changed[v.Path]; return ok && v.Why == gate.Wiped }), err
}

// lookAtMain takes a snapshot of the user's files under the rules of the origin.
func (s *supervisor) lookAtMain() (snapshot.Snapshot, error) {
	scanner := s.project.newScanner(s.store, s.Root, brief.Boundary{})
	if err := scanner.Follow(s.origin.Rules, s.origin.User); err != nil {
		return snapshot.Snapshot{}, err
	}
	return scanner.Take()
}

// mainMoves is the note on a main checkout that has changed while the work was done elsewhere.
func (s *supervisor) mainMoves() []string {
	now, err := s.lookAtMain()
	if err != nil {
		return []string{"the main checkout cannot be read: " + err.Error()}
	}
	return s.describeMoves(now)
}

func (s *supervisor) describeMoves(now snapshot.Snapshot) []string {
	moved, _ := s.store.Diff(s.origin.User, now) // It is a note.
	moved = moved.Where(func(c snapshot.Change) bool { return path.Dir(c.Path) != ".git/hooks" })
	if len(moved) == 0 {
		return nil
	}
	return []string{"the main checkout changed meanwhile, by you or by a worker that used its absolute path: " + text.List(moved.Paths(), 5)}
}
