package gate

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/internal/git"
	"farm/internal/snapshot"
)

// wiped picks the changes that took uncommitted work away: the file differed
// from its commit at the start, and is now gone or back at that commit. It also
// names the files that may have been wiped and then edited.
func (t Terms) wiped(store *snapshot.Store, changes snapshot.Changes) (wiped snapshot.Changes, overwritten []string, err error) {
	byRepo := map[string]snapshot.Changes{}
	for _, change := range changes {
		if dir, ok := t.repoOf(change.Path); ok {
			byRepo[dir] = append(byRepo[dir], change)
		}
	}
	for dir, changes := range byRepo {
		repo := &checkout{store: store, dir: dir, head: t.Heads[dir], git: git.Runner{Dir: filepath.Join(t.Root, dir)}}
		for some := range slices.Chunk(changes, git.PathsPerCommand) {
			found, err := repo.wiped(some)
			if err != nil {
				return nil, nil, err
			}
			wiped = append(wiped, found...)
		}
		overwritten = append(overwritten, repo.overwritten...)
	}
	return wiped, overwritten, nil
}

// repoOf finds the innermost checkout that holds file.
func (t Terms) repoOf(file string) (dir string, found bool) {
	for dir = file; dir != ""; {
		dir = dir[:strings.LastIndexByte(dir[:len(dir)-1], '/')+1]
		if _, found = t.Heads[dir]; found {
			break
		}
	}
	return dir, found
}

type checkout struct {
	store     *snapshot.Store
	git       git.Runner
	dir, head string

	compared    int
	overwritten []string
}

func (c *checkout) local(change snapshot.Change) string { return change.Path[len(c.dir):] }

func (c *checkout) wiped(changes snapshot.Changes) (snapshot.Changes, error) {
	committed := c.committed(changes)
	// A snapshot has the bytes on disk, and a commit what git's filters make of
	// them. Equal ids settle it. For the rest, git has to apply its filters.
	changes = changes.Where(func(change snapshot.Change) bool {
		id := committed[c.local(change)]
		return change.Old.ID != id && (id != "" || !change.New.Exists())
	})
	filtered, err := c.filtered(changes)
	if err != nil {
		return nil, err
	}
	var wiped snapshot.Changes
	for _, change := range changes {
		file := c.local(change)
		if change.New.Exists() && change.New.ID != committed[file] && filtered[file] != committed[file] {
			c.compareLines(change, committed[file])
			continue
		}
		if change.Old.Exists() && committed[file] != "" {
			content, err := c.store.ReadBlob(change.Old.ID)
			if err != nil {
				return nil, err
			}
			id, err := c.git.IDAfterFilters(file, content)
			if err != nil {
				return nil, err
			}
			if id == committed[file] {
				continue
			}
		}
		wiped = append(wiped, change)
	}
	return wiped, nil
}

// committed returns the id that each file has in the commit. If the commit can
// no longer be read, no file counts as committed, which errs on the safe side.
func (c *checkout) committed(changes snapshot.Changes) map[string]string {
	if c.head == "" {
		return nil
	}
	var files []string
	for _, change := range changes {
		files = append(files, c.local(change))
	}
	ids, _ := c.git.IDs(c.head, files)
	return ids
}

// filtered returns the id that `git add` would give each regular file.
func (c *checkout) filtered(changes snapshot.Changes) (map[string]string, error) {
	var files []string
	for _, change := range changes {
		// A file that is gone by now leaves the judgment out of date anyway.
		if _, err := os.Lstat(filepath.Join(c.git.Dir, c.local(change))); err == nil && change.New.Exists() && change.New.Mode != snapshot.Symlink {
			files = append(files, c.local(change))
		}
	}
	ids := map[string]string{}
	if len(files) == 0 {
		return ids, nil
	}
	out, err := c.git.Output(append([]string{"hash-object", "--"}, files...)...)
	for i, id := range strings.Fields(out) {
		ids[files[i]] = id
	}
	return ids, err
}

// mostCompared bounds the git calls that a mere note is worth.
const mostCompared = 20

// compareLines notes a file that has kept none of the lines that it had over its commit.
func (c *checkout) compareLines(change snapshot.Change, committedID string) {
	if c.compared++; c.compared > mostCompared || !change.Old.Exists() {
		return
	}
	lines := func(content string, _ error) map[string]bool { // What cannot be read makes no note.
		set := map[string]bool{"": true}
		for line := range strings.Lines(content) {
			set[strings.TrimSpace(line)] = true
		}
		return set
	}
	own, committed := lines(c.store.ReadBlob(change.Old.ID)), lines(c.git.Output("cat-file", "blob", committedID))
	if maps.DeleteFunc(own, func(line string, _ bool) bool { return committed[line] }); len(own) == 0 {
		return
	}
	for line := range lines(c.store.ReadBlob(change.New.ID)) {
		if own[line] {
			return
		}
	}
	c.overwritten = append(c.overwritten, change.Path)
}
