package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func run(ctx context.Context, t *testing.T, family Family, script string) (Exit, string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), RunVariable+"="+family.Mark)
	var out strings.Builder
	exit, err := family.Run(ctx, cmd, &out)
	if err != nil {
		t.Fatal(err)
	}
	return exit, strings.TrimSpace(out.String())
}

func isAlive(t *testing.T, pid int) bool {
	t.Helper()
	all, err := listProcesses()
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(all, func(p process) bool { return p.pid == pid && !p.zombie })
}

// checkLeftoverEnds runs a script that leaves behind a child, which holds its output.
func checkLeftoverEnds(t *testing.T, family Family, launcher, first string) {
	t.Helper()
	if _, err := exec.LookPath("setsid"); err != nil && strings.Contains(launcher, "setsid") {
		t.Skip("setsid is not installed")
	}
	exit, out := run(t.Context(), t, family, "mkfifo up; "+launcher+" /bin/sh -c '"+first+" echo $$ >up; exec /bin/sleep 60' & cat up")
	if pid, err := strconv.Atoi(out); err != nil || isAlive(t, pid) || exit != (Exit{Leftovers: 1}) {
		t.Errorf("exit %+v, and the leftover is %q", exit, out)
	}
}

func TestLeftoversEnd(t *testing.T) {
	for name, c := range map[string]struct{ launcher, first string }{
		"in its own session": {launcher: "setsid"},
		"without the mark":   {launcher: "env -i"},
		"deaf to TERM":       {first: `trap "" TERM;`},
	} {
		t.Run(name, func(t *testing.T) { checkLeftoverEnds(t, Family{Mark: rand.Text()}, c.launcher, c.first) })
	}
}

func TestAdoptedOrphans(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets a process adopt orphans")
	}
	family, err := Adopt(rand.Text())
	if err != nil {
		t.Fatal(err)
	}
	checkLeftoverEnds(t, family, "setsid env -i", "")
	const stopsDaemon = `pid=$(sleep 60 >/dev/null & echo $!); kill -9 $pid; while kill -0 $pid; do sleep 0.01; done`
	if exit, _ := run(t.Context(), t, family, stopsDaemon); exit != (Exit{}) {
		t.Errorf("a script that waits for its daemon to be gone: %+v", exit)
	}
}

func TestExit(t *testing.T) {
	for script, want := range map[string]Exit{"cat; exit 3": {Code: 3}, "kill -9 $$": {Code: 137}} {
		if got, _ := run(t.Context(), t, Family{Mark: rand.Text()}, script); got != want {
			t.Errorf("%s: %+v, want %+v", script, got, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, _ := run(ctx, t, Family{Mark: rand.Text()}, "sleep 60"); !got.Cancelled || got.Code == 0 {
		t.Errorf("cancelled: %+v", got)
	}
}

func TestOthersLiveOn(t *testing.T) {
	mark := rand.Text()
	var pids []int
	for _, value := range []string{mark, mark + "x"} {
		cmd := exec.Command("sleep", "60")
		cmd.Env = []string{RunVariable + "=" + value}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		pids = append(pids, cmd.Process.Pid)
	}
	if ended, err := (Family{Mark: mark, Spare: pids[:1]}).End(); ended != 0 || err != nil || !isAlive(t, pids[0]) || !isAlive(t, pids[1]) {
		t.Errorf("ended %d: %v", ended, err)
	}
}

func TestLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held, err := TryLock(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, take := range []func(string) (Lock, error){TryLock, Probe} {
		if _, err := take(path); !errors.Is(err, ErrLocked) {
			t.Errorf("on a held lock: %v", err)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := AwaitLock(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
	held.Close()
	next, err := AwaitLock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	next.Close()
}
