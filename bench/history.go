package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// records is the folder in which farm keeps the suite's one project.
func records() (string, error) {
	found, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "farm", "projects", "*"))
	if len(found) != 1 {
		return "", fmt.Errorf("farm knows %d projects", len(found))
	}
	return found[0], nil
}

// finishRuns gives a project so many finished runs. One is real, and the
// others are its records under other names: making each would take many minutes.
func (r *repo) finishRuns(count int) error {
	const task = "finished-0"
	if err := r.sh(restore + "farm dispatch " + task + " --worker stub --goal g --allow src/ --accept '" + accept + "'"); err != nil {
		return err
	}
	dir, err := records()
	if err != nil {
		return err
	}
	link, linkErr := os.Readlink(filepath.Join(dir, "tasks", task))
	id := filepath.Base(link)
	journal, journalErr := os.ReadFile(filepath.Join(dir, "runs", id, "journal.jsonl"))
	row, rowErr := os.ReadFile(filepath.Join(dir, "ended.jsonl"))
	err = errors.Join(linkErr, journalErr, rowErr)
	var rows strings.Builder
	rows.Write(row)
	for i := 1; i < count && err == nil; i++ {
		name, run := fmt.Sprint("finished-", i), fmt.Sprintf("%s%06d", id[:len(id)-6], i)
		renamed := strings.NewReplacer(task, name, id, run)
		rows.WriteString(renamed.Replace(string(row)))
		err = errors.Join(writeFiles(dir, map[string]string{"runs/" + run + "/journal.jsonl": renamed.Replace(string(journal))}),
			os.Symlink("../runs/"+run, filepath.Join(dir, "tasks", name)))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "ended.jsonl"), []byte(rows.String()), 0o600))
}
