package brief

import (
	"cmp"
	"path"
	"strings"
)

// Overlaps tells whether both boundaries may permit the same file. Where two
// globs make that hard to know, it says yes.
func (b Boundary) Overlaps(other Boundary) bool {
	return anyForm(b.Allow, func(mine string) bool {
		return anyForm(other.Allow, func(theirs string) bool { return formsMeet(mine, theirs) })
	})
}

// Stem is the text with which every permitted path starts. Two boundaries
// overlap only if one's stem starts with the other's, which is far quicker to check.
func (b Boundary) Stem() string {
	var stem *string
	anyForm(b.Allow, func(form string) bool {
		base, _ := literalBase(form)
		if base == "." {
			base = ""
		}
		for stem != nil && !strings.HasPrefix(*stem, base) {
			base = base[:len(base)-1]
		}
		stem = &base
		return false
	})
	return *cmp.Or(stem, new(""))
}

func formsMeet(a, b string) bool {
	baseA, globA := literalBase(a)
	baseB, globB := literalBase(b)
	switch {
	case globA && !globB && path.Ext(b) != "":
		return matches(a, baseB, false) || within(baseA, baseB)
	case globB && !globA && path.Ext(a) != "":
		return matches(b, baseA, false) || within(baseB, baseA)
	}
	return within(baseA, baseB) || within(baseB, baseA)
}

// literalBase returns the file or folder under which all that a form matches lies.
func literalBase(form string) (base string, isGlob bool) {
	at := wildcardIndex(form)
	if brace := strings.IndexByte(form, '{'); brace >= 0 && at < 0 {
		return path.Clean(form), false // anyForm tries its expansions too.
	}
	if at >= 0 {
		form, _ = path.Split(form[:at])
	}
	return path.Clean(form), at >= 0
}
