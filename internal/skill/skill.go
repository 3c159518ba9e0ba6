// Package skill installs the page that teaches an orchestrator to use farm.
package skill

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"farm/internal/fault"
	"farm/templates"
)

// Request says where the skill is to be.
type Request struct {
	Target []string `enum:"claude,codex,pi,opencode" placeholder:"HOST" help:"claude, codex, pi or opencode. Repeats. Default: those on PATH, or else all."`
	Scope  string   `enum:"user,project" default:"user" help:"user or project."`
	DryRun bool     `help:"Only say what would be done."`
}

var hosts = []string{"claude", "codex", "pi", "opencode"}

// State is what stands at a skill's path.
type State string

// The states.
const (
	Missing  State = "missing"
	Current  State = "current"
	Outdated State = "outdated"
	// Foreign is a file that farm did not write, or that has been edited since.
	Foreign State = "foreign"
)

// File is one place of the skill.
type File struct {
	Path    string   `json:"path"`
	Targets []string `json:"targets"`
	// State is as it was found.
	State  State  `json:"state"`
	Action string `json:"action,omitempty"`
}

// Report is what was found and done.
type Report struct {
	Files    []File   `json:"files"`
	Problems []string `json:"problems"`
	DryRun   bool     `json:"dry_run"`
}

const sealStart = "\n<!-- Written by `farm skill install`: "

// sealed ends a text with its checksum, by which farm knows its own, unedited file.
func sealed(body string) string {
	return fmt.Sprintf("%s%s%.8x -->\n", body, sealStart, sha256.Sum256([]byte(body)))
}

func stateOf(path string) State {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Missing
	}
	content, _ := os.ReadFile(path) // What cannot be read is not ours.
	body, _, _ := strings.Cut(string(content), sealStart)
	switch {
	case err != nil || !info.Mode().IsRegular() || sealed(body) != string(content):
		return Foreign
	case body == templates.Skill:
		return Current
	}
	return Outdated
}

// files lists the places that a request means. Codex, pi and OpenCode share one.
func files(root string, q Request) ([]File, error) {
	targets := q.Target
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { _, err := exec.LookPath(host); return err != nil })
	}
	if len(targets) == 0 {
		targets = hosts
	}
	base, claude := root, filepath.Join(root, ".claude")
	if q.Scope != "project" {
		var err error
		if base, err = os.UserHomeDir(); err != nil {
			return nil, err
		}
		claude = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(base, ".claude"))
	}
	var all []File
	for _, target := range targets {
		dir := filepath.Join(base, ".agents")
		if target == "claude" {
			dir = claude
		}
		path := filepath.Join(dir, "skills", "farm", "SKILL.md")
		if i := slices.IndexFunc(all, func(f File) bool { return f.Path == path }); i >= 0 {
			all[i].Targets = append(all[i].Targets, target)
		} else {
			all = append(all, File{Path: path, Targets: []string{target}, State: stateOf(path)})
		}
	}
	return all, nil
}

// Install writes the skill. If a foreign file is in the way anywhere, it writes nothing.
func Install(root string, q Request) (Report, error) {
	all, err := files(root, q)
	if i := slices.IndexFunc(all, func(f File) bool { return f.State == Foreign }); i >= 0 {
		err = fault.New("%s was not written by farm, or has been edited", all[i].Path).WithHint("move it away, or choose another --target or --scope")
	}
	for i, file := range all {
		if err != nil || file.State == Current {
			continue
		}
		if all[i].Action = "write"; !q.DryRun {
			err = cmp.Or(os.MkdirAll(filepath.Dir(file.Path), 0o777), renameio.WriteFile(file.Path, []byte(sealed(templates.Skill)), 0o666))
		}
	}
	return Report{Files: all, Problems: []string{}, DryRun: q.DryRun}, err
}

// Uninstall removes the files that Install wrote, and leaves any other.
func Uninstall(root string, q Request) (Report, error) {
	if len(q.Target) == 0 {
		q.Target = hosts
	}
	all, err := files(root, q)
	for i, file := range all {
		if file.State != Current && file.State != Outdated {
			continue
		}
		if all[i].Action = "remove"; !q.DryRun {
			err = errors.Join(err, os.Remove(file.Path))
			os.Remove(filepath.Dir(file.Path)) // only if nothing else is in it
		}
	}
	return Report{Files: all, Problems: []string{}, DryRun: q.DryRun}, err
}

// Doctor says what keeps a host from using the skill, in either scope.
func Doctor(root string, q Request) (Report, error) {
	user, userErr := files(root, Request{Target: q.Target})
	project, err := files(root, Request{Target: q.Target, Scope: "project"})
	report := Report{Files: slices.Concat(user, project), Problems: []string{}}
	problem := func(format string, args ...any) {
		report.Problems = append(report.Problems, fmt.Sprintf(format, args...))
	}
	for i, file := range report.Files {
		install := "farm skill install --target " + file.Targets[0]
		if i >= len(user) {
			install += " --scope project"
		}
		switch {
		case file.State == Outdated:
			problem("%s is from another version of farm: %s", file.Path, install)
		case file.State == Foreign:
			problem("%s is not farm's own, and may teach other commands", file.Path)
		case file.State == Missing && i < len(user) && project[i].State == Missing:
			problem("%s has no skill: %s", strings.Join(file.Targets, ", "), install)
		}
	}
	if _, err := exec.LookPath("farm"); err != nil {
		problem("farm is not on PATH, so a host cannot run it")
	}
	return report, errors.Join(userErr, err)
}
