package brief

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Boundary holds the paths that a task may and may not change. Entries and the
// paths asked about are relative to the project root.
type Boundary struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
	// Except lists single files that Deny does not cover after all.
	Except []string `json:"except,omitempty"`
}

// Permits tells whether file matches Allow and not Deny.
func (b Boundary) Permits(file string) bool {
	return anyForm(b.Allow, func(form string) bool { return matches(form, file, false) }) && !b.Forbids(file)
}

// Forbids tells whether file matches Deny.
func (b Boundary) Forbids(file string) bool {
	return anyForm(b.Deny, func(form string) bool { return matches(form, file, true) }) && !slices.Contains(b.Except, file)
}

// ForbidsByName tells whether Deny names this very file.
func (b Boundary) ForbidsByName(file string) bool {
	return Boundary{Allow: b.Deny}.Names(file) && b.Forbids(file)
}

// Names tells whether Allow names this very file, literally or through {a,b},
// and Deny does not match it.
func (b Boundary) Names(file string) bool {
	return anyForm(b.Allow, func(form string) bool { return strings.TrimPrefix(form, "./") == file }) && !b.Forbids(file)
}

// ForbidsBelow tells whether a Deny entry starts with literal names that lie
// in, at or above dir. An entry that starts with a wildcard never does.
func (b Boundary) ForbidsBelow(dir string) bool {
	dir = path.Clean(dir)
	return anyForm(b.Deny, func(form string) bool {
		if at := wildcardIndex(form); at >= 0 {
			form, _ = path.Split(form[:at])
		}
		literal := path.Clean(form)
		return literal != "." && (within(dir, literal) || within(literal, dir))
	})
}

// anyForm tries each entry as written, and then with its braces expanded.
func anyForm(entries []string, test func(form string) bool) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		return test(entry) || strings.Contains(entry, "{") && slices.ContainsFunc(expand(entry), test)
	})
}

func within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}

// matches tests one brace-free form. With deep, a folder that the last
// wildcard matches is covered whole; that is the safe reading for Deny only.
func matches(form, file string, deep bool) bool {
	pattern, isFolder := strings.CutSuffix(form, "/")
	pattern, anchored := strings.CutPrefix(pattern, "./")
	if within(file, pattern) {
		return true
	}
	at := wildcardIndex(pattern)
	if at < 0 {
		return false
	}
	if anchored || strings.Contains(pattern, "/") {
		if !strings.HasPrefix(file, pattern[:at]) {
			return false
		}
	} else {
		pattern = "**/" + pattern
	}
	glob := escapeLiterals(pattern)
	if !isFolder && doublestar.MatchUnvalidated(glob, file) {
		return true
	}
	coversBelow := deep || isFolder || wildcardIndex(path.Base(pattern)) < 0
	return coversBelow && doublestar.MatchUnvalidated(glob+"/**/*", file)
}
