package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A lab is the scratch folder of one run: its programs, its HOME and its repositories.
type lab struct {
	dir   string
	repos map[int]*repo
}

// fixScript is a worker's whole job. The content differs each time, so that no cache has seen the result.
const fixScript = `echo "fixed $$" > src/task.txt` + "\n"

var labFiles = map[string]string{
	"bin/claude": "#!/bin/sh\n" + fixScript +
		`echo '{"type":"result","subtype":"success","result":"Done.","usage":{"input_tokens":1,"output_tokens":1}}'` + "\n",
	"home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n",
	"home/.config/farm/config.toml": `
[workers.stub]
command = ["claude", "-p", "{prompt}"]

[workers.script]
command = ["script-worker", "{prompt}"]
`,
}

func (l *lab) path(parts ...string) string { return filepath.Join(l.dir, filepath.Join(parts...)) }

// equip puts farm, git, the suites' peers and the stub worker on the lab's PATH.
func (l *lab) equip(suites []string) error {
	if err := writeFiles(l.dir, labFiles); err != nil {
		return err
	}
	if err := l.build("farm", "farm"); err != nil {
		return err
	}
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	programs := map[string]string{"git": git}
	// ralph-tui's sandbox on Linux. Without it, ralph-tui runs unconfined.
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		programs["bwrap"] = bwrap
	}
	wanted := map[string]peer{}
	for _, suite := range suites {
		for _, p := range peersOf[suite] {
			wanted[p.command] = p
		}
	}
	for command, p := range wanted {
		binary, err := p.install()
		if err != nil {
			log.Printf("going on without %s: %v", p, err)
			continue
		}
		programs[command] = binary
	}
	for command, binary := range programs {
		if err := os.Symlink(binary, l.path("bin", command)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) build(program, pkg string) error {
	build := exec.Command("go", "build", "-o", l.path("bin", program), pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(build)
	return err
}

// enter gives this process, and so all that it starts, nothing of the user's:
// no agent client, configuration or key. Each suite has its own state, or the
// hook would also run the acceptance command of another suite's task.
func (l *lab) enter(suite string) error {
	os.Clearenv()
	return errors.Join(
		os.Setenv("PATH", l.path("bin")+":/usr/bin:/bin"),
		os.Setenv("HOME", l.path("home")),
		os.Setenv("XDG_STATE_HOME", l.path("state", suite)),
		os.Setenv("GIT_CONFIG_NOSYSTEM", "1"),
	)
}

// writeFiles makes those that start with #! executable.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			return err
		}
	}
	return nil
}

// output runs a command and returns all that it printed, which an error holds too.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), err
}
