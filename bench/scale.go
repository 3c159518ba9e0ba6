package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	coordinatorTargetMB = 100
	// flatLimit is how much the time per task may grow and still count as flat, given the noise of one run.
	flatLimit = 1.25
)

// scaleSuite runs ever larger plans, once each.
func scaleSuite(l *lab) error {
	if runtime.GOOS != "linux" {
		log.Print("skipping the scale suite: it reads Linux's /proc")
		return nil
	}
	var rows [][]string
	var first time.Duration
	for _, count := range []int{100, 1000} {
		took, peak, err := l.runWatchedPlan(count)
		if err != nil {
			return fmt.Errorf("%d tasks: %w", count, err)
		}
		perTask := took / time.Duration(count)
		if first == 0 {
			first = perTask
		}
		growth := float64(perTask) / float64(first)
		rows = append(rows, []string{
			fmt.Sprint(count), fmt.Sprintf("%.1f s", took.Seconds()), millis(perTask), fmt.Sprintf("%.2f ×", growth), fmt.Sprintf("%.1f MB", peak),
			fmt.Sprintf("≤ %g ×, < %d MB", flatLimit, coordinatorTargetMB), yesNo(growth <= flatLimit && peak < coordinatorTargetMB),
		})
	}
	printHead(fmt.Sprintf("Plans by size, %d at once, one run each", atOnce), "tasks", "run time", "per task", "growth", "coordinator's peak RSS", "target", "met")
	for _, row := range rows {
		printRow(row...)
	}
	return nil
}

func (l *lab) runWatchedPlan(count int) (took time.Duration, peakMB float64, err error) {
	p, err := l.project(fmt.Sprint("scale-", count), smallRepo, count, farmRunner)
	if err != nil {
		return 0, 0, err
	}
	v, err := farmRunner.rival(p, fixTask)
	if err != nil {
		return 0, 0, err
	}
	v.env = append(v.env, p.emptyState())
	watched := make(chan error)
	go func() {
		coordinator, err := awaitCoordinator(p.outside)
		if err == nil {
			peakMB, err = coordinator.peakMB()
		}
		watched <- err
	}()
	took, err = v.sample(p.repo, "")
	err = errors.Join(err, <-watched)
	return took, peakMB, err
}

// awaitCoordinator finds the supervisor whose run lies under the folder and holds a plan.
func awaitCoordinator(dir string) (process, error) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * pollInterval) {
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			var p process
			if _, err := fmt.Sscan(entry.Name(), &p); err != nil {
				continue
			}
			cmdline, _ := os.ReadFile(p.path("cmdline"))
			_, run, _ := strings.Cut(strings.TrimSuffix(string(cmdline), "\x00"), "_supervise\x00")
			if !strings.HasPrefix(run, dir) {
				continue
			}
			if _, err := os.Stat(filepath.Join(run, "plan.json")); err == nil {
				return p, nil
			}
		}
	}
	return 0, errors.New("the coordinator did not start")
}
