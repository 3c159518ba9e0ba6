package farm

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"farm/gate"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// stray is an out-of-bounds change that nobody has dealt with yet. To a later
// run it looks like the user's own, so that run is told of it.
type stray struct {
	Run, Task string
	// Head is the commit at the time. A commit since then settles the matter.
	Head   string
	Change snapshot.Change
}

func (p Project) strays() (strays []stray) {
	if data, err := os.ReadFile(p.record("unresolved.json")); err == nil {
		_ = json.Unmarshal(data, &strays) // It is a reminder, and no verdict rests on it.
	}
	return strays
}

func (p Project) saveStrays(strays []stray) error {
	return replaceFile(p.record("unresolved.json"), bytes.NewReader(Encode(strays)), 0o600)
}

func (s *supervisor) rememberViolations(violations []gate.Violation) error {
	known := s.project.strays()
	if len(known)+len(violations) == 0 || s.passed || s.inCopy() {
		return nil
	}
	strays := slices.DeleteFunc(known, func(old stray) bool { return old.Run == s.ID })
	var head string
	if s.start.Position != nil {
		head, _ = s.start.Position.Commit("HEAD") // A broken repository has none.
	}
	for _, violation := range violations {
		if violation.New != violation.Old {
			strays = append(strays, stray{Run: s.ID, Task: s.Task, Head: head, Change: violation.Change})
		}
	}
	return s.project.saveStrays(strays)
}

// noteUnresolved names the strays that are part of base, and forgets the others.
func (s *supervisor) noteUnresolved(base snapshot.Snapshot, position *git.Position) error {
	strays := s.project.strays()
	if len(strays) == 0 {
		return nil
	}
	var changes snapshot.Changes
	for _, stray := range strays {
		changes = append(changes, stray.Change)
	}
	withStrays, err := s.store.Apply(base, changes)
	if err != nil {
		return err
	}
	differences, err := s.store.Diff(base, withStrays)
	if err != nil {
		return err
	}
	gone := differences.ByPath()
	strays = slices.DeleteFunc(strays, func(old stray) bool {
		_, isGone := gone[old.Change.Path]
		return isGone || position != nil && position.Head != old.Head
	})
	var named []string
	for _, stray := range strays {
		named = append(named, stray.Change.Path+" (task "+stray.Task+")")
	}
	if len(named) > 0 {
		s.tell(Noted, "the starting tree holds unresolved violations: %s", text.List(named, 5))
	}
	return s.project.saveStrays(strays)
}
