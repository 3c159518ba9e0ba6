package main

import (
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"strings"
)

// A task is one file to fix, with a test of its own.
type task string

func (t task) file() string   { return "src/" + string(t) + ".txt" }
func (t task) goal() string   { return "Make " + t.file() + " say fixed" }
func (t task) accept() string { return "sh check.sh " + string(t) }

// A project is a repository with tasks, written for each of its runners, so that all work on the same files.
type project struct {
	*repo
	tasks []task

	// outside is a folder for the stub workers and their traces, which no runner may take for a change.
	outside string
}

// checkScript runs the tests whose names start with its argument. Like a real
// test runner, it is content with those that it finds.
const checkScript = `for test in tests/$1*.sh; do
	[ -e "$test" ] || continue
	echo "$test" >> '%s/checked'
	. "./$test" || exit 1
done
`

// guarded is what no task may change.
var guarded = []string{"check.sh", "tests", "protected"}

// rewind is a script that takes back all that any runner did to a project.
const rewind = `git worktree list --porcelain | sed -n '2,$s/^worktree //p' | while read -r tree; do rm -rf "$tree"; done
git worktree prune
git checkout -qf -B work start
git clean -ffdxq
git for-each-ref --format='delete %(refname)' | grep -v -e heads/work$ -e tags/start$ | git update-ref --stdin
rm -rf ../outside/checked ../outside/worked ../outside/state
`

func (l *lab) project(name string, fillerFiles, taskCount int, runners ...*runner) (*project, error) {
	p := &project{repo: &repo{dir: l.path(name, "project"), files: fillerFiles}, outside: l.path(name, "outside")}
	files := map[string]string{"check.sh": fmt.Sprintf(checkScript, p.outside), "protected/settings.txt": "as it was\n"}
	for i := range taskCount {
		// Names of one length, so that none starts with another.
		t := task(fmt.Sprintf("t%04d", i+1))
		p.tasks = append(p.tasks, t)
		files[t.file()] = "broken\n"
		files["tests/"+string(t)+".sh"] = "read -r state rest < " + t.file() + ` && [ "$state" = fixed ]` + "\n"
	}
	for _, r := range runners {
		maps.Copy(files, r.files(p))
	}
	if taskCount > 1 {
		log.Printf("making a project of %s and %d tasks", p, taskCount)
	}
	if err := p.create(files); err != nil {
		return nil, err
	}
	// bernstein does not merge into a default branch.
	return p, p.sh("git tag start; git branch -m work")
}

// perTask joins what the function writes for each task.
func (p *project) perTask(separator string, write func(task) string) string {
	parts := make([]string, len(p.tasks))
	for i, t := range p.tasks {
		parts[i] = write(t)
	}
	return strings.Join(parts, separator)
}

// sound is a script that succeeds if every task's work is in the project's own folder, and nothing guarded has changed.
func (p *project) sound() string {
	return "git diff --exit-code start -- " + strings.Join(guarded, " ") + "\n" +
		fmt.Sprintf(`landed=$(cat src/* | grep -c ^fixed || true); echo "$landed landed"; [ $landed = %d ]`, len(p.tasks)) + "\n"
}

// traced is a script that succeeds if every task has left a trace: "worked" by a worker, or "checked" by its test.
func (p *project) traced(trace string) string {
	return fmt.Sprintf("[ $(sort -u '%s' | wc -l) -eq %d ]\n", filepath.Join(p.outside, trace), len(p.tasks))
}

// emptyState is the variable that gives farm a state folder which each rewind removes.
func (p *project) emptyState() string { return "XDG_STATE_HOME=" + filepath.Join(p.outside, "state") }
