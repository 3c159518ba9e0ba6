package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	kills     = flag.Int("kills", 30, "how many seeds TestKills tries")
	firstSeed = flag.Uint64("seed", 0, "the first seed of TestKills")
)

// killFiles are a project, and in its parent folder a worker and a gate. The worker is wrong in its
// first turn. Its lock passes to a process that it leaves behind, so a second worker on the tree finds it taken.
var killFiles = map[string]string{
	"worker.sh": `exec 9>"$WORK/$(pwd | cksum).lock"; flock -n 9 || touch "$WORK/two-workers"
setsid bash -c 'sleep 600; :' "$WORK/leftover" >/dev/null 2>&1 &
for n in $(seq 12); do echo "$FARM_ROUND" > "$FARM_TASK/made-$n"; done; rm -f "$FARM_TASK/obsolete"; sleep 0.03
if [ "$FARM_ROUND" != 0 ] && [ "$LAZY" != true ]; then echo fixed; else echo wrong; fi > "$FARM_TASK/file"`,
	"gate.sh": `sleep 0.02; grep -q fixed "$1/file"`,
	"plan.toml": `[[task]]
name = "{name}"
each = "?"
goal = "g"
allow = "{item}/"
accept = 'bash "$WORK/gate.sh" {item}'`,
	"project/a/file": "broken", "project/a/obsolete": "x", "project/b/file": "broken", "project/b/obsolete": "x", "project/notes": "committed",
}

// A scenario is a command to be killed, and the commands that come before it.
type scenario struct {
	before, command string
	// run is the task or plan, and fixes the folders in which it has work to do.
	run, fixes string
}

const (
	dispatchA = `farm dispatch a --goal g --allow a/ --accept 'bash "$WORK/gate.sh" a'`
	runPlan   = `farm run "$WORK/plan.toml"`
)

var scenarios = map[string]scenario{
	"dispatch": {command: dispatchA, run: "a", fixes: "a"},
	"tmux":     {command: dispatchA + " --mux tmux", run: "a", fixes: "a"},
	"worktree": {command: dispatchA + " --worktree", run: "a", fixes: "a"},
	"run":      {command: runPlan, run: "plan", fixes: "ab"},
	"land":     {before: runPlan + " --no-land", command: "farm land plan", run: "plan", fixes: "ab"},
	"undo":     {before: dispatchA, command: "farm undo a", run: "a"},
}

// A strike is a scenario, and who is killed in it.
var strikes = strings.Fields(`dispatch:caller dispatch:supervisor dispatch:worker dispatch:gate tmux:tmux tmux:supervisor
	worktree:supervisor worktree:worker run:caller run:supervisor run:supervisor run:worker run:gate land:caller land:supervisor undo:caller`)

// TestKills sends SIGKILL to one process at a random point, and then does what a user would to finish.
func TestKills(t *testing.T) {
	for _, program := range []string{"tmux", "flock", "setsid"} {
		if absent, err := missing("missing:" + program); err != nil {
			t.Fatal(err)
		} else if absent {
			t.Skip(program, "is not installed")
		}
	}
	for seed := *firstSeed; seed < *firstSeed+uint64(*kills); seed++ {
		strike := strikes[seed%uint64(len(strikes))]
		t.Run(fmt.Sprint(seed, " ", strike), func(t *testing.T) {
			t.Parallel()
			name, victim, _ := strings.Cut(strike, ":")
			s, random := scenarios[name], rand.New(rand.NewPCG(seed, 0))
			y := newYard(t)
			original := files(t, y.root)
			y.lazy = s.before == "" && random.IntN(5) == 0
			y.expect(0, s.before)
			y.strike(s.command, victim, random)
			if s.fixes != "" {
				y.finish(s)
			}
			y.expect(0, "farm undo "+s.run+` || { test $LAZY = true && git diff --quiet a/file; }`) // Work in a copy may not have landed.
			if now := files(t, y.root); !maps.Equal(now, original) {
				y.fail("after undo:\n%v\nwant:\n%v", now, original)
			}
			y.expect(0, `tmux kill-server 2>/dev/null; test ! -e "$WORK/two-workers"`)
			y.awaitNoProcess()
		})
	}
}

// A yard is one project with its own home and tmux socket. All its processes have its folder in their arguments.
type yard struct {
	*testing.T
	work, root string
	lazy       bool // the worker never does its job
	transcript bytes.Buffer
}

