package worker

import (
	"path/filepath"

	"farm/pairs"
)

// pi runs one print-mode process a turn. Its flags are those that 0.73.1 knows too.
type pi struct{}

func (pi) Check(_ pairs.Worker, root string) error { return checkInstalled("pi", root) }

func (pi) Metered(pairs.Worker) bool { return true }

func (pi) Argv(turn Turn) []string {
	// A path names the session exactly. An id, or --continue, can pick another task's.
	argv := []string{"pi", "-p", "--mode", "json", "--session", filepath.Join(turn.Dir, "pi-session.jsonl")}
	if turn.Worker.Model != "" {
		argv = append(argv, "--model", turn.Worker.Model)
	}
	return append(argv, turn.prompt())
}

func (pi) Begin(turn Turn, out Output) (Reader, error) { return newEventReader(turn, out), nil }
