package agent

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"farm/internal/scripted"
)

func bashStep(command string) scripted.Step {
	return scripted.Step{Tool: "bash", Args: map[string]string{"command": command}}
}

// answers serves the bodies in order, and then the last one for ever.
func answers(bodies ...string) http.HandlerFunc {
	var served atomic.Int64
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, bodies[min(int(served.Add(1)), len(bodies))-1])
	}
}

func TestTwoTurnsOfOneConversation(t *testing.T) {
	server := scripted.NewServer(scripted.Script{
		{{Say: "It works."}},
		{{Tool: "write", Args: map[string]string{"path": "src/a.go", "content": "fixed"}}},
	})
	job := newJob(t)
	job.BaseURL, job.Price = listen(t, strict(t, math.MaxInt, server)), &Price{Input: 1, Output: 20}

	want := `{"content":[{"text":"It works.","type":"text"}],"model":"m1","provider":"","role":"assistant","stopReason":"stop",` +
		`"usage":{"cost":{"total":0.002},"input":1000,"output":50}}`
	if got := runTurn(t, job).lastMessage().Raw; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	second := runTurn(t, job)
	wantText(t, second.Get("#.type").Raw, `["message_end","tool_execution_start","tool_execution_end","message_end","agent_settled"]`)
	wantText(t, second.Get("[0.message.stopReason,1.toolName,1.args.path,2.isError,2.result.content.0.text]").Raw,
		`["toolUse","write","src/a.go",false,"Wrote 5 bytes to src/a.go."]`)
	wantText(t, readFile(t, filepath.Join(job.Root, "src/a.go")), "fixed")
	wantText(t, server.Requests()[0].Prompt, "Follow the brief.")
	wantText(t, server.Requests()[0].Prompt, "# Fix it")
}

func TestUnknownUsageAndCostAreLeftOut(t *testing.T) {
	job := newJob(t)
	job.BaseURL = listen(t, scripted.NewServer(nil))
	if usage := runTurn(t, job).lastMessage().Get("usage"); usage.Get("cost").Exists() || !usage.Get("input").Exists() {
		t.Errorf("without a price, got %s", usage)
	}

	job.Price = &Price{Input: 1}
	job.BaseURL = listen(t, answers(`{"model":"other","choices":[{"message":{"content":"cut"},"finish_reason":"length"}]}`))
	if got := runTurn(t, job).lastMessage().Get("[model,stopReason,usage]").Raw; got != `["other","length"]` {
		t.Errorf("without usage, got %s", got)
	}
}

func TestSocket(t *testing.T) {
	job := newJob(t)
	t.Chdir(t.TempDir()) // a socket's path must be short
	job.BaseURL, job.Socket = "http://scripted.invalid/v1", "model.sock"
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", job.Socket)
	must(t, err)
	server := httptest.Server{Listener: listener, Config: &http.Server{Handler: scripted.NewServer(nil)}}
	server.Start()
	defer server.Close()
	wantText(t, runTurn(t, job).lastMessage().Get("content.0.text").Str, "Done.")
}

func TestKeyGoesOnlyToTheServer(t *testing.T) {
	const key = "sk-made-up-for-this-test"
	t.Setenv("TEST_MODEL_KEY", key)
	server := scripted.NewServer(scripted.Script{{
		{Say: key, Tool: "bash", Args: map[string]string{"command": "echo " + key}},
		bashStep(`echo "${TEST_MODEL_KEY-unset}"`),
		{Status: 401, Error: "bad key " + key},
	}})
	job := newJob(t)
	job.BaseURL, job.APIKeyEnv = listen(t, server), "TEST_MODEL_KEY"
	if log := runTurn(t, job).Raw; strings.Contains(log, key) {
		t.Errorf("the key is in %s", log)
	}
	if last := server.Requests()[2]; last.Authorization != "Bearer "+key || last.LastToolResult != "unset\n" {
		t.Errorf("got %+v", last)
	}
}

func TestBadJobsSayWhy(t *testing.T) {
	for want, spoil := range map[string]func(*Job){
		"TEST_UNSET_KEY, named by api_key_env, is not set": func(j *Job) { j.APIKeyEnv = "TEST_UNSET_KEY" },
		"is not a URL":                      func(j *Job) { j.BaseURL = "localhost/v1" },
		"not written by the builtin worker": func(j *Job) { writeFile(t, j.Session, `{"type":"session"}`+"\n") },
		"read the brief":                    func(j *Job) { j.Brief += ".gone" },
		"open the project":                  func(j *Job) { j.Root += ".gone" },
		"open the conversation":             func(j *Job) { j.Session = j.Root },
	} {
		job := newJob(t)
		job.BaseURL = listen(t, scripted.NewServer(nil))
		spoil(&job)
		wantText(t, runTurn(t, job).lastMessage().Get("errorMessage").Str, want)
	}
}

