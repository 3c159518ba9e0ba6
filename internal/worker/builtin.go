package worker

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"farm/internal/agent"
	"farm/internal/fault"
	"farm/internal/proc"
	"farm/pairs"
)

// AgentCommand is the hidden command by which farm runs a turn of its own agent.
const AgentCommand = "_agent"

// builtin is farm's own agent. It runs in a child process like any other
// worker, so that it is stopped and cleaned up after in the same way.
type builtin struct{}

func (builtin) Check(w pairs.Worker, _ string) error {
	if name := w.Config.APIKeyEnv; name != "" && os.Getenv(name) == "" {
		return fault.New("the builtin worker's key variable %s is not set", name).
			WithHint("export %s, or remove api_key_env from %s if the server needs no key", name, pairs.UserFile())
	}
	return nil
}

func (builtin) Metered(w pairs.Worker) bool {
	_, priced := w.Config.Prices[w.Model]
	return priced
}

func jobFile(turn Turn) string { return filepath.Join(turn.Dir, "builtin-job.json") }

func (builtin) Argv(turn Turn) []string { return []string{proc.Self(), AgentCommand, jobFile(turn)} }

func (builtin) Begin(turn Turn, out Output) (Reader, error) {
	config := turn.Worker.Config
	job := agent.Job{
		BaseURL: config.BaseURL, APIKeyEnv: config.APIKeyEnv, Model: turn.Worker.Model,
		Root: turn.Root, Prompt: turn.Prompt(), Session: filepath.Join(turn.Dir, "builtin-session.jsonl"),
		Inbox: turn.Inbox(), Brief: turn.Brief, Report: turn.Report, Boundary: turn.Boundary, Protected: turn.Protected, ReadOnly: turn.ReadOnly,
	}
	if socket, ok := strings.CutPrefix(config.BaseURL, "unix:"); ok {
		job.BaseURL, job.Socket = "http://localhost/v1", socket
	}
	if price, ok := config.Prices[turn.Worker.Model]; ok {
		job.Price = &agent.Price{Input: price.Input, Output: price.Output}
	}
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	return newEventReader(turn, out), os.WriteFile(jobFile(turn), encoded, 0o600)
}

// RunAgent is the child process's side of a builtin turn.
func RunAgent(ctx context.Context, jobFile string, events io.Writer) error {
	encoded, err := os.ReadFile(jobFile)
	if err != nil {
		return err
	}
	var job agent.Job
	if err := json.Unmarshal(encoded, &job); err != nil {
		return err
	}
	return agent.Run(ctx, job, events)
}
