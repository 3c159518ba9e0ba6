package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"farm/farm"
	"farm/internal/journal"
)

const liveRuns = 50

// answersSuite times the commands that only read, in a project with a long history.
func answersSuite(l *lab) (err error) {
	r, err := l.repo(smallRepo)
	if err != nil {
		return err
	}
	if err := r.finishRuns(10_000); err != nil {
		return err
	}
	printHead(fmt.Sprintf("Answers, with %d live runs and 10,000 finished ones", liveRuns), "command", "median", "target", "met")
	if err := l.timeNoticing(r); err != nil {
		return err
	}
	if err := writeFiles(l.dir, map[string]string{"bin/script-worker": "#!/bin/sh\necho at work; exec sleep 600\n"}); err != nil {
		return err
	}
	each := fmt.Sprintf("for n in $(seq %d); do ", liveRuns)
	defer func() { err = errors.Join(err, r.sh(each+"farm stop live-$n; done")) }()
	if err := r.sh(restore + each + "farm dispatch live-$n --worktree --worker script --goal g --allow src/ --accept false --detach || test $? = 5\n" +
		"farm wait live-$n --pattern 'at work' || test $? = 5; done"); err != nil {
		return err
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(context.Background(), &mcp.CommandTransport{Command: r.command("farm", "mcp")}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, question := range []struct {
		tool, task, answer string
		target             time.Duration
	}{
		{"status", "", `"liveness":"alive"`, 30 * time.Millisecond},
		{"peek", "live-1", "at work", 30 * time.Millisecond},
		{"stats", "", `"passed":100`, 200 * time.Millisecond},
	} {
		direct, err := medianAnswer(question.answer, func() (string, error) {
			return output(r.command(strings.Fields("farm " + question.tool + " " + question.task + " --json")...))
		})
		served, servedErr := medianAnswer(question.answer, func() (string, error) { return callTool(session, question.tool, question.task) })
		if err := errors.Join(err, servedErr); err != nil {
			return err
		}
		printTimed("`farm "+question.tool+"`", direct, question.target)
		printTimed("the same through MCP", served, direct+5*time.Millisecond)
	}
	return nil
}

func printTimed(name string, took, target time.Duration) {
	printRow(name, millis(took), "≤ "+millis(target), yesNo(took <= target))
}

func callTool(session *mcp.ClientSession, tool, task string) (string, error) {
	arguments := map[string]string{}
	if task != "" {
		arguments["task"] = task
	}
	result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

// medianAnswer times a question whose answer must hold want.
func medianAnswer(want string, ask func() (string, error)) (time.Duration, error) {
	return medianOf(func() (time.Duration, error) {
		start := time.Now()
		answer, err := ask()
		if err == nil && !strings.Contains(answer, want) {
			err = fmt.Errorf("the answer lacks %s: %.500s", want, answer)
		}
		return time.Since(start), err
	})
}

// medianOf takes the samples, after one that warms the caches.
func medianOf(sample func() (time.Duration, error)) (time.Duration, error) {
	var times []time.Duration
	for range 1 + *samples {
		took, err := sample()
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	return median(times[1:]), nil
}

// timeNoticing measures from a worker's last write to the journal's record of the end of its turn.
func (l *lab) timeNoticing(r *repo) error {
	took, err := medianOf(func() (time.Duration, error) {
		if err := l.watch(r, "script", "sleep 0.1; trap 'date +%s%N > \"$HOME/last\"' EXIT", func(_, _ process) error { return nil }); err != nil {
			return 0, err
		}
		dir, err := records()
		stamp, stampErr := os.ReadFile(l.path("home", "last"))
		nanos, parseErr := strconv.ParseInt(strings.TrimSpace(string(stamp)), 10, 64)
		events, _, readErr := journal.Read[farm.Event](filepath.Join(dir, "tasks", "task", "journal.jsonl"), 0)
		if err := errors.Join(err, stampErr, parseErr, readErr); err != nil {
			return 0, err
		}
		ended := events[slices.IndexFunc(events, func(e farm.Event) bool { return e.Kind == farm.TurnEnded })]
		return ended.Time.Sub(time.Unix(0, nanos)), nil
	})
	if err == nil {
		printTimed("a finished turn is noticed", took, 20*time.Millisecond)
	}
	return err
}