func TestStepLimit(t *testing.T) {
	job := newJob(t)
	job.BaseURL = listen(t, answers(`{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"read","arguments":"{}"}}]}}]}`))
	turn := runTurn(t, job)
	wantText(t, turn.lastMessage().Get("[stopReason,errorMessage]").Raw, `["error","the model was still calling tools after 100 steps`)
	if calls := len(turn.ofType("tool_execution_end")); calls != maxSteps {
		t.Errorf("got %d calls", calls)
	}
}

func TestMalformedCallsGoBackToTheModel(t *testing.T) {
	job := newJob(t)
	job.BaseURL = listen(t, strict(t, math.MaxInt, answers(`{"choices":[{"message":{"tool_calls":[
		{"id":"c","function":{"name":"write","arguments":"{\"path\":\"src/a"}},
		{"id":"c","function":{"name":"write","arguments":"{\"path\":\"src/a.go\"}"}},
		{"function":{"name":"fly","arguments":"{}"}},
		{"function":{}}]}}]}`, `{"choices":[{"message":{"content":null}}]}`)))
	results := runTurn(t, job).ofType("tool_execution_end")
	for i, want := range []string{"not one complete JSON object", `needs the string argument "content"`, "the tools are read, search", "no tool"} {
		wantText(t, results[i].Get("[isError,result.content.0.text]").Raw, `[true,"Error: `)
		wantText(t, results[i].Get("result.content.0.text").Str, want)
	}
	wantText(t, readFile(t, filepath.Join(job.Root, "src/a.go")), "package a")
	wantText(t, runTurn(t, job).lastMessage().Get("stopReason").Str, "stop")
}

func TestSessionContinuesFromAnyCut(t *testing.T) {
	job := newJob(t)
	const twoCalls = `{"choices":[{"message":{"tool_calls":[
		{"id":"a","function":{"name":"read","arguments":"{\"path\":\".\"}"}},
		{"id":"b","function":{"name":"read","arguments":"{\"path\":\"src\"}"}}]}}]}`
	job.BaseURL = listen(t, strict(t, math.MaxInt, answers(twoCalls, `{"choices":[{"message":{"content":"ok"}}]}`)))
	runTurn(t, job)
	whole := readFile(t, job.Session)
	for cut := range len(whole) + 1 {
		writeFile(t, job.Session, whole[:cut])
		runTurn(t, job)
		runTurn(t, job)
		intact := whole[:strings.LastIndex(whole[:cut], "\n")+1]
		if saved := readFile(t, job.Session); !strings.HasPrefix(saved, intact) || strings.Count(saved[len(intact):], `"role":"user"`) != 2 {
			t.Fatalf("after a cut at %d, the file is:\n%s", cut, saved)
		}
	}
}

func TestSmallContext(t *testing.T) {
	loud := bashStep("seq 3000")
	server := scripted.NewServer(scripted.Script{{loud, loud, loud, loud}})
	job := newJob(t)
	job.BaseURL = listen(t, strict(t, 10000, server))
	for range 2 {
		turn := runTurn(t, job)
		wantText(t, turn.lastMessage().Get("content.0.text").Str, "Done.")
		wantText(t, turn.ofType("auto_retry_start")[0].Get("errorMessage").Str, "context size")
	}
	for _, request := range server.Requests() {
		wantText(t, request.Prompt, "# Fix it")
	}

	job.BaseURL = listen(t, strict(t, 100, server))
	wantText(t, runTurn(t, job).lastMessage().Get("errorMessage").Str, "shorten the brief")
}

func TestHistoryIsBoundedBeforeAnyRefusal(t *testing.T) {
	big := scripted.Step{Tool: "write", Args: map[string]string{"path": "src/big", "content": strings.Repeat("x", 50<<10)}}
	job := newJob(t)
	job.BaseURL = listen(t, strict(t, maxHistoryBytes+10000, scripted.NewServer(scripted.Script{slices.Repeat([]scripted.Step{big}, 4)})))
	for range 3 {
		turn := runTurn(t, job)
		if retries := turn.ofType("auto_retry_start"); len(retries) > 0 || turn.lastMessage().Get("stopReason").Str != "stop" {
			t.Fatalf("got %s after %s", turn.lastMessage(), retries)
		}
	}
}

func TestCancelEndsTheRunningTool(t *testing.T) {
	job := newJob(t)
	pipe := filepath.Join(job.Root, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	job.BaseURL = listen(t, scripted.NewServer(scripted.Script{{bashStep("sleep 1000 >pipe & wait")}}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() { done <- Run(ctx, job, io.Discard) }()

	// The pipe opens when sleep starts, and ends when it is gone.
	reader, err := os.Open(pipe)
	must(t, err)
	defer func() { _ = reader.Close() }()
	cancel()
	_, err = io.ReadAll(reader)
	must(t, err)
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
