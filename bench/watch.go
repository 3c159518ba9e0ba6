package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
)

// watch dispatches to a worker, "script" or "pi", that runs the script and then
// does the task. It calls observe once the worker has started. The run must pass.
func (l *lab) watch(r *repo, worker, script string, observe func(caller, supervisor process) error) error {
	stub := "#!/bin/sh -e\n" + `echo $PPID > "$HOME/supervisor"` + "\n" + script + "\n" + fixScript
	if err := writeFiles(l.dir, map[string]string{"bin/script-worker": stub, "bin/pi": stub, "home/supervisor": ""}); err != nil {
		return err
	}
	if err := r.sh(restore); err != nil {
		return err
	}
	var out bytes.Buffer
	cmd := r.command(dispatchArgv(worker)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		return err
	}
	supervisor, err := l.awaitSupervisor()
	if err == nil {
		err = observe(process(cmd.Process.Pid), supervisor)
	}
	if err := errors.Join(err, cmd.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &out)
	}
	return r.sh(accept)
}

// awaitSupervisor learns the pid from the worker, as other supervisors may be running on this machine.
func (l *lab) awaitSupervisor() (process, error) {
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(pollInterval) {
		var p process
		written, _ := os.ReadFile(l.path("home", "supervisor"))
		if _, err := fmt.Sscan(string(written), &p); err != nil {
			continue
		}
		if cmdline, _ := os.ReadFile(p.path("cmdline")); !bytes.Contains(cmdline, []byte("_supervise")) {
			return 0, fmt.Errorf("the worker's parent is no supervisor: %q", cmdline)
		}
		return p, nil
	}
	return 0, errors.New("the worker did not start")
}
