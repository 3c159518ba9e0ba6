package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"farm/internal/journal"
	"farm/internal/proc"
	"farm/internal/text"
	"farm/pairs"
)

// SignalCommand is the hidden command that the hooks of claude and codex run.
const SignalCommand = "_signal"

// HookVariable names a run's hook script. With it the command is the same in
// every run, so codex asks its user to trust it only once.
const HookVariable = "FARM_HOOK"

const hookCommand = `"$` + HookVariable + `"`

// HookFile is the value of HookVariable.
func HookFile(runDir string) string { return filepath.Join(runDir, "hook") }

// hookSignal is the part of a hook's input that farm reads.
type hookSignal struct {
	Event      string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Transcript string          `json:"transcript_path"`
	Model      string          `json:"model,omitempty"`
	Subagent   string          `json:"agent_id,omitempty"`
	Tool       string          `json:"tool_name,omitempty"`
	Input      json.RawMessage `json:"tool_input,omitempty"`
	Said       string          `json:"last_assistant_message,omitempty"`
}

// Signal is the hook's side. It passes an event on to the supervisor and, after
// a tool call, hands the agent its messages. It never answers a question.
func Signal(runDir string, stdin io.Reader, stdout io.Writer) error {
	var signal hookSignal
	if err := json.NewDecoder(stdin).Decode(&signal); err != nil {
		return err
	}
	if err := journal.Append(signalsFile(runDir), signal); err != nil || signal.Event != "PostToolUse" || signal.Subagent != "" {
		return err
	}
	messages := Turn{Dir: runDir}.Inbox().Take()
	if messages == "" {
		return nil
	}
	return json.NewEncoder(stdout).Encode(map[string]map[string]string{
		"hookSpecificOutput": {"hookEventName": signal.Event, "additionalContext": messages},
	})
}

// conversation is what later turns must know of a claude or codex session.
type conversation struct {
	Session, Transcript string
	// Counted is the part of the transcript's usage that the run has recorded.
	Counted Usage
}

func conversationFile(turn Turn) string {
	return filepath.Join(turn.Dir, turn.Worker.CLI+"-conversation.json")
}

// savedConversation returns the zero conversation unless there is one to resume.
func savedConversation(turn Turn) (c conversation) {
	data, _ := os.ReadFile(conversationFile(turn)) // There is none before the first turn.
	if json.Unmarshal(data, &c) != nil {
		return conversation{}
	}
	if _, err := os.Stat(c.Transcript); err != nil {
		return conversation{}
	}
	return c
}

// transcript is what an agent's own record of a conversation says.
type transcript interface {
	// read takes the next line.
	read(line []byte)
	// total is the usage of the whole conversation.
	total() Usage
	// failure is the error that ended the last turn, if the transcript tells.
	failure() string
}

// hookEar follows claude or codex.
type hookEar struct {
	turn Turn
	out  Output
	conversation
	record transcript
	offset int64
	result Result
}

func newHookEar(turn Turn, out Output, record transcript) (ear, error) {
	e := &hookEar{turn: turn, out: out, conversation: savedConversation(turn), record: record}
	script := "#!/bin/sh\nexec " + text.ShellWords(proc.Self(), SignalCommand, turn.Dir) + "\n"
	return e, os.WriteFile(HookFile(turn.Dir), []byte(script), 0o700)
}

func (e *hookEar) hear(line []byte) Phase {
	var signal hookSignal
	_ = json.Unmarshal(line, &signal) // Signal wrote it.
	if signal.Transcript != e.Transcript && signal.Transcript != "" && signal.Subagent == "" {
		e.conversation, e.offset = conversation{Session: signal.Session, Transcript: signal.Transcript}, 0
		e.save()
	}
	e.result.Model = cmp.Or(signal.Model, e.result.Model)
	said := e.out.Masker.Clean(signal.Said)
	switch signal.Event {
	case "SessionStart":
		return Ready
	case "PermissionRequest":
		return Asking
	case "Interrupt":
		return Halted
	case "PostToolUse":
		subject := cmp.Or(gjson.GetBytes(signal.Input, "command").Str, gjson.GetBytes(signal.Input, "file_path").Str)
		e.out.Log(fmt.Sprintf("→ %s\n", text.Line(e.out.Masker.Clean(signal.Tool+" "+subject), 300)))
	case "StopFailure":
		e.result.Failure = cmp.Or(text.Line(said, 500), "the provider failed")
		return Done
	case "Stop":
		e.out.Log(text.Clip(said, 16<<10) + "\n")
		return Done
	}
	return Working
}

func (e *hookEar) save() {
	encoded, err := json.Marshal(e.conversation)
	if err := errors.Join(err, os.WriteFile(conversationFile(e.turn), encoded, 0o600)); err != nil {
		e.out.Log("the conversation cannot be kept for the next turn: " + err.Error() + "\n")
	}
}

func (e *hookEar) catchUp() {
	var lines []json.RawMessage
	lines, e.offset, _ = journal.Read[json.RawMessage](e.Transcript, e.offset) // Without it, the usage is unknown.
	for _, line := range lines {
		e.record.read(line)
	}
}

func (e *hookEar) failed() bool {
	e.catchUp()
	return e.record.failure() != ""
}

func (e *hookEar) end() Result {
	e.catchUp()
	e.result.Failure = cmp.Or(e.result.Failure, text.Line(e.out.Masker.Clean(e.record.failure()), 500))
	total := e.record.total()
	spent := Usage{Input: total.Input - e.Counted.Input, Output: total.Output - e.Counted.Output, Unpriced: total.Unpriced}
	if !total.Unpriced {
		spent.USD = total.USD - e.Counted.USD
	}
	if spent.Input+spent.Output > 0 {
		e.out.Spent(spent)
		e.Counted = total
		e.save()
	} else if e.result.Failure == "" {
		e.out.Spent(Unknown)
	}
	return e.result
}

// ownScreen is the Driver of an agent on farm's terminal, where all that it prints is drawing.
type ownScreen struct{}

func (ownScreen) Check(w pairs.Worker, root string) error { return checkInstalled(w.CLI, root) }

func (ownScreen) Metered(pairs.Worker) bool { return false }

func (ownScreen) Begin(_ Turn, out Output) (Reader, error) { return drawing{out.Screen}, nil }

type drawing struct{ io.Writer }

func (drawing) End(exitCode int) Result {
	return Result{Failure: fmt.Sprintf("it exited with status %d before its turn ended", exitCode)}
}
