package pairs

import (
	"path/filepath"
	"testing"
)

func TestMatch(t *testing.T) {
	c := mustLoad(t, `[pairs]
"*" = "any"
"claude:*" = "claude-any"
"claude:Opus-5.5" = "exact"
"codex:gpt-6" = "gpt"
"pi:ollama/qwen3:8b" = "local"
shell = "person"`, "")
	for host, want := range map[Host]string{
		{"claude", "opus-5.5"}:    "exact",
		{"claude", "haiku"}:       "claude-any",
		{"claude", ""}:            "claude-any",
		{"codex", "gpt-5"}:        "any",
		{"pi", "ollama/qwen3:8b"}: "local",
		{"opencode", ""}:          "any",
		{"shell", ""}:             "person",
	} {
		rule, err := c.Match(host)
		wantEqual(t, err, nil)
		wantEqual(t, rule.Workers, []string{want})
	}
	_, err := c.Match(Host{Name: "codex"})
	wantRefusal(t, err, "unknown", "codex:gpt-6 = gpt", "--as codex:gpt-6")
}

func TestNoMatchListsThePairs(t *testing.T) {
	_, err := mustLoad(t, "[pairs]\n'codex:*' = 'pi'\n'claude:*' = ['a', 'b']", "").Match(Host{Name: "shell"})
	wantRefusal(t, err, "no pair matches shell", "codex:* = pi; claude:* = a, b")
}

func TestPlainFileAsPeopleTypeIt(t *testing.T) {
	for _, content := range []string{
		"claude:opus = pi:a/b:8b, codex",
		"\uFEFF# mine\r\n\r\n\tClaude : opus=pi:a/b:8b,codex  # cheap\r\n",
		"＃ 配对\nclaude：opus\u3000＝\u00a0pi：a/b:8b，codex\n",
		`"claude:opus" = ["pi:a/b:8b", 'codex',]`,
		"“claude:opus” = ‘pi:a/b:8b’, `codex`\u200b",
		"claude:opus = pi:a/b:8b, codex\nclaude:opus = pi:a/b:8b, codex\n",
	} {
		root := newUser(t)
		write(t, inHomeConfig("pairs"), content)
		c, err := Load(root)
		wantEqual(t, err, nil)
		wantEqual(t, c.Rules, []Rule{{"claude:opus", []string{"pi:a/b:8b", "codex"}, inHomeConfig("pairs")}})
	}
}

func TestPlainFileRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"claude:opus pi":     "not a pair",
		"claude:opus =":      "0 workers",
		"= pi":               "not an orchestrator",
		"codex = pi:a = b":   "not a worker",
		"codex = pi:a cheap": "not a worker",
		"* = codex":          "already paired",
	} {
		root := newUser(t)
		write(t, inHomeConfig("pairs"), "* = pi\n"+line)
		_, err := Load(root)
		wantRefusal(t, err, "pairs:2:", want)
	}
}

func TestWherePairsComeFrom(t *testing.T) {
	root := newUser(t)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	wantSource := func(path, content string) {
		t.Helper()
		write(t, path, content)
		c, err := Load(root)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, c.Rules[0].Source, path)
	}
	wantSource(inHomeConfig("pairs"), "* = pi")
	wantSource(inUserConfig("pairs"), "* = pi")

	named := filepath.Join(root, "named")
	t.Setenv("FARM_PAIRS", named)
	_, err := Load(root)
	wantRefusal(t, err, "FARM_PAIRS", named)
	wantSource(named, "* = pi")

	wantSource(UserFile(), "[pairs]\n'*' = 'pi'")
}
