package gate

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"farm/internal/proc"
	"farm/internal/secret"
)

func parsed(t *testing.T, command string) *Script {
	t.Helper()
	script, err := Parse(command)
	if err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	return script
}

// folderWith makes the files, and those that start with #! executable.
func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path, mode := filepath.Join(root, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func runnerIn(dir string) Runner {
	return Runner{
		Dir: dir, Env: os.Environ(), Timeout: 5 * time.Minute, Family: proc.Family{Mark: rand.Text()},
		Masker: secret.FromEnv([]string{"MY_KEY=swordfish"}),
	}
}

func runScript(t *testing.T, dir, command string) Result {
	t.Helper()
	result, err := runnerIn(dir).Run(t.Context(), parsed(t, command))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRunGivesPlainOutputWithoutSecrets(t *testing.T) {
	got := runScript(t, t.TempDir(), `sleep 60 & cat; printf '\033[31mred\033[0m\n' >&2; printf sword; printf fish`)
	if got.State != Green || got.Output != "red\n[masked]" {
		t.Errorf("got %+v", got)
	}
}

func TestRunTimesOut(t *testing.T) {
	runner := runnerIn(t.TempDir())
	runner.Timeout = 50 * time.Millisecond
	if got, err := runner.Run(t.Context(), parsed(t, "trap 'exit 0' TERM; sleep 60 & wait")); got.State != TimedOut || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, command := range []string{"", "# only a comment", "if true", "echo 'a", `true \`, strings.Repeat("x", maxScriptBytes+1)} {
		if _, err := Parse(command); err == nil {
			t.Errorf("%.20q is accepted", command)
		}
	}
}
