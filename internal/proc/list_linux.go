package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// adoptedNone proves, without a look at every process, that none descends from this one.
func adoptedNone() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

// kernelThread is PF_KTHREAD among a process's flags.
const kernelThread = 0x00200000

func listProcesses() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // It may have ended just now.
		// The fields of proc_pid_stat(5) from the third on. The name before them may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 18 {
			continue
		}
		if flags, _ := strconv.Atoi(fields[6]); flags&kernelThread != 0 {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		session, _ := strconv.Atoi(fields[3])
		// A process whose first thread has ended also shows as Z.
		all = append(all, process{pid: pid, parent: parent, session: session, zombie: fields[0] == "Z" && fields[17] == "1"})
	}
	return all, err
}

func hasVariable(pid int, entry string) bool {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // Another user's process is not ours.
	return slices.Contains(strings.Split(string(env), "\x00"), entry)
}
