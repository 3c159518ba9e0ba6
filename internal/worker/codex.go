package worker

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

type codex struct{ ownScreen }

func (codex) Args(turn Turn) []string {
	var args []string
	if saved := savedConversation(turn); saved.Session != "" {
		args = []string{"resume", saved.Session}
	}
	// Under the shared daemon, commands would get another terminal's environment.
	args = append(args, "--no-daemon", "-s", "workspace-write", "-a", "on-request")
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "Interrupt"} {
		args = append(args, "-c", "hooks."+event+`=[{hooks=[{type="command",command='`+hookCommand+`'}]}]`)
	}
	return append(args, modelFlag("-m", turn)...)
}

func (c codex) Argv(turn Turn) []string {
	return slices.Concat([]string{"codex"}, c.Args(turn), []string{"--", turn.Prompt()})
}

func (codex) ear(turn Turn, out Output) (ear, error) {
	return newHookEar(turn, out, &codexRollout{since: time.Now()})
}

// codexRollout is the only place where codex tells of a provider's error.
type codexRollout struct {
	since time.Time // Errors before it belong to earlier turns.
	usage Usage
	err   string
}

func (r *codexRollout) read(line []byte) {
	entry := gjson.ParseBytes(line)
	switch payload := entry.Get("payload"); payload.Get("type").Str {
	case "token_count":
		if total := payload.Get("info.total_token_usage"); total.Exists() {
			r.usage = Usage{Input: total.Get("input_tokens").Int(), Output: total.Get("output_tokens").Int()}
		}
	case "task_complete":
		if entry.Get("timestamp").Time().After(r.since) {
			r.err = payload.Get("error.message").Str
		}
	}
}

func (r *codexRollout) total() Usage { return r.usage.Plus(Usage{Unpriced: true}) }

func (r *codexRollout) failure() string { return r.err }
