package proc

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// macOS hands orphans to launchd, so there they are found by session and mark.
func adoptOrphans() error { return nil }

func adoptedNone() bool { return false }

func listProcesses() ([]process, error) {
	const zombie = 5 // SZOMB in sys/proc.h
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := make([]process, len(infos))
	for i := range infos {
		pid := int(infos[i].Proc.P_pid)
		session, _ := unix.Getsid(pid) // It may have ended just now.
		all[i] = process{pid: pid, parent: int(infos[i].Eproc.Ppid), session: session, zombie: infos[i].Proc.P_stat == zombie}
	}
	return all, err
}

func hasVariable(pid int, entry string) bool {
	words, _ := unix.SysctlRaw("kern.procargs2", pid) // the arguments, then the environment
	return slices.Contains(strings.Split(string(words), "\x00"), entry)
}