func newYard(t *testing.T) *yard {
	work, err := os.MkdirTemp("/tmp", "farm-e2e-") // short enough for a socket's path
	y := &yard{T: t, work: work, root: filepath.Join(work, "project")}
	t.Cleanup(func() {
		for _, pid := range y.processes("") {
			_ = syscall.Kill(pid, syscall.SIGKILL) // The test has failed already.
		}
		os.RemoveAll(work)
	})
	for name, content := range killFiles {
		err = errors.Join(err, writeIfAbsent(filepath.Join(work, name), content+"\n"))
	}
	if err := errors.Join(err, writeHome(filepath.Join(work, "home"))); err != nil {
		t.Fatal(err)
	}
	y.expect(0, "git init -q && git add -A && git commit -qm start && echo uncommitted >> notes && echo untracked > a/mine")
	return y
}

func (y *yard) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = y.root, &y.transcript, &y.transcript
	cmd.Env = []string{
		"WORK=" + y.work, "HOME=" + y.work + "/home", "TMUX_TMPDIR=" + y.work, "PATH=" + os.Getenv("PATH"), "TERM=xterm",
		"GORACE=atexit_sleep_ms=0", `DO=exec bash "$WORK/worker.sh"`, fmt.Sprint("LAZY=", y.lazy),
	}
	fmt.Fprintln(&y.transcript, "$", script)
	return cmd
}

func (y *yard) status(script string) int {
	cmd := y.command(script)
	if err := cmd.Run(); cmd.ProcessState == nil {
		y.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}

func (y *yard) expect(want int, script string) {
	if got := y.status(script); got != want {
		y.fail("exit status %d, want %d", got, want)
	}
}

func (y *yard) fail(format string, args ...any) {
	y.Fatalf("%s\n%s", fmt.Sprintf(format, args...), &y.transcript)
}

func (y *yard) processes(mark string) (pids []int) {
	table, _ := exec.Command("ps", "-Aww", "-o", "pid=", "-o", "args=").Output()
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, y.work+"/") && strings.Contains(line, mark) {
			pid, _ := strconv.Atoi(strings.Fields(line)[0])
			pids = append(pids, pid)
		}
	}
	return pids
}

// strike kills the victim at its first sighting after a random delay. It tries
// the command to the end if the victim is not seen, which the log then says.
func (y *yard) strike(command, victim string, random *rand.Rand) {
	caller := y.command("exec " + command)
	if err := caller.Start(); err != nil {
		y.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- caller.Wait() }()
	longest := 400 * time.Millisecond
	if !strings.Contains(command, "farm dispatch") && !strings.Contains(command, "farm run") {
		longest /= 8
	}
	for delay := time.Duration(random.Int64N(int64(longest))); ; delay = time.Millisecond {
		select {
		case <-done:
			y.Log("not hit")
			return
		case <-time.After(delay):
		}
		pids := []int{caller.Process.Pid}
		if victim != "caller" {
			pids = y.processes(map[string]string{"supervisor": " _supervise ", "worker": "/worker.sh", "gate": "/gate.sh", "tmux": "tmux "}[victim])
		}
		if len(pids) > 0 && syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL) == nil {
			y.Log("hit")
			<-done
			return
		}
	}
}

// finish resumes until there is a verdict, which has to be the true one.
func (y *yard) finish(s scenario) {
	status := y.status("farm wait " + s.run)
	if status == 2 || s.before != "" { // The caller may have died before it started anything.
		status = y.status(s.command)
	}
	for tries := 0; status == 4 && tries < 2; tries++ {
		status = y.status("farm resume " + s.run)
	}
	switch {
	case y.lazy && status == 1:
	case y.lazy || status != 0:
		y.fail("exit status %d; the worker is lazy: %v", status, y.lazy)
	default:
		for _, dir := range s.fixes {
			y.expect(0, fmt.Sprintf("grep fixed %c/file && test -e %[1]c/made-12 && test ! -e %[1]c/obsolete", dir))
		}
	}
}

// awaitNoProcess gives those that are ending the time to. The limit only keeps a failure from hanging.
func (y *yard) awaitNoProcess() {
	for start := time.Now(); len(y.processes("")) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			y.expect(1, `ps -Aww -o pid=,args= | grep -F "$WORK/" | grep -v grep`)
		}
	}
}
