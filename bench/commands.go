package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// everyCommand is a day's work, in an order in which each step finds what it needs.
var everyCommand = []struct{ before, command string }{
	{command: "preflight --worker stub"},
	{before: restore, command: "brief task --force --goal g --allow src/ --accept '" + accept + "'"},
	{command: "dispatch task --worker stub --dry-run"},
	{command: "dispatch task --worker stub"},
	{command: "wait task"},
	{command: "status"},
	{command: "peek task"},
	{command: "diff task"},
	{command: "gate task"},
	{before: "git add src", command: "gate --staged"},
	{before: "git reset -q src", command: "undo task"},
	{command: "dispatch task --worker stub --worktree"},
	{before: restore, command: "run task --worker stub --no-land --fresh"},
	{command: "land"},
	{command: "handoff"},
	{command: "stats"},
	{command: "clean --dry-run"},
}

// commandsSuite times each command on a small repository, on a real one and on a large one.
func commandsSuite(l *lab) error {
	small, err := l.repo(smallRepo)
	if err != nil {
		return err
	}
	goSource, err := l.goSource()
	if err != nil {
		return err
	}
	large, err := l.repo(largeRepo)
	if err != nil {
		return err
	}
	repos := []*repo{small, goSource, large}
	times := map[[2]int][]time.Duration{} // by step and repository
	for column, r := range repos {
		for range 1 + min(*samples, 3) {
			for row, step := range everyCommand {
				took, err := (&rival{argv: []string{"sh", "-c", "exec farm " + step.command}}).sample(r, step.before)
				if err != nil {
					return err
				}
				times[[2]int{row, column}] = append(times[[2]int{row, column}], took)
			}
		}
	}
	printHead("Each command", "command", small.String(), "Go's source, "+goSource.String(), large.String())
	for row, step := range everyCommand {
		name, _, _ := strings.Cut(strings.NewReplacer(" task", "", " --worker stub", "", " --fresh", "").Replace(step.command), " --force")
		cells := []string{"`" + name + "`"}
		for column := range repos {
			cells = append(cells, millis(median(times[[2]int{row, column}][1:])))
		}
		printRow(cells...)
	}
	return nil
}

// goRootVariable hands the timing phase, which has no go command, the folder of the Go installation.
const goRootVariable = "FARM_BENCH_GOROOT"

// goRoot is read at the start, as each suite clears the environment.
var goRoot = os.Getenv(goRootVariable)

func findGoRoot() (string, error) {
	root, err := output(exec.Command("go", "env", "GOROOT"))
	return goRootVariable + "=" + strings.TrimSpace(root), err
}

// goSource makes a repository of the standard library and the compiler.
func (l *lab) goSource() (*repo, error) {
	r := &repo{dir: l.path("repo-go")}
	if err := os.CopyFS(filepath.Join(r.dir, "go"), os.DirFS(filepath.Join(goRoot, "src"))); err != nil {
		return nil, err
	}
	if err := r.create(projectFiles); err != nil {
		return nil, err
	}
	count, err := output(r.command("sh", "-c", "git ls-files | wc -l"))
	if err == nil {
		_, err = fmt.Sscan(count, &r.files)
	}
	return r, err
}
