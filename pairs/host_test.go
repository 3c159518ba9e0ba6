package pairs

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestResolveHost(t *testing.T) {
	for _, tc := range []struct {
		flag, env, want string
		wait            time.Duration
	}{
		{"", "", "shell", 0},
		{"", "CLAUDECODE=1", "claude", 110 * time.Second},
		{"", "OPENCODE=1", "opencode", 110 * time.Second},
		{"", "CODEX_THREAD_ID=7", "codex", 0},
		{"", "PI_CODING_AGENT=true PI_PROVIDER=zai PI_MODEL=glm", "pi:zai/glm", 0},
		{"", "PI_CODING_AGENT=true PI_PROVIDER=zai", "pi", 0},
		{"", "CLAUDECODE=1 OPENCODE=1 FARM_AS=codex:gpt", "codex:gpt", 0},
		{"Claude：opus", "FARM_AS=codex", "claude:opus", 110 * time.Second},
	} {
		newUser(t)
		for variable := range strings.FieldsSeq(tc.env) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		h, err := ResolveHost(tc.flag)
		wantEqual(t, err, nil)
		wantEqual(t, h.String(), tc.want)
		wantEqual(t, h.WaitLimit(), tc.wait)
	}
	t.Setenv("FARM_AS", "claude:*")
	_, err := ResolveHost("")
	wantRefusal(t, err, "FARM_AS", "host:model")
}

func TestNestedHosts(t *testing.T) {
	if want := os.Getenv("WANT_HOST"); want != "" {
		h, err := ResolveHost("")
		wantEqual(t, err, nil)
		wantEqual(t, h.Name, want)
		return
	}
	newUser(t)
	bin := t.TempDir()
	for _, agent := range []string{"claude", "codex"} {
		if err := os.Symlink("/bin/bash", filepath.Join(bin, agent)); err != nil {
			t.Fatal(err)
		}
	}
	// The exit keeps each shell alive as a parent of the command.
	const runArguments = `"$@"; exit`
	for outer, inner := range map[string]string{"claude": "codex", "codex": "claude"} {
		cmd := exec.Command(filepath.Join(bin, outer), "-c", runArguments, outer,
			filepath.Join(bin, inner), "-c", runArguments, inner, os.Args[0], "-test.run=^TestNestedHosts$")
		cmd.Env = append(os.Environ(), "CLAUDECODE=1", "CODEX_THREAD_ID=7", "WANT_HOST="+inner)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s inside %s: %v\n%s", inner, outer, err, output)
		}
	}
	_, err := innermost([]Host{{Name: "claude"}, {Name: "codex"}}, []string{"bash", "tmux"})
	wantRefusal(t, err, "claude and codex", "--as")
}

func TestHostSurvivesJSON(t *testing.T) {
	host := Host{"pi", "ollama/qwen3:8b"}
	data, err := json.Marshal(host)
	wantEqual(t, err, nil)
	wantEqual(t, string(data), `"pi:ollama/qwen3:8b"`)
	var back Host
	wantEqual(t, json.Unmarshal(data, &back), nil)
	wantEqual(t, back, host)
}

func TestWithoutHostMarkers(t *testing.T) {
	kept := strings.Fields("CLAUDE_CODE_USE_BEDROCK=1 CODEX_HOME=/c PI_CODING_AGENT_DIR=/p PI_OFFLINE=1 OPENCODE_API_KEY=k")
	markers := strings.Fields("CLAUDECODE=1 CLAUDE_CODE_MESSAGING_TOKEN=t CODEX_THREAD_ID=7 OPENCODE=1 PI_CODING_AGENT=true FARM_AS=pi")
	wantEqual(t, WithoutHostMarkers(append(markers, kept...)), kept)
}
