package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

func TestMCP(t *testing.T) {
	t.Parallel()
	root, home := t.TempDir(), t.TempDir()
	if err := writeHome(home); err != nil {
		t.Fatal(err)
	}
	farm := func(args ...string) *exec.Cmd {
		cmd := exec.Command("farm", args...)
		cmd.Dir = home
		cmd.Env = []string{"HOME=" + home, "PATH=" + withoutAgents(os.Getenv("PATH")), "GORACE=atexit_sleep_ms=0", `DO=until [ -e ~/go ]; do sleep 0.02; done; touch made`}
		return cmd
	}
	progress := make(chan string, 100)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) { progress <- note.Params.Message },
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: farm("mcp")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	list, err := session.ListTools(t.Context(), nil)
	encoded, _ := json.Marshal(list)
	if readOnly := gjson.GetBytes(encoded, "tools.#(annotations.readOnlyHint==true)#.name").Raw; err != nil || len(list.Tools) != 12 || len(encoded) > 8000 ||
		readOnly != `["diff","peek","preflight","stats","status","wait"]` {
		t.Fatalf("%v: %d bytes: %s", err, len(encoded), encoded)
	}
	call := func(tool, arguments string) (string, bool) {
		t.Helper()
		params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(`{"dir": "` + root + `", ` + arguments + `}`)}
		params.SetProgressToken("token")
		result, err := session.CallTool(t.Context(), params)
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}
	const task = `"task": "t", "goal": "--force", "allow": ["made", "a,b"], "accept": "test -e made", "worktree": false, `
	for _, c := range []struct {
		tool, arguments, want string
		failed                bool
	}{
		{"dispatch", task + `"dry_run": true`, `"goal":"--force","allow":["made","a,b"]`, false},
		{"dispatch", task + `"worker": "claude", "mux": "none"`, "herdr", true},
		{"dispatch", task + `"comand": ["sh"]`, "has no argument", true},
		{"dispatch", task + `"wait": "300ms"`, `"outcome":"running"`, false},
		{"send", `"task": "t"`, "a message must have", true},
		{"send", `"task": "t", "text": "--all"`, `"delivery":"queued"`, false},
		{"send", `"task": "t", "all": true`, "either task or all", true},
		{"status", `"all": true`, `"liveness":"alive"`, false},
	} {
		if got, failed := call(c.tool, c.arguments); failed != c.failed || !strings.Contains(got, c.want) {
			t.Errorf("%s %s gave %s (error: %v)", c.tool, c.arguments, got, failed)
		}
	}
	if first := <-progress; !strings.HasPrefix(first, "worker sh") {
		t.Errorf("the first progress is %q", first)
	}
	if err := os.WriteFile(home+"/go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	got, _ := call("wait", `"task": ["t"]`)
	if want, err := farm("-C", root, "wait", "t", "--json").Output(); err != nil || !slices.Equal([]byte(got+"\n"), want) {
		t.Errorf("the tool gave %s, and the command %s (%v)", got, want, err)
	}
}
