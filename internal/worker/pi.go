package worker

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"farm/pairs"
)

//go:embed bridge.js
var bridge string

// pi runs one print-mode process a turn, or in herdr its own interface. Its
// flags are those that 0.73.1 knows too.
type pi struct{}

func (pi) Check(_ pairs.Worker, root string) error { return checkInstalled("pi", root) }

func (pi) Metered(pairs.Worker) bool { return true }

func (pi) Args(turn Turn) []string {
	// A path names the session exactly. An id, or --continue, can pick another task's.
	args := []string{"--session", filepath.Join(turn.Dir, "pi-session.jsonl"), "-e", filepath.Join(turn.Dir, "bridge.js")}
	return append(args, modelFlag("--model", turn)...)
}

func modelFlag(flag string, turn Turn) []string {
	if turn.Worker.Model == "" {
		return nil
	}
	return []string{flag, turn.Worker.Model}
}

func (p pi) Argv(turn Turn) []string {
	return slices.Concat([]string{"pi", "-p", "--mode", "json"}, p.Args(turn), []string{turn.Prompt()})
}

func writeBridge(turn Turn, signals string) error {
	literal := func(s string) string {
		encoded, _ := json.Marshal(s) // Any string can be encoded.
		return string(encoded)
	}
	code := strings.NewReplacer("INBOX", literal(string(turn.Inbox())), "SIGNALS", literal(signals)).Replace(bridge)
	return os.WriteFile(filepath.Join(turn.Dir, "bridge.js"), []byte(code), 0o600)
}

func (pi) Begin(turn Turn, out Output) (Reader, error) {
	return newEventReader(turn, out), writeBridge(turn, "")
}

func (pi) ear(turn Turn, out Output) (ear, error) {
	return &piEar{newEventReader(turn, out)}, writeBridge(turn, signalsFile(turn.Dir))
}

// piEar follows what the bridge tells.
type piEar struct{ *eventReader }

func (e *piEar) hear(signal []byte) Phase {
	e.event(signal)
	switch gjson.GetBytes(signal, "type").Str {
	case "session_start":
		return Ready
	case "ui_prompt_start":
		return Asking
	case "agent_settled":
		if !e.ended {
			return Halted
		}
		return Done
	}
	return Working
}

func (*piEar) failed() bool { return false }

func (e *piEar) end() Result { return e.End(0) }
