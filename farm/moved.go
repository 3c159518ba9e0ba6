package farm

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"farm/internal/fault"
	"farm/internal/worktree"
)

// Records are found by the project's path. So that they can follow a project
// that was moved, it carries the id of its last run.
const lastRunFile = ownFolder + "/.last-run"

// followMove takes over the records that the project had at a path where it no
// longer is. Cut short at any point, the next command finishes it.
func (p Project) followMove() error {
	if _, err := os.Lstat(p.records); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	id, _ := os.ReadFile(filepath.Join(p.Root, lastRunFile)) // A project that is new to farm has none.
	if SafeName(string(id)) != string(id) {
		return nil
	}
	projects := filepath.Dir(p.records)
	found, _ := fs.Glob(os.DirFS(projects), "*/runs/"+string(id)) // The pattern is valid.
	if len(found) != 1 {
		return nil
	}
	last, err := OpenRun(filepath.Join(projects, found[0]))
	if err != nil {
		return err
	}
	old := last.project
	if _, err := os.Lstat(filepath.Join(old.Root, ownFolder)); err == nil && old.Root != p.Root {
		return nil // This is a copy, and the records stay with the original.
	}
	open, _, err := old.openRuns()
	if i := slices.IndexFunc(open, (*Run).Live); i >= 0 {
		return fault.New("this project was moved from %s while task %s is running there", old.Root, open[i].Task).
			WithHint("wait for that run to end, or move the project back and stop it")
	}
	if err == nil {
		err = old.rewritePaths(p, last.journal())
	}
	if err != nil {
		return cannotRecord(err)
	}
	return os.Rename(old.records, p.records)
}

// rewritePaths makes a project's records name another root and another folder of
// records. It leaves lastFile to the end, as the old root is read from there.
func (p Project) rewritePaths(to Project, lastFile string) error {
	var files []string
	for _, pattern := range []string{"runs/*/*.jsonl", "runs/*/*.json", "runs/*/*.md", "uncommitted/*", "copies/*/.git/objects/info/alternates"} {
		matches, _ := fs.Glob(os.DirFS(p.records), pattern) // The patterns are valid.
		for _, match := range matches {
			if p.record(match) != lastFile {
				files = append(files, p.record(match))
			}
		}
	}
	for _, file := range append(files, lastFile) {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		spell := func(path string) string { return path }
		if strings.HasPrefix(strings.TrimSpace(string(content)), "{") {
			spell = inJSON
		}
		moved := strings.ReplaceAll(string(content), filepath.Base(p.records), filepath.Base(to.records))
		if moved = (worktree.Copy{Main: spell(p.Root), Dir: spell(to.Root)}).Retarget(moved); moved != string(content) {
			if err := renameio.WriteFile(file, []byte(moved), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

func inJSON(s string) string {
	quoted, _ := json.Marshal(s) // Any string can be encoded.
	return string(quoted[1 : len(quoted)-1])
}
