package snapshot

import (
	"errors"
	"path"
	"slices"
	"strings"

	"farm/internal/git"
)

// Commit wraps a tree in a commit. The same arguments always give the same commit.
func (s *Store) Commit(tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	committer := s.git
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		committer.Env = slices.Concat(committer.Env, []string{role + "NAME=farm", role + "EMAIL=farm@localhost", role + "DATE=@1000000000 +0000"})
	}
	commit, err := committer.Feed(strings.NewReader(message+"\n"), args...)
	return strings.TrimSpace(commit), err
}

// Objects is the folder from which another repository can borrow the store's objects.
func (s *Store) Objects() string { return path.Join(s.dir, "objects") }

// Merge makes in onto the changes that lead from base to work. A file in which
// the two conflict stays as onto has it.
func (s *Store) Merge(base, work, onto Snapshot) (merged Snapshot, conflicts []string, err error) {
	if base.Tree == onto.Tree {
		onto.Tree = work.Tree
		return onto, nil, nil
	}
	ours, err := s.diffTrees(base.Tree, work.Tree, false)
	if err != nil || len(ours) == 0 {
		return onto, nil, err
	}
	theirs, err := s.diffTrees(base.Tree, onto.Tree, false)
	if err == nil && collide(ours, theirs) {
		ours, conflicts, err = s.mergeContents(base.Tree, work.Tree, onto.Tree)
	}
	if err != nil {
		return onto, nil, err
	}
	merged, err = s.Apply(onto, ours)
	return merged, conflicts, err
}

// collide reports whether both sides changed one path, or a file and what lies below its name.
func collide(ours, theirs Changes) bool {
	meets := func(a, b Changes) bool {
		changed := b.ByPath()
		return slices.ContainsFunc(a, func(change Change) bool {
			for up := change.Path; up != "."; up = path.Dir(up) {
				if _, ok := changed[up]; ok {
					return true
				}
			}
			return false
		})
	}
	return meets(ours, theirs) || meets(theirs, ours)
}

// mergeContents returns the changes to onto that git can merge, and the paths that it cannot.
func (s *Store) mergeContents(base, work, onto string) (Changes, []string, error) {
	// merge-tree in git 2.39 takes only commits, and finds their base itself.
	ancestor, err := s.Commit(base, "base")
	if err != nil {
		return nil, nil, err
	}
	ours, oursErr := s.Commit(onto, "onto", ancestor)
	theirs, theirsErr := s.Commit(work, "work", ancestor)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return nil, nil, err
	}
	out, err := s.git.Output("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if failed, ok := errors.AsType[*git.Error](err); err != nil && (!ok || failed.ExitCode != 1 || out == "") {
		return nil, nil, err
	}
	records := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	changes, err := s.diffTrees(onto, records[0], false)
	conflicts := records[1:]
	return changes.Where(func(c Change) bool { return !slices.Contains(conflicts, c.Path) }), conflicts, err
}
