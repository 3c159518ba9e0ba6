package scripted_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"farm/internal/scripted"
)

// checkClient sends a side request, then a second turn twice: it fails once and then calls the shell.
func checkClient(t *testing.T, path, side, secondTurn string, wantAnswer ...string) {
	t.Helper()
	server := scripted.NewServer(scripted.Script{{{Say: "first"}}, {
		{Status: http.StatusTooManyRequests, Times: 1},
		{Tool: "bash", Args: map[string]string{"command": "ls", "justification": "why"}},
	}, {{Say: "third"}}})
	post := func(body string, status int, want ...string) {
		t.Helper()
		response := httptest.NewRecorder()
		server.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body)))
		got := response.Body.String()
		if response.Code != status || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("got %d %s, want %d with %q", response.Code, got, status, want)
		}
	}
	post(side, http.StatusOK, "Scripted")
	post(secondTurn, http.StatusTooManyRequests)
	post(secondTurn, http.StatusOK, wantAnswer...)

	want := scripted.Request{UserTurns: 2, Prompt: "two", LastToolResult: "out", Context: "two\n<system-reminder>hook"}
	if got := server.Requests(); !slices.Equal(got, []scripted.Request{want, want}) {
		t.Errorf("got %+v, want %+v twice", got, want)
	}
}

func TestClaudeProtocol(t *testing.T) {
	checkClient(t, "/v1/messages?beta=true", `{"messages": [{"role": "user", "content": "Write a title"}]}`,
		`{"stream": true, "tools": [{}], "messages": [
			{"role": "user", "content": "one"},
			{"role": "assistant", "content": [{"type": "tool_use"}]},
			{"role": "user", "content": [{"type": "tool_result", "content": "out"}, {"text": "[Request interrupted by user]"}]},
			{"role": "assistant", "content": "ok"},
			{"role": "user", "content": [{"text": "two"}, {"text": "<system-reminder>hook"}]}]}`,
		`"name":"Bash"`, `"partial_json":"{\"command\":\"ls\"}"`, `"stop_reason":"tool_use"`, "event: message_stop")
}

func TestCodexProtocol(t *testing.T) {
	checkClient(t, "/v1/responses", `{"tools": [{}], "text": {"format": {}}, "input": [{"role": "user", "content": "Write a title"}]}`,
		`{"tools": [{}], "input": [
			{"role": "user", "content": [{"text": "<environment_context>"}]},
			{"role": "user", "content": [{"text": "one"}]},
			{"type": "function_call"},
			{"type": "function_call_output", "output": "out"},
			{"role": "assistant", "content": [{"text": "ok"}]},
			{"role": "user", "content": [{"text": "two"}]},
			{"role": "developer", "content": [{"text": "<system-reminder>hook"}]}]}`,
		`"name":"exec_command"`, `"arguments":"{\"cmd\":\"ls\",\"justification\":\"why\"}"`, "event: response.completed")
}
