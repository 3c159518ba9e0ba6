package snapshot

import (
	"slices"
	"strings"
)

// Rules are a project's ignore rules as they stood at one moment. Folders are
// keyed by their path with a closing slash, and the top by "".
type Rules struct {
	// Files has the text of each folder's .gitignore.
	Files map[string]string `json:"files"`
	// Repos has an entry for the top of each checkout, nested ones included,
	// with the patterns that stand outside its working files.
	Repos    map[string]string `json:"repos"`
	FoldCase bool              `json:"fold_case,omitempty"`
	// Hooks is the folder of the project's git hooks.
	Hooks string `json:"hooks,omitempty"`
}

// isLitter names what tools and desktops drop anywhere. Unless tracked, it is
// never part of a snapshot. docs/verdict.md repeats the list.
func isLitter(name string) bool {
	switch name {
	case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store", "Thumbs.db", pendingName:
		return true
	}
	return false
}

// IsEnvFile reports whether name is .env or one of its variants.
func IsEnvFile(name string) bool { return name == ".env" || strings.HasPrefix(name, ".env.") }

// Admit reports whether a snapshot under these rules could show a change that was made elsewhere.
func (r Rules) Admit(change Change) bool {
	if !slices.Contains([]Mode{Absent, Regular, Executable, Symlink}, change.New.Mode) {
		return false
	}
	if change.Old.Exists() {
		return true
	}
	var in patterns
	dir := ""
	for name := range strings.SplitSeq(change.Path, "/") {
		in = r.enter(in, dir)
		path := dir + name
		if isOmitted(dir, name) || isLitter(name) || in.ignore(path, name, path != change.Path, r.FoldCase) {
			return false
		}
		dir = path + "/"
	}
	return true
}

// enter adds a folder's own patterns to those that it inherits.
func (r Rules) enter(inherited patterns, dir string) patterns {
	if excludes, isRepo := r.Repos[dir]; isRepo {
		inherited = patterns{}.with(dir, excludes, r.FoldCase)
	}
	if file, ok := r.Files[dir]; ok && dir != ownFolder {
		inherited = inherited.with(dir, file, r.FoldCase)
	}
	return inherited
}

// isOmitted names what no snapshot has, tracked or not.
func isOmitted(dir, name string) bool {
	return name == ".git" || dir == ownFolder && dir+name != ConfigFile
}

// pattern is one line of an ignore file, as gitignore(5) reads it.
type pattern struct {
	dir         string // of the file that holds it
	glob        string
	negated     bool
	foldersOnly bool
	anchored    bool
}

// patterns are ordered from the weakest to the strongest.
type patterns []pattern

// with adds the patterns of an ignore file in dir.
func (p patterns) with(dir, file string, foldCase bool) patterns {
	p = slices.Clip(p) // Sibling folders share the slice.
	if foldCase {
		file = strings.ToLower(file)
	}
	for line := range strings.Lines(strings.TrimPrefix(file, "\uFEFF")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		line = trimSpaces(line)
		if line == "" || line[0] == '#' {
			continue
		}
		next := pattern{dir: dir}
		line, next.negated = strings.CutPrefix(line, "!")
		line, next.foldersOnly = strings.CutSuffix(line, "/")
		next.anchored = strings.Contains(line, "/")
		next.glob = strings.TrimPrefix(line, "/")
		p = append(p, next)
	}
	return p
}

// trimSpaces drops the spaces at the end of a line, but for one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// ignore decides on a path whose folder is not ignored.
func (p patterns) ignore(path, name string, isFolder, foldCase bool) bool {
	for _, pattern := range slices.Backward(p) {
		if pattern.foldersOnly && !isFolder {
			continue
		}
		subject := name
		if pattern.anchored {
			subject = path[len(pattern.dir):]
		}
		if foldCase {
			subject = strings.ToLower(subject)
		}
		if wildmatch(pattern.glob, subject) {
			return !pattern.negated
		}
	}
	return false
}
