package farm

import (
	"slices"

	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// firstLook is the tree as a new run finds it.
type firstLook struct {
	tree snapshot.Snapshot
	// inherited are the changes of lastRun, which did not pass, that are still there.
	inherited snapshot.Changes
	lastRun   *Run
}

func (s *supervisor) firstSnapshot() (firstLook, error) {
	if !s.Fresh {
		if found, err := s.lookForLastRun(); err != nil || found.lastRun != nil {
			return found, err
		}
	}
	s.files = s.project.newScanner(s.store, s.Root, s.Brief.Boundary)
	tree, err := s.files.Take()
	return firstLook{tree: tree}, err
}

// lookForLastRun looks at the tree under the last run's ignore rules, as that
// run's worker may have added its own.
func (s *supervisor) lookForLastRun() (firstLook, error) {
	last, err := s.project.lastStarted(s.Previous)
	if err != nil || last == nil || last.passed || last.Worktree != nil {
		return firstLook{}, err
	}
	made, err := s.store.Diff(last.base, last.left)
	if err != nil || len(made) == 0 {
		return firstLook{}, err
	}
	s.files = s.project.newScanner(s.store, s.Root, s.Brief.Boundary)
	if err := s.files.Follow(last.start.Rules, last.base); err != nil {
		return firstLook{}, err
	}
	tree, err := s.files.Take()
	if err != nil {
		return firstLook{}, err
	}
	differs, err := s.store.Diff(last.base, tree)
	// What else has changed since that run ended is the user's.
	byLastRun := made.ByPath()
	still := differs.Where(func(c snapshot.Change) bool { _, ok := byLastRun[c.Path]; return ok })
	if edited := still.Where(func(c snapshot.Change) bool { return c.New != byLastRun[c.Path].New }); len(edited) > 0 && git.IsRoot(s.Root) {
		// So is a file that has been edited again and committed.
		committed, _ := git.Runner{Dir: s.Root}.IDs("HEAD", edited.Paths()) // There may be no commit yet.
		still = still.Where(func(c snapshot.Change) bool { return c.New == byLastRun[c.Path].New || c.New.ID != committed[c.Path] })
	}
	if err != nil || len(still) == 0 {
		return firstLook{}, err
	}
	return firstLook{tree: tree, inherited: still, lastRun: last}, nil
}

// inheritTerms keeps what the last run knew of the tree before it was worked on.
func (s *supervisor) inheritTerms(last *Run, changes snapshot.Changes) error {
	s.tell(Noted, "judged from the starting tree of the last run, whose changes are still here (%s); --fresh starts from the tree as it is",
		text.List(changes.Paths(), 3))
	spec := s.Spec
	if last.Holdout != "" && spec.Holdout == "" {
		s.tell(Noted, "the last run's further check holds for this one too")
		spec.Holdout, spec.HoldoutSteering = last.Holdout, last.HoldoutSteering
	}
	if last.Brief.Accept != s.Brief.Accept {
		s.tell(Noted, "the acceptance command is not the last run's, which was: %s", text.Line(last.Brief.Accept, 200))
	} else {
		for _, rule := range last.Steering {
			if !slices.Contains(spec.Steering, rule) {
				spec.Steering = append(spec.Steering, rule)
			}
		}
	}
	return s.record(Event{Kind: Amended, Spec: &spec})
}

// carryOver returns the tree that a new run in a copy starts with. As in place,
// that has the work of the task's last run, if it did not pass.
func (s *supervisor) carryOver() (firstLook, error) {
	look := firstLook{tree: s.origin.Tree}
	last, err := s.project.lastStarted(s.Previous)
	if err != nil || last == nil || s.Fresh || s.Plan != "" || last.Plan != "" || last.Coordinates || !last.unlanded() {
		return look, err
	}
	merged, conflicts, err := s.store.Merge(last.base, last.left, s.origin.Tree)
	if err != nil {
		return look, err
	}
	if len(conflicts) > 0 {
		s.tell(Noted, "your edits collide with the last run's work, which is left out of: %s", text.List(conflicts, 5))
	}
	inherited, err := s.store.Diff(s.origin.Tree, merged)
	return firstLook{tree: merged, inherited: inherited.Stored(), lastRun: last}, err
}
