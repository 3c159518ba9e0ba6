package pairs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"farm/internal/text"
)

// nearest returns the known name that is most like name, and how many edits
// lie between them.
func nearest(name string, known []string) (string, int) {
	name = strings.ToLower(text.Clip(name, 100))
	edits := func(other string) int { return levenshtein.ComputeDistance(name, other) }
	best := slices.MinFunc(known, func(a, b string) int { return edits(a) - edits(b) })
	return best, edits(best)
}

// Suggest is the hint for a name that is not among the known ones.
func Suggest(name string, known []string) string {
	best, _ := nearest(name, known)
	return fmt.Sprintf("did you mean %q? known: %s", best, text.Clip(strings.Join(known, ", "), 400))
}

// homeOf says where a key belongs that people tend to put under another table.
func homeOf(name string) (string, bool) {
	switch name {
	case "mux":
		return "at the top of the user's file, above every [table]", true
	case "rounds", "timeout", "gate_timeout":
		return "under [limits]", true
	}
	return "", false
}

// quote shows a value of the user's in a message, whatever its size.
func quote(value string) string { return fmt.Sprintf("%q", text.Clip(value, 100)) }
