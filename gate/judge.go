package gate

import (
	"path"
	"slices"

	"farm/brief"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// Terms say what may change. They are fixed before the work starts.
type Terms struct {
	Root     string
	Boundary brief.Boundary
	ReadOnly bool
	Steering []Steering
	// Heads has the commit of each checkout in the project, by its folder with a
	// closing slash, or "" for one that had none.
	Heads map[string]string
}

// Violation is one change that the terms do not allow.
type Violation struct {
	snapshot.Change
	Why string
}

// Wiped is the Why of a change that took uncommitted work away.
const Wiped = "uncommitted work was wiped"

// Finding is what lies between two snapshots.
type Finding struct {
	Changes    snapshot.Changes
	Violations []Violation
	Notes      []string
}

// Judge compares the tree as it is now with the one that the work started from.
func (t Terms) Judge(store *snapshot.Store, base, now snapshot.Snapshot) (Finding, error) {
	changes, err := store.Diff(base, now)
	if err != nil {
		return Finding{}, err
	}
	finding := Finding{Changes: changes}
	renames := map[string]string{}
	if slices.ContainsFunc(changes, func(c snapshot.Change) bool { return !c.New.Exists() }) {
		if renames, err = store.Renames(base, now); err != nil {
			return Finding{}, err
		}
	}
	var permitted snapshot.Changes
	for _, change := range changes {
		why, err := t.objection(store, change, renames[change.Path])
		if err != nil {
			return Finding{}, err
		}
		if why != "" {
			finding.Violations = append(finding.Violations, Violation{change, why})
		} else if !t.Boundary.Names(change.Path) && renames[change.Path] == "" {
			permitted = append(permitted, change)
		}
	}
	wiped, overwritten, err := t.wiped(store, permitted)
	if err != nil {
		return Finding{}, err
	}
	for _, change := range wiped {
		finding.Violations = append(finding.Violations, Violation{change, Wiped})
	}
	finding.Notes, err = testNotes(store, base, now, changes.Stored())
	if len(overwritten) > 0 {
		finding.Notes = append(finding.Notes, "none of the uncommitted lines is left in: "+text.List(overwritten, 5))
	}
	return finding, err
}

// objection says why a change is not allowed, or "" if it is.
func (t Terms) objection(store *snapshot.Store, change snapshot.Change, renamedTo string) (string, error) {
	switch file := change.Path; {
	case t.ReadOnly:
		return "the task is read-only", nil
	case file == snapshot.ConfigFile:
		return "farm's configuration", nil
	case t.Boundary.Forbids(file):
		return "forbidden", nil
	case t.Boundary.Names(file):
		return "", nil
	case change.Guarded:
		return "a guarded ignored file", nil
	case !t.Boundary.Permits(file):
		return "outside Allowed", nil
	case !change.New.Exists() && isTestFile(file) && !stillTest(file, renamedTo):
		return "a deleted test", nil
	}
	for _, rule := range t.Steering {
		if !rule.Covers(change.Path) {
			continue
		}
		if changed, err := rule.changedBy(store, change); changed || err != nil {
			return "steers the acceptance command", err
		}
	}
	return "", nil
}

func (s Steering) changedBy(store *snapshot.Store, change snapshot.Change) (bool, error) {
	if s.Part == "" || change.New.Mode == snapshot.Symlink {
		return true, nil
	}
	var parts [2]string
	for i, version := range []snapshot.Version{change.Old, change.New} {
		var content string
		if version.Exists() {
			var err error
			if content, err = store.ReadBlob(version.ID); err != nil {
				return false, err
			}
		}
		parts[i] = s.part(change.Path, content)
	}
	return parts[0] != parts[1], nil
}

// MayBeByProduct reports whether a file that a gate wrote can be left unjudged.
// Inside the boundary it is part of the work, and the judge's own files never are by-products.
func (t Terms) MayBeByProduct(change snapshot.Change) bool {
	file := change.Path
	if !change.New.Exists() || file == snapshot.ConfigFile || t.Boundary.ForbidsByName(file) || change.Guarded && snapshot.IsEnvFile(path.Base(file)) ||
		path.Dir(file) == ".git/hooks" || slices.ContainsFunc(t.Steering, func(rule Steering) bool { return rule.Covers(file) }) {
		return false
	}
	return change.Guarded || t.ReadOnly || !t.Boundary.Permits(file)
}
