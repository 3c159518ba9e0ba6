package worker

import (
	"io"
	"strings"
	"testing"

	"farm/internal/secret"
)

// FuzzEvents gives each reader of an agent's events any bytes at all.
func FuzzEvents(f *testing.F) {
	const key = "a-key-of-the-user-0123456789"
	for _, seed := range []string{
		`{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"\u001b[2J` + key + `"}],"usage":{"input":1}}}` + "\n" + `{"type":"agent_end"}`,
		`{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"401 ` + key + `"}}`,
		`{"type":"tool_execution_start","toolName":"bash","args":{"command":"ls"}}`,
		`{"hook_event_name":"Stop","last_assistant_message":"` + key + `"}`,
		`{"type":"assistant","message":{"id":"1","usage":{"input_tokens":3}}}`,
		`{"type":"event_msg","payload":{"type":"token_count"}}`,
	} {
		f.Add(seed)
	}
	masker, dir := secret.FromEnv([]string{"MY_API_KEY=" + key}), f.TempDir()
	f.Fuzz(func(t *testing.T, events string) {
		shown := func(lines string) {
			if strings.Contains(lines, key) || strings.Contains(lines, "\x1b") {
				t.Errorf("shown: %q", lines)
			}
		}
		out := Output{Masker: masker, Screen: io.Discard, Log: shown, Print: shown, Spent: func(Usage) {}}
		reader := newEventReader(Turn{}, out)
		if _, err := reader.Write([]byte(events)); err != nil {
			t.Fatal(err)
		}
		failure := reader.End(0).Failure
		if shown(failure); failure == "" && !strings.Contains(events, "agent_") {
			t.Error("a turn that never ended counts as ended")
		}
		for _, record := range []transcript{&claudeTranscript{replies: map[string]Usage{}}, &codexRollout{}} {
			listening := hookEar{turn: Turn{Dir: dir}, out: out, record: record}
			listening.hear([]byte(events))
			record.read([]byte(events))
			shown(listening.result.Failure)
		}
	})
}
