package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A pooled copy holds trees of farm's store, which have the bytes that were on
// disk. So git must convert nothing on the way out.
const rawAttributes = "* -text -eol -filter -ident -working-tree-encoding\n"

// Reset makes the copy a repository with head as its commit. Nothing of its
// last user's brief, report, settings, refs or hooks is left.
func (c Copy) Reset(objects, head, excludes string) error {
	entries, err := os.ReadDir(c.gitFile(""))
	if err != nil {
		err = os.RemoveAll(c.gitFile("")) // It is missing, or no folder.
	}
	for _, entry := range entries {
		if entry.Name() != "index" && !strings.HasPrefix(entry.Name(), "farm-") {
			err = errors.Join(err, os.RemoveAll(c.gitFile(entry.Name())))
		}
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, ".farm")), c.writeGitFiles(map[string]string{
		"HEAD": head + "\n", "objects/info/alternates": objects + "\n", "info/attributes": rawAttributes, "info/exclude": excludes,
		"config": "[core]\n\thooksPath = /dev/null\n\tsplitIndex = false\n\tsparseCheckout = false\n[gc]\n\tauto = 0\n[commit]\n\tgpgSign = false\n",
	}))
}

// Fill writes the files of a tree, and makes that the index.
func (c Copy) Fill(tree string) error { return c.readTree("-u", tree) }

// Index is Fill for a copy that has the files already.
func (c Copy) Index(tree string) error { return c.readTree(tree) }

func (c Copy) readTree(args ...string) error {
	args = append([]string{"read-tree", "--reset"}, args...)
	// The kept index only spares git the files that are already right.
	_, err := c.git().Output(args...)
	if err != nil {
		os.Remove(c.gitFile("index"))
		_, err = c.git().Output(args...)
	}
	return err
}

// untracked lists what git does not track, a folder as a whole where it can.
func (c Copy) untracked() ([]string, error) {
	paths, err := c.git().Records("ls-files", "-z", "--others", "--directory")
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}

// provided lists what the setup command has made.
func (c Copy) provided() []string {
	list, _ := os.ReadFile(c.gitFile(providedFile)) // There is none before the first setup.
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}

// ScrubAll removes all that is not tracked, but for what the setup has made and nobody has touched since.
func (c Copy) ScrubAll() error {
	paths, err := c.untracked()
	if err == nil {
		_, err = c.Scrub(paths)
	}
	return err
}

// Scrub is ScrubAll for the given paths. It returns those that it has removed.
func (c Copy) Scrub(paths []string) (removed []string, err error) {
	provided := c.provided()
	if slices.ContainsFunc(provided, c.touchedSinceSetup) {
		err := errors.Join(os.RemoveAll(c.gitFile(stampFile)), os.RemoveAll(c.gitFile(providedFile)))
		if provided = nil; err != nil {
			return nil, err
		}
	}
	kept := append([]string{".git", ".farm"}, provided...) // The report is there.
	for _, file := range paths {
		if !slices.ContainsFunc(kept, func(dir string) bool { return strings.HasPrefix(file+"/", dir+"/") }) && !c.isBuildCache(file) {
			removed, err = append(removed, file), errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, file)))
		}
	}
	return removed, err
}

// isBuildCache recognises a folder that declares itself one, as cargo's target does. Its tool knows what in it is stale.
func (c Copy) isBuildCache(dir string) bool {
	return exists(filepath.Join(c.Dir, dir, "CACHEDIR.TAG")) && !exists(filepath.Join(c.Dir, dir, "pyvenv.cfg"))
}

func isScratch(name string) bool {
	return name == "__pycache__" || name == ".cache" || name == ".tmp" || strings.HasPrefix(name, ".vite")
}

// touchedSinceSetup looks for a file that is newer than the setup, or a folder that is gone.
func (c Copy) touchedSinceSetup(made string) bool {
	var setup unix.Stat_t
	if unix.Stat(c.gitFile(providedFile), &setup) != nil {
		return true
	}
	if c.isBuildCache(made) || isScratch(path.Base(made)) {
		return false
	}
	touched := errors.New("touched")
	return filepath.WalkDir(filepath.Join(c.Dir, made), func(file string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isScratch(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && (unix.Lstat(file, &stat) != nil || stat.Ctim.Nano() > setup.Ctim.Nano() && (stat.Nlink == 1 || stat.Mtim.Nano() > setup.Ctim.Nano())):
			return touched // A further hard link, as pnpm and uv make, changes only the change time.
		}
		return nil
	}) != nil
}
