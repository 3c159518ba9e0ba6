package git

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"farm/internal/text"
)

// Position is the part of a checkout that is the user's and is no working file.
type Position struct {
	Repo
	Head    string   `json:"head"`   // "" before the first commit
	Branch  string   `json:"branch"` // "" when detached
	Stashes []string `json:"stashes,omitempty"`
}

// Locate returns where the checkout at root stands. Most often that takes one call to git.
func Locate(root string) (p Position, err error) {
	// The glob gives the top of the stash, if there is one. git repeats the closing "--".
	repo, lines, err := open(root, "HEAD", "--glob=refs/stas[h]", "--symbolic-full-name", "HEAD", "--")
	if err != nil || len(lines) < 3 { // There may be no commit yet, or a branch named HEAD.
		return locateStepByStep(root)
	}
	p = Position{Repo: repo, Head: lines[0]}
	if name := lines[len(lines)-2]; strings.HasPrefix(name, "refs/") {
		p.Branch = name
	}
	if len(lines) > 3 {
		p.Stashes, err = repo.stashes()
	}
	return p, err
}

func locateStepByStep(root string) (p Position, err error) {
	if p.Repo, err = Open(root); err != nil {
		return p, err
	}
	var errs [3]error
	p.Head, errs[0] = p.Commit("HEAD")
	p.Branch, errs[1] = p.Git().Lookup("symbolic-ref", "--quiet", "HEAD")
	p.Stashes, errs[2] = p.stashes()
	return p, errors.Join(errs[:]...)
}

func (r Repo) stashes() ([]string, error) {
	stashes, err := r.Git().Output("rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--")
	return strings.Fields(stashes), err
}

// SaveIndex copies the index to path.
func (p Position) SaveIndex(path string) error {
	info, err := os.Stat(p.Index)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, err := os.ReadFile(p.Index)
	if err != nil {
		return err
	}
	// Git rechecks entries that are no older than the index file. A copy with a
	// newer time would hide an edit made in the second the index was written.
	return errors.Join(os.WriteFile(path, data, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// Moves describes how now differs from p, each with the command that goes back.
func (p Position) Moves(now Position, savedIndex string) ([]string, error) {
	var moves []string
	if p.Head != now.Head || p.Branch != now.Branch {
		moves = append(moves, "HEAD moved; to restore it: "+p.headCommand(now))
	}
	moved, err := p.indexMoved(savedIndex)
	if _, statErr := os.Stat(savedIndex); moved && statErr == nil {
		moves = append(moves, "the index changed; to restore it: "+text.ShellWords("cp", "-p", savedIndex, p.Index))
	} else if moved {
		moves = append(moves, "the index changed; to restore it: git read-tree --empty")
	}
	if !slices.Equal(p.Stashes, now.Stashes) {
		moves = append(moves, "the stash changed; to restore it: "+p.stashCommand(now))
	}
	return moves, err
}

func (p Position) headCommand(now Position) string {
	if p.Branch == "" {
		return "git update-ref --no-deref HEAD " + p.Head[:12]
	}
	command := "git update-ref -d HEAD"
	if p.Head != "" {
		command = "git reset --soft " + p.Head[:12]
	}
	if p.Branch != now.Branch {
		command = text.ShellWords("git", "symbolic-ref", "HEAD", p.Branch) + " && " + command
	}
	return command
}

func (p Position) stashCommand(now Position) string {
	var commands []string
	for i, stash := range slices.Backward(now.Stashes) {
		if !slices.Contains(p.Stashes, stash) {
			commands = append(commands, "git stash drop "+strconv.Itoa(i))
		}
	}
	for _, stash := range slices.Backward(p.Stashes) {
		if !slices.Contains(now.Stashes, stash) {
			commands = append(commands, "git stash store "+stash[:12])
		}
	}
	return strings.Join(commands, " && ")
}

// indexMoved compares the entries and their flags, as any `git status` rewrites the stat data.
func (p Position) indexMoved(saved string) (bool, error) {
	before, _ := os.ReadFile(saved) // To git as well, a missing index is an empty one.
	now, _ := os.ReadFile(p.Index)
	if bytes.Equal(before, now) {
		return false, nil
	}
	var listings [2]string
	var listing errgroup.Group
	for i, index := range []string{saved, p.Index} {
		listing.Go(func() (err error) {
			listings[i], err = Runner{Dir: p.Root, Env: []string{"GIT_INDEX_FILE=" + index}}.Output("ls-files", "--stage", "-v", "-z")
			return err
		})
	}
	err := listing.Wait()
	return listings[0] != listings[1], err
}
