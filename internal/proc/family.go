// Package proc runs programs so that nothing they start outlives them.
package proc

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// RunVariable marks every process of a run, through its environment.
const RunVariable = "FARM_RUN"

// Family is the processes that one run, or one gate, has started.
type Family struct {
	// Mark is the value of RunVariable, which finds those that left their parent.
	Mark string
	// Adopted says that all descendants of this process belong to the family.
	Adopted bool
	// Spare lists processes that are to live on. Their descendants are not spared.
	Spare []int

	leader int // also the id of its session
}

type process struct {
	pid, parent, session int
	zombie               bool
}

// Adopt returns the family of all that this process starts from now on. Where
// the system allows it, orphans then become its children, and so cannot hide.
func Adopt(run string) (Family, error) {
	return Family{Mark: run, Adopted: true}, adoptOrphans()
}

const (
	termGrace = 2 * time.Second
	killGrace = 5 * time.Second
)

// End stops every process of the family, and returns how many there were. It
// picks them by descent, session and mark, never by name.
func (f Family) End() (int, error) {
	signalled := map[int]bool{}
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if f.Adopted && adoptedNone() {
			return len(signalled), nil
		}
		alive, err := f.members(signalled)
		if err == nil && len(alive) == 0 {
			// One that forked and ended during the listing has left a child that is not in it.
			alive, err = f.members(signalled)
		}
		if err != nil || len(alive) == 0 {
			return len(signalled), err
		}
		if time.Since(start) > termGrace+killGrace {
			return len(signalled), fmt.Errorf("process %d does not end, even on SIGKILL", alive[0])
		}
		for _, pid := range alive {
			// An error means that it is gone or out of reach, and the next pass tells which.
			if time.Since(start) > termGrace {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !signalled[pid] {
				_ = syscall.Kill(pid, syscall.SIGTERM)
				_ = syscall.Kill(pid, syscall.SIGCONT)
			}
			signalled[pid] = true
		}
		time.Sleep(pause)
	}
}

// Members lists the living processes of the family.
func (f Family) Members() ([]int, error) { return f.members(nil) }

// members lists the living processes of the family. Those in seen were members
// a moment ago, and may have lost the parent through which they were found.
func (f Family) members(seen map[int]bool) ([]int, error) {
	all, err := listProcesses()
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	mark := RunVariable + "=" + f.Mark
	children := map[int][]process{}
	var found []process
	for _, p := range all {
		if p.pid == self {
			continue
		}
		if f.Adopted && p.parent == self || f.leader != 0 && p.session == f.leader || seen[p.pid] || f.Mark != "" && hasVariable(p.pid, mark) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	var alive []int
	for i := 0; i < len(found); i++ {
		p := found[i]
		found = append(found, children[p.pid]...)
		switch {
		case slices.Contains(f.Spare, p.pid):
		case !p.zombie:
			alive = append(alive, p.pid)
		case p.parent == self && p.pid != f.leader: // exec.Cmd waits for the leader
			_, _ = syscall.Wait4(p.pid, nil, syscall.WNOHANG, nil)
		}
	}
	return alive, nil
}

// reapOrphans buries the adopted processes that have ended. Those in this
// process's own session are its own children, for which an exec.Cmd waits.
func (f Family) reapOrphans() {
	all, _ := listProcesses() // End reports a failure.
	own, _ := unix.Getsid(0)
	for _, p := range all {
		if p.zombie && p.parent == os.Getpid() && p.session != own && p.pid != f.leader && !slices.Contains(f.Spare, p.pid) {
			_, _ = syscall.Wait4(p.pid, nil, syscall.WNOHANG, nil)
		}
	}
}
