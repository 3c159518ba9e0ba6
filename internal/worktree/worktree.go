// Package worktree keeps private copies of a project, in which a command tests
// that copy and nothing of the main checkout.
//
// A copy is a repository of its own that borrows objects. So git works in it,
// and the user's repository gets no ref, no entry in its list of worktrees and no lock.
package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"farm/internal/git"
)

// Copy is one private copy.
type Copy struct {
	// Main is the root of the user's checkout, and Dir that of the copy.
	Main, Dir string
}

func (c Copy) git() git.Runner { return git.Runner{Dir: c.Dir} }

func (c Copy) gitFile(name string) string { return filepath.Join(c.Dir, ".git", name) }

// link makes the copy a repository that reads the main checkout's objects and settings.
func (c Copy) link() error {
	out, err := git.Runner{Dir: c.Main}.Output("rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	format, common, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	head, err := git.Repo{Root: c.Main}.Commit("HEAD")
	if err != nil {
		return err
	}
	// The user's settings come first, for filters and line ends. What follows keeps them from pointing home.
	config := fmt.Sprintf("[include]\n\tpath = %s\n[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tworktree = %s\n"+
		"\thooksPath = /dev/null\n\tsparseCheckout = false\n\tsplitIndex = false\n[extensions]\n\tobjectFormat = %s\n[lfs]\n\tstorage = %s\n[gc]\n\tauto = 0\n",
		configValue(filepath.Join(common, "config")), configValue(c.Dir), format, configValue(filepath.Join(common, "lfs")))
	files := map[string]string{
		"config": config, "HEAD": cmp.Or(head, "ref: refs/heads/main") + "\n",
		"objects/info/alternates": filepath.Join(common, "objects") + "\n",
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		content, _ := os.ReadFile(filepath.Join(common, name)) // Each is optional.
		files[name] = string(content)
	}
	return c.writeGitFiles(files)
}

func (c Copy) writeGitFiles(files map[string]string) error {
	// Whoever held this lock is dead: the caller has the copy to itself.
	err := errors.Join(os.RemoveAll(c.gitFile("index.lock")), os.MkdirAll(c.gitFile("refs"), 0o700))
	for name, content := range files {
		if file := c.gitFile(name); content == "" {
			err = errors.Join(err, os.RemoveAll(file))
		} else {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600))
		}
	}
	return err
}

func configValue(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// CheckOut makes the copy's files those of a tree or commit of the user's
// repository, submodules included. Ignored files stay, as they hold dependencies and build caches.
func (c Copy) CheckOut(tree string) error {
	if err := c.link(); err != nil {
		return err
	}
	if _, err := c.git().Output("read-tree", "--reset", "-u", "--no-recurse-submodules", tree); err != nil {
		return err
	}
	if _, err := c.git().Output("clean", "-ffdq"); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(c.Dir, ".gitmodules")); err != nil {
		return nil //nolint:nilerr // There are no submodules.
	}
	entries, err := c.git().Records("ls-files", "--stage", "-z")
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		inner := Copy{Main: filepath.Join(c.Main, path), Dir: filepath.Join(c.Dir, path)}
		if fields := strings.Fields(about); fields[0] == "160000" && git.IsRoot(inner.Main) {
			err = errors.Join(err, inner.CheckOut(fields[1]), inner.writeGitFiles(map[string]string{"HEAD": fields[1] + "\n"}))
		}
	}
	return err
}

// Edited lists the tracked files that have changed since CheckOut.
func (c Copy) Edited() ([]string, error) {
	return c.git().Records("diff", "--name-only", "-z", "--no-renames")
}
