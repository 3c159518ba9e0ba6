package farm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"farm/brief"
	"farm/gate"
	"farm/internal/git"
	"farm/internal/snapshot"
)

// uncommitted is a task that has passed, kept for the commit that will hold its work.
type uncommitted struct {
	Task     string        `json:"task"`
	Commands []string      `json:"commands"`
	Timeout  time.Duration `json:"timeout"`
	Env      []string      `json:"env,omitempty"`
	// Files has the id of each changed file as it passed, and "" for a deleted one.
	Files map[string]string `json:"files"`
	// CommittedOn is the commit on top of which the hook let the work through.
	CommittedOn *string `json:"committed_on,omitempty"`
}

func (p Project) receipts() gate.Receipts {
	return gate.Receipts{Dir: p.record("receipts"), Root: p.Root}
}

// vouch leaves what the pre-commit gate needs to know of a judgment.
func (s *supervisor) vouch(j judgment) error {
	if j.outcome != Passed && j.outcome != Failed || j.cause == brief.Holdout || j.cause == brief.Strayed || s.travels() {
		return nil
	}
	script, err := gate.Parse(s.Brief.Accept)
	if err != nil {
		return err
	}
	if err := s.project.receipts().Record(j.tree.Tree, script, s.lastGate.State); err != nil || j.outcome != Passed || s.passed || s.inCopy() {
		return err
	}
	return s.project.keepUncommitted(uncommitted{Task: s.Task, Commands: []string{s.Brief.Accept}, Timeout: s.GateTimeout, Env: s.taskVariables()}, j.Changes)
}

func (p Project) keepUncommitted(work uncommitted, changes snapshot.Changes) error {
	work.Files = map[string]string{}
	for _, change := range changes.Stored() {
		work.Files[change.Path] = change.New.ID
	}
	if len(work.Files) == 0 || !git.IsRoot(p.Root) {
		return nil
	}
	return errors.Join(os.MkdirAll(p.record("uncommitted"), 0o700), p.saveUncommitted(work))
}

func (p Project) saveUncommitted(work uncommitted) error {
	return replaceFile(p.record("uncommitted", work.Task), bytes.NewReader(Encode(work)), 0o600)
}

// uncommittedLife bounds what each commit has to read of work that was committed without the hook, or dropped.
const uncommittedLife = 30 * 24 * time.Hour

// stagedTasks returns the passed tasks whose files are staged exactly as they passed.
func (p Project) stagedTasks(stage git.Stage, head func() (string, error)) ([]uncommitted, error) {
	entries, _ := os.ReadDir(p.record("uncommitted")) // There is none before the first pass.
	var staged []uncommitted
	for _, entry := range entries {
		file := p.record("uncommitted", entry.Name())
		var work uncommitted
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &work) != nil {
			continue // It is being replaced just now.
		}
		info, err := entry.Info()
		over := err == nil && time.Since(info.ModTime()) > uncommittedLife
		if work.CommittedOn != nil {
			now, err := head()
			over = over || err == nil && now != *work.CommittedOn
		}
		if over {
			os.Remove(file)
			continue
		}
		if exactly, err := p.isStaged(work, stage); err != nil {
			return nil, err
		} else if exactly {
			staged = append(staged, work)
		}
	}
	return staged, nil
}

func (p Project) isStaged(work uncommitted, stage git.Stage) (bool, error) {
	paths := slices.Sorted(maps.Keys(work.Files))
	untouched := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { _, ok := stage.Touched[path]; return ok })
	if len(untouched) == len(paths) {
		return false, nil
	}
	repo := git.Runner{Dir: p.Root}
	ids, err := repo.IDs(stage.Tree, untouched)
	if err != nil {
		return false, err
	}
	for _, path := range paths {
		staged, passed := cmp.Or(stage.Touched[path], ids[path]), work.Files[path]
		if staged == passed {
			continue
		}
		if staged == "" || passed == "" {
			return false, nil
		}
		// Git may have changed the line ends on the way into the index.
		store, err := p.openStore()
		if err != nil {
			return false, err
		}
		content, gone := store.ReadBlob(passed)
		if err := store.Close(); err != nil || gone != nil { // `farm clean` may have dropped it.
			return false, err
		}
		if filtered, err := repo.IDAfterFilters(path, content); err != nil || filtered != staged {
			return false, err
		}
	}
	return true, nil
}
