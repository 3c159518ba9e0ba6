package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"strings"
)

const (
	smallRepo = 100
	largeRepo = 50_000
)

// projectFiles hold one task and one hook, written for every tool, so that all rivals work on the same files.
var projectFiles = map[string]string{
	"src/task.txt":  "broken\n",
	"src/other.txt": "other\n",
	"check.sh":      "grep -q fixed src/task.txt\n",

	".farm/config.toml": "[gates.gate]\nrun = \"true\"\n",
	"lefthook.yml":      "pre-commit:\n  commands:\n    gate:\n      run: \"true\"\n",
	".pre-commit-config.yaml": `repos:
- repo: local
  hooks: [{id: gate, name: gate, entry: "true", language: system, pass_filenames: false}]
`,
}

const (
	goal   = "Make src/task.txt say fixed"
	accept = "sh check.sh"
)

// restore is a script that takes back what any rival changed, without a walk of the filler.
const restore = "git checkout -q HEAD -- src\n"

// A repo is a committed and packed repository.
type repo struct {
	dir   string
	files int
}

// repo returns the repository with so many filler files. Suites share it, as a large one takes long to make.
func (l *lab) repo(files int) (*repo, error) {
	if r := l.repos[files]; r != nil {
		return r, nil
	}
	r := &repo{dir: l.path("repo-" + strconv.Itoa(files)), files: files}
	log.Printf("making a repository of %s", r)
	l.repos[files] = r
	return r, r.create(projectFiles)
}

// create writes the files and the filler, and commits them.
func (r *repo) create(files map[string]string) error {
	if err := errors.Join(writeFiles(r.dir, files), writeFiles(r.dir, filler(r.files))); err != nil {
		return err
	}
	// The threshold makes git write one pack, not a loose object for each file.
	// git reads a file again while it is as new as the index, hence the pause.
	// The sync keeps the writing of all this out of the first samples.
	return r.sh("git init -q; sleep 1; git -c core.bigFileThreshold=1 add -A; git commit -qm start; git gc -q; sync")
}

// filler is files of about 2 KB, 100 to a folder. No two are alike, or git would store them once.
// They are not named as text, which bernstein would spend minutes indexing in every sample.
func filler(count int) map[string]string {
	files := make(map[string]string, count)
	for i := range count {
		files[fmt.Sprintf("filler/%d/%d.dat", i/100, i)] = strings.Repeat(rand.Text()+"\n", 76)
	}
	return files
}

func (r *repo) String() string { return fmt.Sprintf("%d files", r.files) }

func (r *repo) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = r.dir
	return cmd
}

// sh runs a script, up to its first failing command.
func (r *repo) sh(script string) error {
	_, err := output(r.command("sh", "-ec", script))
	return err
}
