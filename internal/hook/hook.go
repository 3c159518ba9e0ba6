// Package hook installs and removes farm's pre-commit hook.
package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/proc"
	"farm/internal/text"
)

const (
	mark = "# Written by `farm hook install`. `farm hook uninstall` removes it."
	// earlierSuffix names the hook that was there before. It runs first, as it may stage more.
	earlierSuffix = ".before-farm"
)

// A git client with a short PATH does not find farm there, so the hook knows its path too.
const template = `#!/bin/sh
` + mark + `
if [ -x "$0` + earlierSuffix + `" ]; then %s "$@" || exit; fi
farm=%s
[ -x "$farm" ] || farm=$(command -v farm) || {
  echo "pre-commit: farm is not installed; install it, or remove $0" >&2
  exit 1
}
exec "$farm" gate --staged
`

// Change is what was done to the hook.
type Change struct {
	Hook      string `json:"hook"`
	Installed bool   `json:"installed"`
	Removed   bool   `json:"removed"`
	// Earlier is the hook that was there before farm's, if any.
	Earlier string `json:"earlier"`
}

// locate returns the path of the hook, and whether farm's or another is there.
func locate(root string) (file string, ours, other bool, err error) {
	if !git.IsRoot(root) {
		return "", false, false, fault.New("%s is not a git repository", root).WithHint("git init")
	}
	repo, err := git.Open(root)
	if err != nil {
		return "", false, false, err
	}
	file = filepath.Join(repo.Hooks, "pre-commit")
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return file, false, false, nil
	} else if err != nil {
		return "", false, false, fault.New("the folder of hooks cannot be used: %v", err).WithHint("check `git config core.hooksPath`")
	}
	content, _ := os.ReadFile(file) // What cannot be read is not ours.
	ours = strings.Contains(string(content), mark)
	return file, ours, !ours, nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// Install puts the hook where git looks for it, and keeps one that is there.
func Install(root string) (Change, error) {
	file, _, other, err := locate(root)
	if err != nil {
		return Change{}, err
	}
	earlier := file + earlierSuffix
	if other && exists(earlier) {
		return Change{}, fault.New("another hook has replaced farm's, and %s holds an older one", earlier).
			WithHint("remove the one of the two that is no longer wanted")
	}
	if other {
		err = os.Rename(file, earlier)
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o777)); err != nil {
		return Change{}, err
	}
	change := Change{Hook: file, Installed: true}
	if exists(earlier) {
		change.Earlier = earlier
	}
	quoted := "'" + strings.ReplaceAll(proc.Self(), "'", `'\''`) + "'"
	return change, renameio.WriteFile(file, fmt.Appendf(nil, template, callEarlier(earlier), quoted), 0o777)
}

// callEarlier lets a shell script keep its $0, by which husky and others tell which hook they are.
func callEarlier(earlier string) string {
	content, _ := text.ReadFile(earlier, 1<<20) // A binary is simply run.
	firstLine, _, _ := strings.Cut(content, "\n")
	interpreter := strings.Fields(strings.TrimPrefix(firstLine, "#!"))
	if strings.HasPrefix(firstLine, "#!") && slices.ContainsFunc(interpreter, func(word string) bool {
		return slices.Contains([]string{"sh", "dash", "bash"}, path.Base(word))
	}) && !strings.Contains(content, "BASH_SOURCE") && !strings.Contains(content, "readlink") && !strings.Contains(content, "realpath") {
		return text.ShellWords(interpreter...) + ` -c '. "$0` + earlierSuffix + `"' "$0"`
	}
	return `"$0` + earlierSuffix + `"`
}

// Uninstall removes farm's hook, and puts back the one that was there before.
func Uninstall(root string) (Change, error) {
	file, ours, other, err := locate(root)
	switch {
	case err != nil:
		return Change{}, err
	case other:
		return Change{}, fault.New("%s is not farm's hook", file).WithHint("if it calls farm, take that line out by hand")
	case !ours:
		return Change{Hook: file}, nil
	case exists(file + earlierSuffix):
		return Change{Hook: file, Removed: true, Earlier: file}, os.Rename(file+earlierSuffix, file)
	}
	return Change{Hook: file, Removed: true}, os.Remove(file)
}
