package farm

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// A by-product is an untracked file outside Allowed that the gate writes, such
// as a coverage report. It is nobody's change.

// lookAfterGate takes the snapshot that follows a gate run, and learns the by-products from it.
func (s *supervisor) lookAfterGate(ctx context.Context, before snapshot.Snapshot) (snapshot.Snapshot, error) {
	after, err := s.files.Take()
	if err != nil {
		return after, err
	}
	suspects, err := s.learnByProducts(s.base, before, after)
	if err == nil && len(suspects) > 0 {
		after, err = s.trySuspects(ctx, after, suspects)
	}
	if err != nil {
		return after, err
	}
	base, err := s.withoutByProducts(s.store, s.base)
	if err != nil || base == s.base {
		return after, err
	}
	return after, s.record(Event{Kind: Rebased, Base: &base})
}

// learnByProducts records the files that a gate run has just created. Those that
// it only rewrote are suspects: it may make them, or merely format them.
func (s *supervisor) learnByProducts(base, before, after snapshot.Snapshot) (suspects snapshot.Changes, err error) {
	written := setOf(s.files.Touched())
	for _, path := range s.byProducts {
		delete(written, path)
	}
	if len(written) == 0 {
		return nil, nil
	}
	sinceBase, err := s.store.Diff(base, after)
	if err != nil {
		return nil, err
	}
	byGate, err := s.store.Diff(before, after)
	if err != nil {
		return nil, err
	}
	terms, gateChanges, remembered := s.terms(), byGate.ByPath(), s.project.rememberedByProducts()
	candidates, err := s.untracked(sinceBase.Where(func(c snapshot.Change) bool { return written[c.Path] && terms.MayBeByProduct(c) }))
	var learned, lost []string
	for _, change := range candidates {
		gateChange, changed := gateChanges[change.Path]
		created := changed && !gateChange.Old.Exists()
		switch {
		case created && !change.Old.Exists(), change.Guarded, remembered[change.Path]:
			learned = append(learned, change.Path)
		case created: // It was there at the start and gone before the gate, so it has been wiped.
			lost = append(lost, change.Path)
		case !slices.Contains(s.lost, change.Path):
			suspects = append(suspects, change)
		}
	}
	if len(lost) > 0 {
		err = errors.Join(err, s.record(Event{Kind: Lost, Paths: lost}))
	}
	return suspects, errors.Join(err, s.addByProducts(learned))
}

func (s *supervisor) untracked(changes snapshot.Changes) (snapshot.Changes, error) {
	if !git.IsRoot(s.place) || !slices.ContainsFunc(changes, func(c snapshot.Change) bool { return c.Old.Exists() }) {
		return changes, nil
	}
	paths, err := git.Repo{Root: s.place}.Tracked()
	tracked := setOf(paths)
	return changes.Where(func(c snapshot.Change) bool { return !c.Old.Exists() || !tracked[c.Path] }), err
}

// trySuspects sets the files aside, to see which of them the gate makes again.
// Without this, a formatter in the gate would hide any new file that it tidies.
func (s *supervisor) trySuspects(ctx context.Context, now snapshot.Snapshot, suspects snapshot.Changes) (snapshot.Snapshot, error) {
	s.tell(Progress, "running the gate without %s, to see whether it makes them", text.List(suspects.Paths(), 3))
	removals := slices.Clone(suspects)
	for i, suspect := range suspects {
		removals[i] = snapshot.Change{Path: suspect.Path, Old: suspect.New}
	}
	// Should the supervisor die before they are back, the next one to take the tree sees to it.
	if err := s.record(Event{Kind: SetAside, Tree: &now, Paths: suspects.Paths()}); err != nil {
		return now, err
	}
	err := s.store.Restore(s.place, now, removals)
	if err == nil {
		_, err = s.runGate(ctx, s.Brief.Accept, nil)
	}
	if err == nil && s.Holdout != "" {
		_, err = s.runGate(ctx, s.Holdout, nil)
	}
	made := slices.DeleteFunc(suspects.Paths(), func(path string) bool {
		_, err := os.Lstat(s.place + "/" + path)
		return err != nil
	})
	if err := errors.Join(err, s.putBack(s.store)); err != nil {
		return now, err
	}
	if err := s.addByProducts(made); err != nil {
		return now, err
	}
	after, err := s.files.Take()
	if err == nil {
		_, err = s.learnByProducts(s.base, now, after)
	}
	return after, err
}

// putBack restores the files that trySuspects has set aside, if any.
func (r *Run) putBack(store *snapshot.Store) error {
	if r.setAside == nil {
		return nil
	}
	all, err := store.Diff(snapshot.Snapshot{Tree: snapshot.EmptyTree, Guarded: r.setAside.Tree.Guarded}, *r.setAside.Tree)
	if err != nil {
		return err
	}
	aside := setOf(r.setAside.Paths)
	if err := store.Restore(r.place, *r.setAside.Tree, all.Where(func(c snapshot.Change) bool { return aside[c.Path] })); err != nil {
		return err
	}
	return r.add(Event{Kind: PutBack})
}

func (s *supervisor) addByProducts(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	remembered := s.project.rememberedByProducts()
	maps.Copy(remembered, setOf(paths))
	maps.DeleteFunc(remembered, func(path string, _ bool) bool {
		_, err := os.Lstat(s.place + "/" + path)
		return err != nil
	})
	list := strings.NewReader(strings.Join(slices.Sorted(maps.Keys(remembered)), "\x00"))
	return errors.Join(s.record(Event{Kind: ByProducts, Paths: paths}), replaceFile(s.project.record("by-products"), list, 0o600))
}

// rememberedByProducts spares each later run the proof for a file that an earlier one's gate left.
func (p Project) rememberedByProducts() map[string]bool {
	list, _ := os.ReadFile(p.record("by-products")) // Without it, they are proved again.
	return setOf(strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 }))
}

func setOf(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}
