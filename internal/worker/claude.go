package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

type claude struct{ ownScreen }

func claudeSettings(turn Turn) string { return filepath.Join(turn.Dir, "claude-settings.json") }

func (claude) Args(turn Turn) []string {
	session := []string{"--session-id", turn.Session}
	if saved := savedConversation(turn); saved.Session != "" {
		session = []string{"--resume", saved.Session}
	}
	// Without a mode, interactive Claude answers its approval prompts itself.
	return slices.Concat([]string{"--permission-mode", "manual", "--settings", claudeSettings(turn)}, session, modelFlag("--model", turn))
}

func (c claude) Argv(turn Turn) []string {
	return slices.Concat([]string{"claude"}, c.Args(turn), []string{"--", turn.Prompt()})
}

func (claude) ear(turn Turn, out Output) (ear, error) {
	var hooks []string
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "StopFailure"} {
		hooks = append(hooks, `"`+event+`": [{"hooks": [{"type": "command", "command": `+strconv.Quote(hookCommand)+`}]}]`)
	}
	if err := os.WriteFile(claudeSettings(turn), []byte(`{"hooks": {`+strings.Join(hooks, ", ")+`}}`), 0o600); err != nil {
		return nil, err
	}
	return newHookEar(turn, out, &claudeTranscript{replies: map[string]Usage{}})
}

type claudeTranscript struct {
	replies map[string]Usage // by id, as one reply spans several lines that repeat its usage
	usd     float64
	priced  bool // a cost line, which Claude writes when it exits, follows the last reply
}

func (t *claudeTranscript) read(line []byte) {
	switch entry := gjson.ParseBytes(line); entry.Get("type").Str {
	case "assistant":
		usage := entry.Get("message.usage")
		t.priced, t.replies[entry.Get("message.id").Str] = false, Usage{
			Input:  usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + usage.Get("cache_read_input_tokens").Int(),
			Output: usage.Get("output_tokens").Int(),
		}
	case "cost-state":
		t.usd, t.priced = entry.Get("totalCostUSD").Float(), !entry.Get("hasUnknownModelCost").Bool()
	}
}

func (t *claudeTranscript) total() Usage {
	total := Usage{USD: t.usd, Unpriced: !t.priced}
	for _, reply := range t.replies {
		total = total.Plus(reply)
	}
	return total
}

func (*claudeTranscript) failure() string { return "" }
