package pairs

import (
	"strings"
	"testing"
)

const someWorkers = `[workers]
mine.command = ["x", "-m={model}", "{prompt}"]
script = { command = ["sh", "-c", "awk '{print}' ${BRIEF} {brief}"], mux = ["tmux"] }
builtin.base_url = "http://localhost:11434/v1/"
codex.mux = ["herdr", "tmux"]
`

func TestWorker(t *testing.T) {
	c := mustLoad(t, someWorkers, "")
	w, err := c.Worker("builtin:lib/qwen3:8b")
	wantEqual(t, err, nil)
	wantEqual(t, w, Worker{"builtin", "lib/qwen3:8b", WorkerConfig{BaseURL: "http://localhost:11434/v1"}})
	wantEqual(t, w.String(), "builtin:lib/qwen3:8b")

	for spec, want := range map[string]string{
		"":           "not a worker",
		"pi:--flag":  "not a worker",
		"cluade":     `mean "claude"`,
		"mien:m":     `mean "mine"`,
		"aider:m":    "[workers.aider]",
		"builtin":    "builtin:MODEL",
		"mine":       "mine:MODEL",
		"script:big": "would not run big",
	} {
		_, err := c.Worker(spec)
		wantRefusal(t, err, want)
	}
	_, err = Config{}.Worker("builtin:m")
	wantRefusal(t, err, "base_url")
}

func TestRedLine(t *testing.T) {
	for _, tc := range []struct{ config, spec, mux, refusal string }{
		{"", "pi", "none", ""},
		{"", "claude", "herdr", ""},
		{"", "Claude:haiku", "none", "approval prompts"},
		{"", "codex", "tmux", `mux = ["herdr", "tmux"] under [workers.codex]`},
		{someWorkers, "codex", "tmux", ""},
		{someWorkers, "codex", "none", "cannot work headless"},
		{someWorkers, "mine:m", "none", ""},
		{someWorkers, "script", "none", "allows only tmux"},
		{"workers.claude.command = ['claude', '-p', '{prompt}']", "claude", "none", ""},
	} {
		w, err := mustLoad(t, tc.config, "").Worker(tc.spec)
		wantEqual(t, err, nil)
		if err := w.Permit(tc.mux); tc.refusal == "" {
			wantEqual(t, err, nil)
		} else {
			wantRefusal(t, err, tc.refusal)
		}
	}
}

func TestForTurn(t *testing.T) {
	for _, tc := range []struct {
		list   string
		rounds int
		turns  string // ends with one turn past the last round
	}{
		{"a", 3, "aaaaa"},
		{"ab", 3, "aaabb"},
		{"abc", 3, "aabcc"},
		{"abcd", 3, "abcdd"},
		{"abc", 1, "acc"},
		{"ab", 0, "ab"},
	} {
		var workers []Worker
		for _, cli := range tc.list {
			workers = append(workers, Worker{CLI: string(cli)})
		}
		var turns []string
		for round := range len(tc.turns) {
			turns = append(turns, ForTurn(workers, round, tc.rounds).CLI)
		}
		wantEqual(t, strings.Join(turns, ""), tc.turns)
	}
}
