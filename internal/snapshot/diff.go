package snapshot

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Change is how one path differs between two snapshots.
type Change struct {
	Path     string
	Old, New Version
	Guarded  bool // an ignored file, known by its hash alone
}

// Changes is a list of changes, in the order of their paths.
type Changes []Change

// Paths lists the changed paths.
func (c Changes) Paths() []string {
	paths := make([]string, len(c))
	for i, change := range c {
		paths[i] = change.Path
	}
	return paths
}

// Where returns the changes that keep accepts.
func (c Changes) Where(keep func(Change) bool) Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool { return !keep(change) })
}

// Stored returns the changes to files whose content the store has.
func (c Changes) Stored() Changes {
	return c.Where(func(change Change) bool { return !change.Guarded })
}

// ByPath indexes the changes.
func (c Changes) ByPath() map[string]Change {
	index := make(map[string]Change, len(c))
	for _, change := range c {
		index[change.Path] = change
	}
	return index
}

// Reversed returns the changes that take c back.
func (c Changes) Reversed() Changes {
	reversed := slices.Clone(c)
	for i, change := range c {
		reversed[i].Old, reversed[i].New = change.New, change.Old
	}
	return reversed
}

// Diff compares two snapshots. A renamed file is a change at each end.
func (s *Store) Diff(from, to Snapshot) (Changes, error) {
	files, err := s.diffTrees(from.Tree, to.Tree, false)
	if err != nil {
		return nil, err
	}
	guarded, err := s.diffTrees(from.Guarded, to.Guarded, true)
	changes := slices.Concat(files, guarded)
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

// rawDiff is git's answer on two trees. Judging asks for the same pair several times in a row.
type rawDiff struct {
	from, to string
	records  []string
}

func (s *Store) diffTrees(from, to string, guarded bool) (Changes, error) {
	if from == to {
		return nil, nil
	}
	last := s.lastDiff.Load()
	if last == nil || last.from != from || last.to != to {
		records, err := s.git.Records("diff-tree", "-r", "-z", "--no-renames", from, to)
		if err != nil {
			return nil, err
		}
		last = &rawDiff{from, to, records}
		s.lastDiff.Store(last)
	}
	var changes Changes
	for pair := range slices.Chunk(last.records, 2) {
		change := Change{Path: pair[1], Guarded: guarded}
		if _, err := fmt.Sscanf(pair[0], ":%o %o %s %s", &change.Old.Mode, &change.New.Mode, &change.Old.ID, &change.New.ID); err != nil {
			return nil, fmt.Errorf("read git diff-tree record %q: %w", pair[0], err)
		}
		for _, version := range []*Version{&change.Old, &change.New} {
			if !version.Exists() {
				*version = Version{}
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// Renames maps the old path of each file that git takes for renamed to its new one.
func (s *Store) Renames(from, to Snapshot) (map[string]string, error) {
	records, err := s.git.Records("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", from.Tree, to.Tree)
	renames := map[string]string{}
	for record := range slices.Chunk(records, 3) {
		renames[record[1]] = record[2]
	}
	return renames, err
}

// Format is a way to show the difference between two snapshots.
type Format string

// The formats.
const (
	Patch     Format = "--patch"
	Stat      Format = "--stat=120"
	BareLines Format = "--unified=0"
)

// ShortStat is the line in which git counts the files and lines that differ.
func (s *Store) ShortStat(from, to Snapshot) (string, error) {
	var line strings.Builder
	err := s.Show(&line, from, to, "--shortstat")
	return strings.TrimSpace(line.String()), err
}

// Show writes the difference as git does, for all files or for the given paths.
func (s *Store) Show(w io.Writer, from, to Snapshot, format Format, paths ...string) error {
	if from.Tree == to.Tree {
		return nil
	}
	return s.git.Stream(nil, w, append([]string{"diff-tree", "-r", "-M", string(format), from.Tree, to.Tree, "--"}, paths...)...)
}
