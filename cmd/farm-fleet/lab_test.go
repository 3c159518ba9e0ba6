package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"farm/farm"
	"farm/internal/cli"
)

// The tests type commands at the two programs, a real Temporal development
// server and real git. Each machine is a process with a home of its own, whose worker is a shell script.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"farm": func() { os.Exit(cli.Main(os.Args[1:])) }, farm.FleetProgram: main})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await has a limit only to keep a failure from hanging.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func match(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
}

// process is a program that runs beside a test, and ends with it.
type process struct {
	*exec.Cmd
	logFile string
}

func start(t *testing.T, cmd *exec.Cmd) process {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	check(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	p := process{cmd, log.Name()}
	t.Cleanup(func() {
		if p.kill(); t.Failed() || strings.Contains(p.log(), "DATA RACE") {
			t.Errorf("%s:\n%s", cmd, p.log())
		}
	})
	return p
}

func (p process) kill() {
	_ = p.Process.Kill() // It may have ended.
	_ = p.Wait()
}

func (p process) log() string {
	log, _ := os.ReadFile(p.logFile) // start has made it.
	return string(log)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func temporal(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	tools := cmp.Or(os.Getenv("FARM_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "farm-tools"))
	for _, name := range []string{filepath.Join(tools, "bin", "temporal"), "temporal"} {
		if path, err := exec.LookPath(name); err == nil {
			cmd := exec.Command(path, args...)
			cmd.Env = []string{"HOME=" + t.TempDir()}
			return cmd
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("temporal is not installed, and CI may skip nothing")
	}
	t.Skip("temporal is not installed; .ci/tools installs it")
	return nil
}

func startServer(t *testing.T, address string, flags ...string) process {
	t.Helper()
	host, port, _ := strings.Cut(address, ":")
	server := start(t, temporal(t, append([]string{"server", "start-dev", "--headless", "--ip", host, "--port", port}, flags...)...))
	await(t, "the server", func() bool {
		return temporal(t, "task-queue", "describe", "--task-queue", "any", "--address", address).Run() == nil
	})
	return server
}

// lab is one test's fleet: a queue, a bare remote, and a project whose user has no worker of their own.
type lab struct {
	*testing.T
	dir, address, queue string
	// settings are further lines for [fleet], and env further variables.
	settings string
	env      []string
}

// newLab takes a script that makes the project's files, and the one that is each machine's worker.
// Both, and gates too, find the lab's folder in $LAB.
func newLab(t *testing.T, address, files, work string) *lab {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	l := &lab{T: t, dir: dir, address: address, queue: farm.SafeName(t.Name())}
	l.write("work", `echo "$FARM_TASK $MACHINE" >> $LAB/ran
hold() { echo $$ > $LAB/held-$FARM_TASK-$MACHINE; until [ -e $LAB/go ]; do sleep 0.1; done; }
`+work)
	l.write("project/.gitignore", ".env\n")
	l.sh("git init -q --bare $LAB/remote.git; git init -q; " + files + "; git add -A; git commit -qm start")
	t.Cleanup(l.checkSupervisors)
	return l
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) write(name, content string) {
	l.Helper()
	check(l.T, os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	check(l.T, os.WriteFile(l.path(name), []byte(content), 0o700))
}

func (l *lab) read(name string) string {
	content, _ := os.ReadFile(l.path(name)) // Tests wait for files to appear.
	return string(content)
}

const (
	user         = "user"
	workerConfig = "[pairs]\n\"*\" = \"sh\"\n[workers.sh]\ncommand = [\"bash\", \"-c\", \". $LAB/work\", \"{prompt}\"]\n"
)

// command runs in the project, with the home of the user or of a machine.
func (l *lab) command(who string, argv ...string) *exec.Cmd {
	config := fmt.Sprintf("[fleet]\naddress = %q\nremote = %q\nqueue = %q\n%s\n", l.address, l.path("remote.git"), l.queue, l.settings)
	if who != user {
		config += workerConfig
	}
	if file := "homes/" + who + "/.config/farm/config.toml"; l.read(file) != config {
		l.write(file, config)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = l.path("project"), append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + l.path("homes/"+who), "LAB=" + l.dir, "MACHINE=" + who, "GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@localhost",
	}, l.env...)
	return cmd
}

// exits returns the stdout of a script that has to end with status.
func (l *lab) exits(status int, who, script string) string {
	l.Helper()
	var stderr strings.Builder
	cmd := l.command(who, "bash", "-ec", script)
	cmd.Stderr = &stderr
	out, _ := cmd.Output() // The status tells.
	if cmd.ProcessState.ExitCode() != status {
		l.Fatalf("%s: exit status %d, want %d\n%s%s", script, cmd.ProcessState.ExitCode(), status, out, &stderr)
	}
	return string(out)
}

func (l *lab) sh(script string) string {
	l.Helper()
	return l.exits(0, user, script)
}

// answer is the JSON of a farm command.
type answer struct {
	*testing.T
	json string
}

func (l *lab) farm(status int, args string) answer {
	l.Helper()
	return answer{l.T, l.exits(status, user, "farm --json "+args)}
}

func (a answer) get(path string) string { return gjson.Get(a.json, path).String() }

// has takes pairs of a gjson path and a regular expression.
func (a answer) has(pairs ...string) answer {
	a.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if !regexp.MustCompile(pairs[1]).MatchString(a.get(pairs[0])) {
			a.Fatalf("%s does not match %s in:\n%s", pairs[0], pairs[1], a.json)
		}
	}
	return a
}

func (l *lab) machine(name string, flags ...string) process {
	l.Helper()
	p := start(l.T, l.command(name, append([]string{farm.FleetProgram, "worker", "--name", name}, flags...)...))
	await(l.T, "machine "+name, func() bool {
		return strings.Contains(p.log(), " serves the queue") || strings.Contains(p.log(), "farm: ")
	})
	match(l.T, p.log(), name+" serves the queue")
	return p
}

// awaitHeld waits until a task's worker has called hold, and the user can see that. It returns the machine.
func (l *lab) awaitHeld(task string) (machine string) {
	l.Helper()
	await(l.T, task+" to be held", func() bool {
		out, _ := l.command(user, "farm", "status", task, "--json").Output() // It may not have started.
		row := gjson.GetBytes(out, "tasks.0")
		machine = row.Get("machine").Str
		return l.read("held-"+task+"-"+machine) != "" && strings.HasPrefix(row.Get("reason").Str, "running turn")
	})
	return machine
}

func (l *lab) awaitWorkerGone(task, machine string) {
	l.Helper()
	await(l.T, "the end of the worker on "+machine, func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(l.read("held-"+task+"-"+machine))).Output() // That fails once it is gone.
		return len(state) == 0 || state[0] == 'Z'
	})
}

// killSupervisor is a crash of the process that sees one of the user's runs through.
func (l *lab) killSupervisor(task string) {
	l.Helper()
	var pid int
	_, err := fmt.Sscan(l.sh(fmt.Sprintf(`pgrep -f "_supervise $HOME/.*/%s$"`, l.farm(0, "status "+task).get("tasks.0.run"))), &pid)
	check(l.T, err)
	check(l.T, syscall.Kill(pid, syscall.SIGKILL))
}

func (l *lab) checkNoRefs() {
	l.Helper()
	if refs := l.sh("git for-each-ref refs/farm; git -C $LAB/remote.git for-each-ref"); refs != "" {
		l.Fatalf("refs are left:\n%s", refs)
	}
}

// checkSupervisors fails the test if a supervisor crashed or raced, and ends those that it left.
func (l *lab) checkSupervisors() {
	runs, _ := filepath.Glob(l.path("homes/*/.local/state/farm/projects/*/runs/*")) // The pattern is valid.
	for _, dir := range runs {
		if run, err := farm.OpenRun(dir); err == nil && run.Live() {
			_, _ = run.Stop(context.Background()) // The test has failed already, or meant to leave it.
		}
		if crash, _ := os.ReadFile(filepath.Join(dir, "supervisor.err")); len(crash) > 0 {
			l.Errorf("a supervisor wrote to its stderr:\n%s", crash)
		}
	}
}
