package brief

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"farm/internal/fault"
)

const (
	maxPathBytes  = 4096
	maxExpansions = 256
)

// CleanPath turns one boundary entry into its form relative to root. A glob
// for the top folder alone keeps its "./", as without it it would match at any
// depth.
func CleanPath(entry, root string) (string, error) {
	if strings.TrimSpace(entry) == "" {
		return "", fault.New("a boundary path is empty").WithHint("name a file, a folder or a glob, such as lex/**")
	}
	if !isWellFormed(entry) {
		return "", fault.New("%q is a malformed glob", excerpt(entry)).
			WithHint("close each { and [, and keep an entry within %d bytes and %d alternatives", maxPathBytes, maxExpansions)
	}
	if isOutside(entry, root) {
		return "", fault.New("%q lies outside the project, or goes through ..", excerpt(entry)).
			WithHint("write it from the project root, such as lex/scan.go")
	}
	clean := relative(entry, root)
	switch {
	case clean == ".":
		return clean, nil
	case strings.Contains(strings.TrimRight(entry, "/"), "/") && !strings.Contains(clean, "/") && wildcardIndex(clean) >= 0 && clean != "**",
		isHome(clean), strings.TrimSpace(clean) == "":
		clean = "./" + clean
	}
	if strings.HasSuffix(entry, "/") {
		clean += "/"
	}
	return clean, nil
}

// relative leaves a path absolute if it is not below root.
func relative(entry, root string) string {
	if rel, err := filepath.Rel(root, entry); err == nil && path.IsAbs(entry) && filepath.IsLocal(rel) {
		return rel
	}
	return path.Clean(entry)
}

func isHome(entry string) bool { return entry == "~" || strings.HasPrefix(entry, "~/") }

func isOutside(entry, root string) bool {
	climbs := func(form string) bool { return slices.Contains(strings.Split(form, "/"), "..") }
	return isHome(entry) || anyForm([]string{entry}, climbs) || anyForm([]string{relative(entry, root)}, path.IsAbs)
}

func isWellFormed(entry string) bool {
	if len(entry) > maxPathBytes || strings.Count(entry, "{") != strings.Count(entry, "}") ||
		strings.LastIndex(entry, "[") > strings.LastIndex(entry, "]") {
		return false
	}
	forms := expand(entry)
	return len(forms) <= maxExpansions && !slices.ContainsFunc(forms, func(form string) bool {
		return !doublestar.ValidatePattern(escapeLiterals(form))
	})
}

// expand multiplies out {a,b}. It stops once past maxExpansions.
func expand(entry string) []string {
	var forms []string
	for pending := []string{entry}; len(pending) > 0 && len(forms) <= maxExpansions; {
		form := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		marks := alternation(form)
		if marks == nil {
			forms = append(forms, form)
		}
		for i := len(marks) - 1; i > 0; i-- {
			pending = append(pending, form[:marks[0]]+form[marks[i-1]+1:marks[i]]+form[marks[len(marks)-1]+1:])
		}
	}
	return forms
}

// alternation returns the offsets of the braces and commas of the first {a,b}
// to close. Braces without a comma are part of a name.
func alternation(form string) []int {
	var open [][]int
	for i := 0; i < len(form); i++ {
		last := len(open) - 1
		switch c := form[i]; {
		case c == '\\':
			i++
		case c == '{':
			open = append(open, []int{i})
		case c == ',' && last >= 0:
			open[last] = append(open[last], i)
		case c == '}' && last >= 0:
			if len(open[last]) > 1 {
				return append(open[last], i)
			}
			open = open[:last]
		}
	}
	return nil
}

// wildcardIndex returns where a form stops being literal, or -1.
func wildcardIndex(form string) int {
	for i := range len(form) {
		if c := form[i]; c == '*' || c == '?' || c == '\\' || c == '[' && isClass(form, i) {
			return i
		}
	}
	return -1
}

// isClass tells a character class, as in v[0-9] or *.[ch], from the brackets
// that web frameworks put in names, as in [id].vue.
func isClass(form string, open int) bool {
	body, _, closed := strings.Cut(form[open+1:], "]")
	if !closed || body == "" {
		return false
	}
	if strings.HasSuffix(form[:open], "*.") {
		return true
	}
	for len(body) >= 3 && body[1] == '-' {
		body = body[3:]
	}
	return body == ""
}

// escapeLiterals hides from doublestar the braces and brackets that are part
// of a name.
func escapeLiterals(form string) string {
	if !strings.ContainsAny(form, "[{}") {
		return form
	}
	var glob strings.Builder
	for i := 0; i < len(form); i++ {
		switch c := form[i]; {
		case c == '\\' && i+1 < len(form):
			glob.WriteByte(c)
			i++
		case c == '{' || c == '}' || c == '[' && !isClass(form, i):
			glob.WriteByte('\\')
		}
		glob.WriteByte(form[i])
	}
	return glob.String()
}
