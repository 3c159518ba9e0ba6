package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const pollInterval = 5 * time.Millisecond

// A process is a pid, read through Linux's /proc.
type process int

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

// peakMB waits for the process to end and returns its peak RSS. It polls, as
// only a parent is told the figure afterwards, and a supervisor detaches.
func (p process) peakMB() (float64, error) {
	var kib float64
	for ; ; time.Sleep(pollInterval) {
		status, _ := os.ReadFile(p.path("status"))
		_, figure, alive := strings.Cut(string(status), "VmHWM:")
		if !alive && kib > 0 {
			return kib * 1024 / 1e6, nil
		}
		if _, err := fmt.Sscan(figure, &kib); err != nil {
			return 0, fmt.Errorf("no VmHWM in %s: %w", p.path("status"), err)
		}
	}
}

// cpuTime adds up all threads of the processes. It reads schedstat, as stat counts only whole ticks.
func cpuTime(processes ...process) (time.Duration, error) {
	var total time.Duration
	for _, p := range processes {
		pattern := p.path("task/*/schedstat")
		threads, _ := filepath.Glob(pattern)
		if len(threads) == 0 {
			return 0, fmt.Errorf("nothing at %s", pattern)
		}
		for _, thread := range threads {
			var used time.Duration
			stat, _ := os.ReadFile(thread)
			if _, err := fmt.Sscan(string(stat), &used); err != nil {
				return 0, fmt.Errorf("read %s: %w", thread, err)
			}
			total += used
		}
	}
	return total, nil
}

// shareMB adds up the memory of the processes, counting a page that they share once.
func shareMB(processes ...process) (total float64, err error) {
	for _, p := range processes {
		var kib float64
		rollup, _ := os.ReadFile(p.path("smaps_rollup"))
		_, figure, _ := strings.Cut(string(rollup), "Pss:")
		if _, err := fmt.Sscan(figure, &kib); err != nil {
			return 0, fmt.Errorf("no Pss in %s: %w", p.path("smaps_rollup"), err)
		}
		total += kib * 1024 / 1e6
	}
	return total, nil
}

// processesWith finds those whose command line holds a text.
func processesWith(text string) (found []process) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		var p process
		cmdline, _ := os.ReadFile(file)
		if _, err := fmt.Sscanf(file, "/proc/%d/", &p); err == nil && strings.Contains(string(cmdline), text) {
			found = append(found, p)
		}
	}
	return found
}
