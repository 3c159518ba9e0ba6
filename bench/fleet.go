package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"farm/internal/proc"
)

const (
	// machineSlots is low, as all machines share this one's cores.
	machineSlots = 1
	// sleepers is eight rounds for four machines. One machine takes over a minute for them, hence few samples.
	sleepers      = 8 * 4 * machineSlots
	mostSamples   = 3
	speedUpTarget = 3.5
	quickTasks    = 20
	engineTarget  = 300 * time.Millisecond
	heldTasks     = 40
	heldSpan      = 10 * time.Second
)

// equipFleet builds farm-fleet, and finds the Temporal server that .ci/tools installs.
func (l *lab) equipFleet() error {
	tools := cmp.Or(os.Getenv("FARM_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "farm-tools"))
	server, err := exec.LookPath(filepath.Join(tools, "bin", "temporal"))
	if err != nil {
		return fmt.Errorf("the fleet suite needs the temporal that .ci/tools installs: %w", err)
	}
	return errors.Join(l.build("farm-fleet", "farm/cmd/farm-fleet"), os.Symlink(server, l.path("bin", "temporal")))
}

// A fleet is a server, a remote and some machines, all on this one.
type fleet struct {
	*lab
	project  *repo
	address  string
	server   process
	children []*exec.Cmd
}

// fleetSuite times plans on a fleet, and takes the costs from which docs/fleet.md works out a large one.
func fleetSuite(l *lab) error {
	if runtime.GOOS != "linux" {
		log.Print("skipping the fleet suite: it reads Linux's /proc")
		return nil
	}
	f := &fleet{lab: l, project: &repo{dir: l.path("fleet", "project"), files: smallRepo}}
	defer f.stop()
	if err := f.start(); err != nil {
		return err
	}
	for _, measure := range []func() error{f.raceMachines, f.raceEngine, f.weighWaiting} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) start() error {
	files := filler(smallRepo)
	files["out/.keep"] = ""
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := cmp.Or(err, writeFiles(f.project.dir, files)); err != nil {
		return err
	}
	f.address = listener.Addr().String()
	listener.Close()
	if err := f.project.sh("git init -q --bare ../remote.git; git init -q; git add -A; git commit -qm start"); err != nil {
		return err
	}
	host, port, _ := strings.Cut(f.address, ":")
	f.server, err = f.launch(nil, "Temporal Server", "temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port)
	return err
}

// launch starts a program, and waits until it has printed ready.
func (f *fleet) launch(env []string, ready string, argv ...string) (process, error) {
	out, err := os.CreateTemp(f.path("fleet"), "log-")
	if err != nil {
		return 0, err
	}
	defer out.Close()
	cmd := f.project.command(argv...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), env...), out, out
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	f.children = append(f.children, cmd)
	var printed []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if printed, _ = os.ReadFile(out.Name()); bytes.Contains(printed, []byte(ready)) {
			return process(cmd.Process.Pid), nil
		}
	}
	return 0, fmt.Errorf("%s did not start:\n%s", cmd, printed)
}

func (f *fleet) stop() {
	for _, cmd := range f.children {
		_ = cmd.Process.Kill() // It may have failed by itself.
		_ = cmd.Wait()
	}
}

// serve starts the machines of a queue, whose worker runs script and then does its task.
// It returns the environment of a user of that queue.
func (f *fleet) serve(queue string, machines, slots int, script string) (env []string, err error) {
	dir := f.path("fleet", queue)
	config := fmt.Sprintf("[fleet]\naddress = %q\nremote = %q\nqueue = %q\n[pairs]\n'*' = 'stub'\n[workers.stub]\ncommand = ['sh', '-c', '%s; echo $$ > out/$FARM_TASK', '{prompt}']\n",
		f.address, f.path("fleet", "remote.git"), queue, script)
	err = writeFiles(dir, map[string]string{"farm/config.toml": config})
	as := func(name string) []string {
		return []string{"XDG_CONFIG_HOME=" + dir, "XDG_STATE_HOME=" + filepath.Join(dir, name)}
	}
	for i := 0; i < machines && err == nil; i++ {
		name := fmt.Sprint("machine-", i)
		_, err = f.launch(as(name), "serves the queue", "farm-fleet", "worker", "--name", name, "-j", strconv.Itoa(slots))
	}
	return as("user"), err
}

// plan is a rival that runs so many independent tasks.
func (f *fleet) plan(name string, env []string, tasks int, flags ...string) (*rival, error) {
	var plan strings.Builder
	fmt.Fprintln(&plan, "accept = 'test -d out'")
	for i := range tasks {
		fmt.Fprintf(&plan, "[[task]]\nname = 't%[1]d'\ngoal = 'Write it'\nallow = ['out/t%[1]d']\naccept = 'test -s out/t%[1]d'\n", i)
	}
	file := fmt.Sprintf("plan-%d.toml", tasks)
	return &rival{
		name: name, env: env, argv: append([]string{"farm", "run", f.path("fleet", file), "--fresh"}, flags...), reset: "git clean -fdq out",
		prints: fmt.Sprintf(`passed \(%d passed`, tasks), check: fmt.Sprintf(`test $(ls out | wc -l) = %d; test -z "$(git -C ../remote.git for-each-ref)"`, tasks),
	}, writeFiles(f.path("fleet"), map[string]string{file: plan.String()})
}

// raceMachines keeps twice as many tasks under way as four machines have slots, so that none waits for the coordinator.
func (f *fleet) raceMachines() error {
	var rivals []*rival
	for _, machines := range []int{1, 4} {
		env, err := f.serve(fmt.Sprint("of-", machines), machines, machineSlots, "sleep 2")
		if err != nil {
			return err
		}
		v, err := f.plan(fmt.Sprintf("%d × `farm-fleet worker -j %d`", machines, machineSlots), env, sleepers, "--fleet", "-j", strconv.Itoa(2*4*machineSlots))
		if err != nil {
			return err
		}
		rivals = append(rivals, v)
	}
	samples := min(*samples, mostSamples)
	if err := f.project.raceFor(samples, fmt.Sprintf("%d tasks whose worker sleeps 2 s (samples: %d)", sleepers, samples), "", rivals...); err != nil {
		return err
	}
	times := float64(rivals[0].median()) / float64(rivals[1].median())
	printRow("speed-up", "", "", fmt.Sprintf("%.2f ×", times), fmt.Sprintf("≥ %g ×", speedUpTarget), yesNo(times >= speedUpTarget))
	return nil
}

// raceEngine runs one task at a time, so that nothing which the engine adds is hidden behind other work.
func (f *fleet) raceEngine() error {
	env, err := f.serve("quick", 1, 1, "true")
	if err != nil {
		return err
	}
	local, localErr := f.plan("local", env, quickTasks, "-j", "1")
	remote, remoteErr := f.plan("fleet", env, quickTasks, "-j", "1", "--fleet")
	if err := cmp.Or(localErr, remoteErr); err != nil {
		return err
	}
	if err := f.project.race(fmt.Sprintf("%d tasks in a row whose worker is done at once", quickTasks), "", local, remote); err != nil {
		return err
	}
	added := (remote.median() - local.median()) / quickTasks
	printRow("added to each task", millis(added), "", "", "< "+millis(engineTarget), yesNo(added < engineTarget))

	// Supervisors detach, so only a process that adopts them learns what they have used.
	if _, err := proc.Adopt(""); err != nil {
		return err
	}
	printHead("CPU time for each of those tasks", "plan", "supervisors, with their git, gates and workers", "Temporal server")
	for _, v := range []*rival{local, remote} {
		before, beforeErr := cpuTime(f.server)
		_, err := v.sample(f.project, "")
		after, afterErr := cpuTime(f.server)
		if err := cmp.Or(beforeErr, err, afterErr); err != nil {
			return err
		}
		printRow(v.name, millis(reapOrphans()/quickTasks), millis((after-before)/quickTasks))
	}
	return nil
}

// reapOrphans returns the CPU time of the adopted processes that have ended, and of their children.
func reapOrphans() (total time.Duration) {
	time.Sleep(500 * time.Millisecond) // A supervisor ends just after its verdict.
	for {
		var usage syscall.Rusage
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, &usage); pid <= 0 {
			return total
		}
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
}

// weighWaiting measures what a task costs the coordinator and the server for as long as a machine has it.
func (f *fleet) weighWaiting() error {
	env, err := f.serve("held", 1, heldTasks, "touch $HOME/held-$FARM_TASK; until [ -e $HOME/go ]; do sleep 1; done")
	if err != nil {
		return err
	}
	v, err := f.plan("held", env, heldTasks, "--fleet", "-j", strconv.Itoa(heldTasks))
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { _, err := v.sample(f.project, ""); ended <- err }()
	for held := []string{}; len(held) < heldTasks; held, _ = filepath.Glob(f.path("home", "held-*")) {
		select {
		case err := <-ended:
			return cmp.Or(err, errors.New("the plan ended before its tasks were held"))
		case <-time.After(time.Second):
		}
	}
	time.Sleep(5 * time.Second) // Heartbeats start out faster.
	err = f.printWaiting(processesWith(f.path("fleet", "held", "user")))
	return errors.Join(err, writeFiles(f.path("home"), map[string]string{"go": ""}), <-ended)
}

func (f *fleet) printWaiting(supervisors []process) error {
	var used [2]time.Duration
	for i, group := range [][]process{supervisors, {f.server}} {
		before, beforeErr := cpuTime(group...)
		time.Sleep(heldSpan)
		after, afterErr := cpuTime(group...)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return err
		}
		used[i] = (after - before) / heldTasks / (heldSpan / time.Second)
	}
	memory, err := shareMB(supervisors...)
	printHead(fmt.Sprintf("Each of %d tasks while a machine has it", heldTasks), "coordinator's memory (PSS)", "coordinator's CPU time a second", "server's CPU time a second")
	printRow(fmt.Sprintf("%.1f MB", memory/heldTasks), millis(used[0]), millis(used[1]))
	return err
}
