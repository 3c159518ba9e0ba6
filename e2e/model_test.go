package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"

	"farm/farm"
	"farm/internal/journal"
	"farm/internal/scripted"
)

// Neither file trusts a folder or a hook: scripts answer those screens, as a user must.
const (
	claudeState = `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"], "rejected": []}}`
	codexConfig = `model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "URL/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[features]
daemon_updates = false
plugins = false
apps = false

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
`
)

// models has each script's model, so that a second `model` changes only what it says.
var models sync.Map

// model FILE starts a model on loopback that follows a script, and points every
// kind of worker at it. $WORK/requests.json lists its requests, and bodies.txt has them whole.
func model(ts *testscript.TestScript, _ bool, args []string) {
	var script scripted.Script
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &script))
	if current, running := models.Load(ts); running {
		current.(*atomic.Pointer[scripted.Server]).Store(scripted.NewServer(script))
		return
	}
	current, requests := new(atomic.Pointer[scripted.Server]), filepath.Join(ts.Getenv("WORK"), "requests.json")
	current.Store(scripted.NewServer(script))
	models.Store(ts, current)
	var writing sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The model answers a torn request with an error.
		r.Body = io.NopCloser(bytes.NewReader(body))
		_ = journal.Append(filepath.Join(filepath.Dir(requests), "bodies.txt"), string(body))
		scriptedModel := current.Load()
		scriptedModel.ServeHTTP(w, r)
		writing.Lock() // Side requests run beside the turn's own.
		defer writing.Unlock()
		_ = os.WriteFile(requests, farm.Encode(scriptedModel.Requests()), 0o600) // A script that reads it then fails.
	}))
	ts.Defer(server.Close)
	for name, value := range map[string]string{
		"MODEL_URL": server.URL, "PI_OFFLINE": "1", "MOCK_KEY": "dummy",
		"ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_API_KEY": "dummy",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1",
	} {
		ts.Setenv(name, value)
	}
	for path, content := range map[string]string{
		".pi/agent/settings.json": `{"retry": {"baseDelayMs": 10}}`,
		".pi/agent/models.json": `{"providers": {"mock": {"baseUrl": "URL/v1", "api": "openai-completions", "apiKey": "dummy", "models": [
			{"id": "cheap", "cost": {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}}, {"id": "unpriced"}]}}}`,
		".claude.json":             claudeState,
		".codex/config.toml":       codexConfig,
		".config/farm/config.toml": userConfig + "\n[workers.builtin]\nbase_url = \"URL/v1\"\nprices = { cheap = { input = 1, output = 2 } }\n",
	} {
		path = filepath.Join(ts.Getenv("HOME"), path)
		ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
		ts.Check(os.WriteFile(path, []byte(strings.ReplaceAll(content, "URL", server.URL)), 0o600))
	}
}
