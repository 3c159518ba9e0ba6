// Package e2e runs farm as its users do: the testscript files under testdata/
// type commands at real git, tmux and agent CLIs. Only the model is scripted.
package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"farm/farm"
	"farm/internal/cli"
	"farm/pairs"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "farm" {
		if err := isolate(); err != nil {
			log.Fatal(err)
		}
		os.Setenv("PATH", filepath.Join(toolsDir(), "bin")+":"+filepath.Join(toolsDir(), "env", "bin")+":"+os.Getenv("PATH"))
	}
	testscript.Main(m, map[string]func(){"farm": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	groups, err := filepath.Glob("testdata/*")
	if err != nil || len(groups) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, dir := range groups {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Dir: dir, Setup: setUp, Cmds: commands(), Condition: missing, RequireExplicitExec: true})
		})
	}
}

// missing is the condition [missing:PROGRAM]. In CI nothing may be missing.
// [mounts] says that a script can mount a disk that only it sees.
func missing(condition string) (bool, error) {
	if condition == "mounts" {
		return exec.Command("unshare", "--mount", "true").Run() == nil, nil
	}
	program, ok := strings.CutPrefix(condition, "missing:")
	if !ok {
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	_, err := exec.LookPath(toolPath(program))
	if err != nil && os.Getenv("CI") == "true" {
		return false, fmt.Errorf("%s is not installed, and CI may skip nothing", program)
	}
	return err != nil, nil
}

// toolPath finds the copy of an agent CLI that .ci/tools has installed, and any other program on PATH.
func toolPath(program string) string {
	if slices.Contains(pairs.AgentCLIs, program) {
		return filepath.Join(toolsDir(), "agents", "bin", program)
	}
	return program
}

func toolsDir() string {
	return cmp.Or(os.Getenv("FARM_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "farm-tools"))
}

// userConfig makes the default worker a shell that does whatever $DO says.
const userConfig = `[pairs]
"*" = "sh"

[workers.sh]
command = ["bash", "-c", 'eval "$DO"', "worker", "{prompt}", "{session}"]
`

// setUp gives a script a home, records and a tmux socket of its own.
func setUp(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "home")
	sockets, err := os.MkdirTemp("/tmp", "farm-e2e-") // short enough for a socket's path
	if err != nil {
		return err
	}
	goCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	for name, value := range map[string]string{
		"HOME": home, "TMUX_TMPDIR": sockets, "SOCKETS": sockets, "LANG": "C.UTF-8", "TERM": "xterm-256color", "SHELL": "/bin/sh",
		"PATH": withoutAgents(env.Getenv("PATH")), "SOURCE": filepath.Dir(os.Getenv("PWD")),
		"GOCACHE": cmp.Or(os.Getenv("GOCACHE"), filepath.Join(goCache, "go-build")), "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local",
		"GORACE": "atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM": "1",
	} {
		env.Setenv(name, value)
	}
	env.Defer(func() {
		defer os.RemoveAll(sockets)
		if socket := filepath.Join(sockets, fmt.Sprintf("tmux-%d", os.Getuid()), "default"); exists(socket) {
			_ = exec.Command("tmux", "-S", socket, "kill-server").Run() // It may have ended with its last window.
		}
		checkSupervisors(env, home)
	})
	return writeHome(home)
}

func writeHome(home string) error {
	return errors.Join(
		writeIfAbsent(filepath.Join(home, ".config", "farm", "config.toml"), userConfig),
		writeIfAbsent(filepath.Join(home, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@localhost\n[init]\n\tdefaultBranch = main\n"))
}

// withoutAgents keeps the machine's own agent CLIs from every test. A folder on
// PATH that has one is replaced by a folder of links to its other programs.
func withoutAgents(path string) string {
	dirs := filepath.SplitList(path)
	for i, dir := range dirs {
		if slices.ContainsFunc(pairs.AgentCLIs, func(cli string) bool { return exists(filepath.Join(dir, cli)) }) {
			dirs[i] = linksTo(dir, filepath.Join(dirs[0], fmt.Sprint("path-", i)))
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

var linking sync.Mutex

func linksTo(dir, links string) string {
	linking.Lock()
	defer linking.Unlock()
	if os.Mkdir(links, 0o700) == nil {
		programs, _ := os.ReadDir(dir)
		for _, program := range programs {
			if !slices.Contains(pairs.AgentCLIs, program.Name()) {
				_ = os.Symlink(filepath.Join(dir, program.Name()), filepath.Join(links, program.Name())) // A script that needs it then fails.
			}
		}
	}
	return links
}

// checkSupervisors fails a script if one of its supervisors crashed or raced, and ends those that it left.
func checkSupervisors(env *testscript.Env, home string) {
	runs, _ := filepath.Glob(filepath.Join(home, ".local", "state", "farm", "projects", "*", "runs", "*"))
	for _, dir := range runs {
		if run, err := farm.OpenRun(dir); err == nil && run.Live() {
			_, _ = run.Stop(context.Background()) // The script has failed already, or meant to leave it.
		}
		if crash, _ := os.ReadFile(filepath.Join(dir, "supervisor.err")); len(crash) > 0 {
			env.T().Fatal(fmt.Sprintf("a supervisor wrote to its stderr:\n%s", crash))
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func writeIfAbsent(path, content string) error {
	if exists(path) {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}
