package agent

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"farm/brief"
)

// newJob makes a project whose brief and report lie outside it, as in a worktree.
func newJob(t *testing.T) Job {
	t.Helper()
	dir := t.TempDir()
	job := Job{
		Model:     "m1",
		Root:      filepath.Join(dir, "my 项目"),
		Prompt:    "Follow the brief.",
		Session:   filepath.Join(dir, "state", "session.jsonl"),
		Brief:     filepath.Join(dir, "brief.md"),
		Report:    filepath.Join(dir, "reports", "report.md"),
		Boundary:  brief.Boundary{Allow: []string{"src/**"}, Deny: []string{"src/a_test.go"}},
		Protected: []string{"src/check.sh"},
	}
	writeFile(t, job.Brief, "# Fix it\n")
	writeFile(t, filepath.Join(job.Root, "src", "a.go"), "package a\n")
	return job
}

func listen(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/v1/"
}

// events is a turn's output, as one JSON array.
type events struct{ gjson.Result }

func (e events) ofType(kind string) []gjson.Result {
	return e.Get(`#(type=="` + kind + `")#`).Array()
}

func (e events) lastMessage() gjson.Result {
	return e.Get(`#(type=="message_end")#|@reverse|0.message`)
}

func runTurn(t *testing.T, job Job) events {
	t.Helper()
	var out strings.Builder
	if err := Run(t.Context(), job, &out); err != nil {
		t.Fatal(err)
	}
	all := "[" + strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", ",") + "]"
	if !json.Valid([]byte(all)) || gjson.Get(all, "@reverse.0.type").Str != "agent_settled" {
		t.Fatalf("want JSON lines that end in agent_settled, got:\n%s", out.String())
	}
	return events{gjson.Parse(all)}
}

func callTool(t *testing.T, job Job, name string, args object) toolResult {
	t.Helper()
	space, err := newWorkspace(job)
	must(t, err)
	arguments, err := json.Marshal(args)
	must(t, err)
	return space.call(t.Context(), openai.FunctionCall{Name: name, Arguments: string(arguments)})
}

// strict refuses the histories that the strictest real servers refuse, and
// requests of more than limit bytes.
func strict(t *testing.T, limit int, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages history `json:"messages"`
		}
		var body strings.Builder
		if err := json.NewDecoder(io.TeeReader(r.Body, &body)).Decode(&request); err != nil {
			t.Error(err)
		}
		if !wellFormed(request.Messages[1:]) {
			t.Errorf("a server would refuse this history: %s", gjson.Get(body.String(), "messages"))
		}
		if body.Len() > limit {
			http.Error(w, `{"error":{"message":"request exceeds the available context size"}}`, http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(body.String()))
		next.ServeHTTP(w, r)
	}
}

func wellFormed(messages history) bool {
	due := "user"
	open := map[string]bool{}
	for _, m := range messages {
		if m.Role != due || (m.Content == "" && len(m.ToolCalls) == 0) || (m.Role == "tool" && !open[m.ToolCallID]) {
			return false
		}
		delete(open, m.ToolCallID)
		for _, call := range m.ToolCalls {
			if call.ID == "" || open[call.ID] || call.Function.Name == "" || !isObject(call.Function.Arguments) {
				return false
			}
			open[call.ID] = true
		}
		switch {
		case len(open) > 0:
			due = "tool"
		case m.Role == "assistant":
			due = "user"
		default:
			due = "assistant"
		}
	}
	return due == "assistant"
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("want %q in %q", part, got)
	}
}
