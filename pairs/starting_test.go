package pairs

import (
	"path/filepath"
	"regexp"
	"testing"
)

// switchOn removes the # before each setting, as a user would.
func switchOn(config string) string {
	return regexp.MustCompile(`(?m)^# (\[|\w+ = |"[^"]+" = |  ")`).ReplaceAllString(config, "$1")
}

func TestStartingUserConfig(t *testing.T) {
	for _, d := range []Detected{{}, {Host: Host{Name: "codex"}, CLIs: []string{"pi", "codex"}}} {
		newUser(t)
		config := StartingUserConfig(d)
		rule, err := mustLoad(t, config, "").Match(d.Host)
		wantEqual(t, err, nil)
		wantEqual(t, rule.Workers, []string{"pi"})

		c := mustLoad(t, switchOn(config), "")
		for _, spec := range []string{"builtin:m", "opencode:p/m", "aider:m"} {
			_, err := c.Worker(spec)
			wantEqual(t, err, nil)
		}
	}
}

func TestStartingUserConfigKeepsPlainPairs(t *testing.T) {
	root := newUser(t)
	write(t, inHomeConfig("pairs"), "* = pi:mine")
	write(t, UserFile(), StartingUserConfig(Detected{CLIs: []string{"pi"}}))
	c, err := Load(root)
	wantEqual(t, err, nil)
	wantEqual(t, c.Rules, []Rule{{"*", []string{"pi:mine"}, inHomeConfig("pairs")}})
}

func TestStartingProjectConfig(t *testing.T) {
	for manifest, want := range map[string]string{
		"go.mod": "go test ./...", "Cargo.toml": "cargo test", "package.json": "npm test",
		"pyproject.toml": "python3 -m pytest", "README": "make test",
	} {
		root := t.TempDir()
		write(t, filepath.Join(root, manifest), "")
		config := StartingProjectConfig(Detected{Root: root})
		wantEqual(t, mustLoad(t, "", config).Gates, map[string]Gate{})
		wantEqual(t, mustLoad(t, "", switchOn(config)).Gates["test"].Run, want)
	}
}
