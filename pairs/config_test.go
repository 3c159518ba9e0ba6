package pairs

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"farm/internal/fault"
)

// newUser gives the test an empty home and no host, and returns a project's root.
func newUser(t *testing.T) string {
	t.Helper()
	for _, name := range append([]string{"XDG_CONFIG_HOME", "FARM_PAIRS"}, hostMarkers...) {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	return t.TempDir()
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func load(t *testing.T, user, project string) (Config, error) {
	t.Helper()
	root := newUser(t)
	write(t, UserFile(), user)
	write(t, ProjectFile(root), project)
	return Load(root)
}

func mustLoad(t *testing.T, user, project string) Config {
	t.Helper()
	c, err := load(t, user, project)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantRefusal checks that the message and hint hold every part, and returns them.
func wantRefusal(t *testing.T, err error, parts ...string) string {
	t.Helper()
	if err == nil {
		t.Fatalf("accepted, want a refusal with %q", parts)
	}
	f := fault.From(err)
	said := f.Message + "\n" + f.Hint
	if f.Hint == "" {
		t.Errorf("no hint in %q", said)
	}
	for _, part := range parts {
		if !strings.Contains(said, part) {
			t.Errorf("%q is missing from %q", part, said)
		}
	}
	return said
}

func TestDefaults(t *testing.T) {
	c, err := Load(newUser(t))
	wantEqual(t, err, nil)
	wantEqual(t, c.Rules, []Rule{{"*", []string{"pi"}, "built-in"}})
	wantEqual(t, c.Limits, Limits{3, 30 * time.Minute, 10 * time.Minute})
}

func TestProjectOverridesUser(t *testing.T) {
	c := mustLoad(t, `
gates.test = { run = "mine", paths = ["*.c"] }
gates.spell.run = "typos"
worktree = { copy = [".env"], setup = "make" }
limits = { rounds = 2, timeout = "5m" }`, `
gates.test.run = "theirs"
worktree.copy = []
limits.rounds = 0`)
	wantEqual(t, c.Gates, map[string]Gate{"test": {Run: "theirs"}, "spell": {Run: "typos"}})
	wantEqual(t, c.Worktree, Worktree{Copy: []string{}, Setup: "make"})
	wantEqual(t, c.Limits, Limits{0, 5 * time.Minute, 10 * time.Minute})
}

func TestUserFileIsNeverRelative(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	t.Setenv("XDG_CONFIG_HOME", "/xdg")
	wantEqual(t, UserFile(), "/xdg/farm/config.toml")
	t.Setenv("XDG_CONFIG_HOME", "relative")
	wantEqual(t, UserFile(), "/home/u/.config/farm/config.toml")
	t.Setenv("HOME", "")
	wantEqual(t, UserFile(), "")
}

func TestRefusalsNameLineAndFix(t *testing.T) {
	for _, tc := range []struct{ config, where, fix string }{
		{"\n[piars]", ":2: piars", `mean "pairs"`},
		{"\n\n[worker.x]\ncommand = ['x']", ":3: worker", `mean "workers"`},
		{"\n[[gates.a]]\nrun = 'x'", ":2: gates.a", "double brackets"},
		{"\n[[gate]]\nrun = 'x'", ":2: gate", `mean "gates"`},
		{"[limits]\nRounds = 1", ":2: limits.Rounds", `mean "rounds"`},
		{"[workers.x]\n\ncomand = ['x']", ":3: workers.x.comand", `mean "command"`},
		{"rounds = 1", ":1: rounds", "under [limits]"},
		{"[pairs]\n'*' = 'pi'\nmux = 'tmux'", ":3: pairs.mux", "above every [table]"},
		{"mux = 'tmxu'", ":1: mux", `mean "tmux"`},
		{"mux = true", ":1: mux", "must be text"},
		{"pairs = 'pi'", ":1: pairs", "must be a table"},
		{"[pairs]\nclaude:opus = 'pi'", ":2: not valid TOML", "quotes"},
		{"[pairs]\n'*' = []", ":2:", "0 workers"},
		{"[pairs]\n'*' = ['a', 'b', 'c', 'd', 'e']", ":2:", "5 workers"},
		{"[pairs]\n'*' = ['pi', 2]", ":2:", "item 2"},
		{"[pairs]\n'*' = 'pi:'", ":2:", "cli:model"},
		{"[pairs]\n'claude:opus*' = 'pi'", ":2:", "whole name"},
		{"[pairs]\nclaude = 'pi'\n'claude:*' = 'codex'", ":3:", "already paired"},
		{"[workers.x]\ncommand = 'x {prompt}'", ":2:", "must be a list"},
		{"[workers.x]\ncommand = []", ":2:", "no program"},
		{"[workers.x]\ncommand = ['x', '--m={modell}']", ":2:", "mean {model}"},
		{"[workers.x]\ncommand = ['x', '{ Prompt }']", ":2:", "mean {prompt}"},
		{"[workers.cluade]\nmux = ['tmux']", ":1:", `mean "claude"`},
		{"[workers.'pi:glm']", ":1:", "NAME:MODEL"},
		{"[workers.claude]\nmux = ['herdr', 'none']", ":1:", "approval prompts"},
		{"[workers.pi]\nmux = []", ":2:", "nowhere"},
		{"[workers.pi]\nbase_url = 'http://localhost'", ":1:", "[workers.builtin]"},
		{"[workers.builtin]\ncommand = ['x']", ":1:", "another name"},
		{"[workers.builtin]\nbase_url = 'localhost:11434'", ":2:", "http://"},
		{"[workers.builtin]\nbase_url = 'http://localhost/v1/chat/completions/'", ":2:", "leave /chat"},
		{"[workers.builtin]\nprices = { m = { input = -1, output = 1 } }", ":2:", "negative"},
		{"[workers.builtin]\nprices = { m = { input = nan, output = 1 } }", ":2:", "finite"},
		{"[workers.builtin]\nprices = { m = { input = 1 } }", ":2:", "both input and output"},
		{"[workers.builtin]\nprices = { glm-5.3 = { input = 1, output = 1 } }", ":2:", "in quotes"},
		{"[gates.a]\npaths = ['x']", ":1:", "no command"},
		{"[gates.a]\nrun = 'x'\npaths = ['[a']", ":3:", "not a glob"},
		{"[gates.a]\nrun = 'x'\npaths = ['!a']", ":3:", "not a glob"},
		{"[worktree]\ncopy = ['a/../../b']", ":2:", "not inside"},
		{"[worktree]\ncopy = ['~/.npmrc']", ":2:", "not inside"},
		{"[worktree]\ncopy = ['./.git/config']", ":2:", "repository"},
		{"[limits]\nrounds = 4", ":2:", "0 to 3"},
		{"[limits]\nrounds = 1.5", ":2:", "whole number"},
		{"[limits]\ntimeout = 30", ":2:", `"30m"`},
		{"[limits]\ngate_timeout = '0s'", ":2:", "above zero"},
	} {
		t.Run(tc.config, func(t *testing.T) {
			_, err := load(t, tc.config, "")
			wantRefusal(t, err, UserFile()+tc.where, tc.fix)
		})
	}
}

func TestSecretsAreNotRepeated(t *testing.T) {
	for _, line := range []string{
		`api_key_env = "sk-SECRET"`,
		`api_key_env = "gsk_SECRET0123456789abcdefghij"`,
		`api_key_env = SECRET`,
		`api_key = "SECRET"`,
		`base_url = "https://me:SECRET@localhost/v1"`,
		`base_url = "https://localhost/v1?key=SECRET"`,
	} {
		_, err := load(t, "[workers.builtin]\n"+line, "")
		if said := wantRefusal(t, err, ":2:"); strings.Contains(said, "SECRET") {
			t.Errorf("the refusal repeats the secret: %s", said)
		}
	}
}

func TestProjectCannotChooseWorkers(t *testing.T) {
	for _, project := range []string{"mux = 'none'", "[pairs]", "[workers.pi]\ncommand = ['x']", "workers.builtin.base_url = 'http://localhost'"} {
		_, err := load(t, "", project)
		wantRefusal(t, err, ".farm/config.toml:1:", "cloned repository", UserFile())
	}
}

func TestSizeLimit(t *testing.T) {
	_, err := load(t, strings.Repeat("#", maxFileSize+1), "")
	wantRefusal(t, err, "8192 KiB")
}

func TestExamples(t *testing.T) {
	c := mustLoad(t, read(t, "../.farm.example/config.toml"), read(t, "../.farm.example/project-config.toml"))
	for _, rule := range c.Rules {
		for _, spec := range rule.Workers {
			_, err := c.Worker(spec)
			wantEqual(t, err, nil)
		}
	}
	wantEqual(t, c.Workers[builtin].Prices, map[string]Price{"my-model": {0.1, 0.4}})
	wantEqual(t, c.Limits, Limits{2, 20 * time.Minute, 15 * time.Minute})
}

func TestManualExamplesLoad(t *testing.T) {
	blocks := strings.Split(read(t, "../docs/configuration.md"), "```toml\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the manual has no example")
	}
	for _, block := range blocks {
		example, _, _ := strings.Cut(block, "```")
		mustLoad(t, example, "")
	}
}
