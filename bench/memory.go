package main

import (
	"fmt"
	"log"
	"runtime"
	"strings"
	"time"
)

const (
	memoryTargetMB = 40
	idleSpan       = 3 * time.Second
	// idleTarget is one tick of the kernel's accounting: less shows as no CPU at all.
	idleTarget = 10 * time.Millisecond

	piEvent = `{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"%s"}}`
	piEnd   = `echo '{"type":"message_end","message":{"role":"assistant","stopReason":"stop"}}'; echo '{"type":"agent_end"}'`
)

// memorySuite watches the supervisor under a flood of output, and while nothing happens.
func memorySuite(l *lab) error {
	if runtime.GOOS != "linux" {
		log.Print("skipping the memory suite: it reads Linux's /proc")
		return nil
	}
	r, err := l.repo(smallRepo)
	if err != nil {
		return err
	}
	printHead("Supervisor's memory while a worker prints 1 GB", "output", "run time", "peak RSS", "target", "met")
	for _, flood := range []struct{ name, worker, script string }{
		{"command, 100-byte lines", "script", shortLines("%s")},
		{"command, 100 MB lines", "script", longLines("%s")},
		{"pi, 100-byte events", "pi", shortLines(piEvent) + piEnd},
		{"pi, 100 MB events", "pi", longLines(piEvent) + piEnd},
	} {
		start := time.Now()
		err := l.watch(r, flood.worker, flood.script, func(_, supervisor process) error {
			peak, err := supervisor.peakMB()
			if err == nil {
				printRow(flood.name, fmt.Sprintf("%.1f s", time.Since(start).Seconds()), fmt.Sprintf("%.1f MB", peak),
					fmt.Sprintf("≤ %d MB", memoryTargetMB), yesNo(peak <= memoryTargetMB))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", flood.name, err)
		}
	}
	return l.watch(r, "script", fmt.Sprintf("sleep %g", idleSpan.Seconds()+1), printIdle)
}

// shortLines is a script that prints 1 GB in lines of 100 bytes. The form's %s stands for their filling.
func shortLines(form string) string {
	line := fmt.Sprintf(form, strings.Repeat("x", 99-len(form)+len("%s")))
	return fmt.Sprintf("yes '%s' | head -c 1000000000\n", line)
}

// longLines is the same in lines of 100 MB.
func longLines(form string) string {
	before, after, _ := strings.Cut(form, "%s")
	return fmt.Sprintf("for i in $(seq 10); do printf '%s'; head -c 100000000 /dev/zero | tr '\\0' x; echo '%s'; done\n", before, after)
}

func printIdle(caller, supervisor process) error {
	time.Sleep(300 * time.Millisecond) // Starting the worker is not waiting.
	before, err := cpuTime(caller, supervisor)
	if err != nil {
		return err
	}
	time.Sleep(idleSpan)
	after, err := cpuTime(caller, supervisor)
	if err != nil {
		return err
	}
	used := after - before
	printHead(fmt.Sprintf("CPU time during %s of waiting", idleSpan), "processes", "CPU time", "target", "met")
	printRow("caller and supervisor", millis(used), "≤ "+millis(idleTarget), yesNo(used <= idleTarget))
	return nil
}
