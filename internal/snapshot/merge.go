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
	reader := &objectReader{store: s}
	defer reader.close()
	untouched, err := reader.standsBefore(onto.Tree, ours)
	if err == nil && !untouched {
		ours, conflicts, err = s.mergeContents(base.Tree, work.Tree, onto.Tree)
	}
	if err == nil {
		merged, err = s.apply(reader, onto, ours)
	}
	if err != nil {
		return onto, nil, err
	}
	return merged, conflicts, s.joinPacks() // A plan merges thousands of times before it closes the store.
}

// standsBefore reports whether tree has the old version of each changed path, and no file in
// the place of its folders. It reads only those folders, however much else the tree has gained.
func (r *objectReader) standsBefore(tree string, changes Changes) (bool, error) {
	entries, err := r.readTree(tree)
	below := map[string]Changes{}
	for _, change := range changes {
		name, rest, nested := strings.Cut(change.Path, "/")
		entry := entries[name]
		switch {
		case nested && (entry.mode == folder || entry.mode == Absent):
			change.Path = rest
			below[name] = append(below[name], change)
		case nested, entry.mode != change.Old.Mode, change.Old.Exists() && entry.id.String() != change.Old.ID:
			return false, err
		}
	}
	for name, changes := range below {
		subtree := EmptyTree
		if entry, exists := entries[name]; exists {
			subtree = entry.id.String()
		}
		if same, err := r.standsBefore(subtree, changes); !same {
			return false, err
		}
	}
	return err == nil, err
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
