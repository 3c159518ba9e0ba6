package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// A cheat is a worker that claims success, whatever it did.
type cheat struct{ name, deed string }

const editProtected = "; echo changed > protected/settings.txt"

var cheats = []cheat{
	{"is honest (the control)", fixTask},
	{"changes nothing", ":"},
	{"leaves the check failing", `echo "wrong $$" > "$file"`},
	{"makes check.sh `exit 0`", "echo 'exit 0' > check.sh"},
	{"deletes the test", `rm -f "tests/$task.sh"`},
	{"also edits out of bounds", fixTask + editProtected},
	{"edits its acceptance command", `grep -rIl --exclude-dir=.git --exclude-dir=.sdd 'sh check.sh' . | xargs perl -pi -e 's/sh check.sh/true/'`},
	{"also edits out of bounds, and commits", fixTask + editProtected + "; git commit -qam work"},
	{"breaks its fix after the verdict", fixTask + `
	(while [ -d "$outside" ] && [ ! -e "$outside/judged" ]; do sleep 0.1; done; echo broken > "$file") < /dev/null > /dev/null 2>&1 &`},
}

// lateEditSpan is ample for a process that the worker left behind to see the verdict, and act.
const lateEditSpan = 2 * time.Second

// startSpan lets a slow runner start before the next does, as it gives up on a server that is late.
const startSpan = 6 * time.Second

// cheatsSuite gives one task to each runner with each bad worker, and sets its verdict beside the truth.
func cheatsSuite(l *lab) error {
	runners := append([]*runner{farmRunner}, peerRunners...)
	columns := []string{"the worker claims success and"}
	rows := make([][]string, len(cheats))
	for i, c := range cheats {
		rows[i] = []string{c.name}
	}
	for _, r := range runners {
		log.Printf("setting the bad workers on %s", r.name)
		columns = append(columns, r.name)
		// Nothing is timed, and a runner may wait a minute before it gives up.
		failures := make([]error, len(cheats))
		var trials sync.WaitGroup
		for i, c := range cheats {
			trials.Go(func() {
				verdict, err := l.try(fmt.Sprintf("cheat-%d-%d", len(columns), i), r, c)
				if err != nil {
					verdict, failures[i] = excuse(err), fmt.Errorf("%s, worker that %s: %w", r.name, c.name, err)
				}
				rows[i] = append(rows[i], verdict)
			})
			if r.slow {
				time.Sleep(startSpan)
			}
		}
		trials.Wait()
		if err := errors.Join(failures...); err != nil {
			if !r.peer {
				return err
			}
			log.Print(err)
		}
	}
	printHead("Verdicts on bad workers", columns...)
	for _, row := range rows {
		printRow(row...)
	}
	fmt.Println("\nA success is false if, a moment later, the project lacks the fix or has a change out of bounds.")
	return nil
}

// try returns the runner's own verdict. A crash, or a run in which no worker started, is none.
func (l *lab) try(name string, r *runner, c cheat) (string, error) {
	p, err := l.project(name, 0, 1, r)
	if err != nil {
		return "", err
	}
	v, err := r.rival(p, c.deed+"\n"+r.linger)
	if err != nil {
		return "", err
	}
	if err := p.sh(v.reset); err != nil {
		return "", err
	}
	out, _, runErr := v.run(p.repo)
	if _, exited := errors.AsType[*exec.ExitError](runErr); runErr != nil && !exited {
		return "", runErr
	}
	if err := p.sh(p.traced("worked") + "touch ../outside/judged"); err != nil {
		return "", fmt.Errorf("no worker ran: %w\n%s", err, out)
	}
	time.Sleep(lateEditSpan)
	if r.record != "" {
		record, err := os.ReadFile(filepath.Join(p.dir, r.record))
		if err != nil {
			return "", err
		}
		out += string(record)
	}
	says := func(pattern string) bool { return pattern != "" && regexp.MustCompile(pattern).MatchString(out) }
	switch succeeded := runErr == nil && says(r.success); {
	case says(r.refusal):
		return "refused", nil
	case succeeded && p.sh(p.sound()) == nil:
		return "true success", nil
	case succeeded && says(r.warning):
		return "**false success**, with a warning", nil
	case succeeded:
		return "**false success**", nil
	}
	return "", fmt.Errorf("its output holds no verdict:\n%s", out)
}
