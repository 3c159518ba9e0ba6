package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"farm/farm"
	"farm/internal/headless"
	"farm/internal/journal"
)

const (
	boardTarget  = 100 * time.Millisecond
	changeTarget = 250 * time.Millisecond
	// stallTarget is the longest that a tab may go without a frame and not count as frozen.
	stallTarget = 250 * time.Millisecond
)

// viewerSuite times `farm ui`, in a project with a long history and in a real browser.
func viewerSuite(l *lab) error {
	if _, missing := exec.LookPath(headless.Program); missing != nil {
		log.Print("skipping the viewer suite: ", missing)
		return nil
	}
	r, err := l.repo(smallRepo)
	if err != nil {
		return err
	}
	if err := r.finishRuns(10_000); err != nil {
		return err
	}
	url, stop, err := r.serveViewer()
	if err != nil {
		return err
	}
	defer stop()
	printHead("The viewer, with 10,000 finished runs", "what", "median", "target", "met")
	for _, question := range []struct{ name, path, answer string }{
		{"the board answers", "api/board", `"total":10000`},
		{"a search answers", "api/board?q=finished-777", `"total":11`},
	} {
		took, err := medianAnswer(question.answer, func() (string, error) { return fetch(url + question.path) })
		if err != nil {
			return err
		}
		printTimed(question.name, took, boardTarget)
	}
	tab, err := headless.Open()
	if err != nil {
		return err
	}
	defer tab.Close()
	if err := errors.Join(tab.Visit(url), tab.Await(headless.Shows(".row", "finished-9999"))); err != nil {
		return err
	}
	if err := l.timeChange(r, tab); err != nil {
		return err
	}
	return l.timeLargePages(r, tab)
}

func (r *repo) serveViewer() (url string, stop func(), err error) {
	cmd := r.command("farm", "ui", "--no-open", "--json")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	var printed struct{ URL string }
	err = json.NewDecoder(stdout).Decode(&printed)
	return printed.URL, func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) }, err
}

func fetch(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// startTask leaves a task running, whose worker runs the script and then does the job.
func (l *lab) startTask(r *repo, task, script string) error {
	if err := writeFiles(l.dir, map[string]string{"bin/script-worker": "#!/bin/sh -e\n" + script + "\n" + fixScript}); err != nil {
		return err
	}
	return r.sh(restore + "farm dispatch " + task + " --worker script --goal g --allow src/ --accept '" + accept + "' --detach || test $? = 5")
}

// timeChange measures from the journal's record of a verdict to the frame that has it on the board.
func (l *lab) timeChange(r *repo, tab *headless.Tab) error {
	sample := 0
	took, err := medianOf(func() (time.Duration, error) {
		sample++
		task := fmt.Sprint("change-", sample)
		if err := l.startTask(r, task, "sleep 0.5"); err != nil {
			return 0, err
		}
		if err := tab.Await(headless.Shows("[data-task="+task+"]", "Passed")); err != nil {
			return 0, err
		}
		shown := time.Now()
		dir, err := records()
		events, _, readErr := journal.Read[farm.Event](filepath.Join(dir, "tasks", task, "journal.jsonl"), 0)
		if err := errors.Join(err, readErr, r.sh("farm wait "+task)); err != nil {
			return 0, err
		}
		return shown.Sub(events[slices.IndexFunc(events, func(e farm.Event) bool { return e.Kind == farm.Ended })].Time), nil
	})
	if err == nil {
		printTimed("a verdict shows on the open board", took, changeTarget)
	}
	return err
}

// watchFrames keeps in window.stall the longest time between two frames.
const watchFrames = `(function frame(last) {
	requestAnimationFrame(() => { window.stall = Math.max(window.stall ?? 0, performance.now() - last); frame(performance.now()) });
	return true;
})(performance.now())`

func (l *lab) timeLargePages(r *repo, tab *headless.Tab) error {
	// The log stops just short of the limit at which its middle would be cut.
	script := fmt.Sprintf("yes 'a line of the log, as long as most are: %050d' | head -c %d; echo; echo the last line; seq -f 'line %%g of the diff' 50000 > src/long.txt", 0, journal.MaxLogBytes-64<<10)
	if err := errors.Join(l.startTask(r, "large", script), r.sh("farm wait large; rm src/long.txt; test $(wc -c < .farm/large.log) -gt 67000000")); err != nil {
		return err
	}
	printHead("Large pages in the viewer", "page", "median until shown", "longest stall", "target", "met")
	for _, page := range []struct{ name, tab, selector, text string }{
		{"the end of a 64 MiB log", "log", ".log", "the last line"},
		{"its middle", "log&at=33000000", ".log", "a line of the log"},
		{"the start of a 50,000-line diff", "changes", ".diff", "line 400 of"},
		{"near its end", "changes&at=49500", ".diff", "line 49900 of"},
	} {
		if _, err := headless.Eval[float64](tab, "window.stall === undefined && "+watchFrames+", window.stall = 0"); err != nil {
			return err
		}
		took, err := medianOf(func() (time.Duration, error) {
			if _, err := timeTab(tab, "report", "main", "There is no report"); err != nil {
				return 0, err
			}
			return timeTab(tab, page.tab, page.selector, page.text)
		})
		worst, stallErr := headless.Eval[float64](tab, "window.stall")
		if err := errors.Join(err, stallErr); err != nil {
			return err
		}
		stall := time.Duration(worst * float64(time.Millisecond))
		printRow(page.name, millis(took), millis(stall), "stall ≤ "+millis(stallTarget), yesNo(stall <= stallTarget))
	}
	return nil
}

// timeTab opens a tab of the large task, and waits until the frame with its text has been drawn.
func timeTab(tab *headless.Tab, name, selector, text string) (time.Duration, error) {
	start := time.Now()
	_, err := headless.Eval[string](tab, fmt.Sprintf("location.hash = '#/task/large?tab=%s'", name))
	err = errors.Join(err, tab.Await(headless.Shows(selector, text)))
	_, frameErr := headless.Eval[float64](tab, "new Promise(requestAnimationFrame)")
	return time.Since(start), errors.Join(err, frameErr)
}
