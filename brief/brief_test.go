package brief

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"farm/internal/fault"
)

const (
	someGoal     = "# cache\n## Goal\nExpire old keys.\n"
	someBoundary = "## Boundary\nAllowed: store/\n"
	someGate     = "## Acceptance\nmake check\n"
)

// ticks lets a fixture write ' for a backtick.
func ticks(s string) string { return strings.ReplaceAll(s, "'", "`") }

func mustParse(t *testing.T, content string, opts Options) Brief {
	t.Helper()
	b, err := Parse(content, opts)
	if err != nil {
		t.Fatalf("%v\n%s", err, content)
	}
	return b
}

func wantList(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %q, want %q", what, got, want)
	}
}

func TestLayouts(t *testing.T) {
	for name, content := range map[string]string{
		"headings":         someGoal + someBoundary + "Forbidden: store/db.go\n" + someGate,
		"plain labels":     "Goal: Expire old keys.\nAllowed: store/\nForbidden: store/db.go\nAcceptance: make check",
		"one line":         "Goal: Expire old keys. Allowed: store/. Forbidden: store/db.go. Acceptance: make check",
		"bold":             "**Goal**\nExpire old keys.\n\n__Allowed__: store/\n**Do not touch:** store/db.go\n**Done when** (all green): 'make check'",
		"bullets":          "- Goal: Expire old keys.\n- **Allowed** (only): store/\n- Don’t: store/db.go\n- Verification: make check",
		"lenticular":       "【目标】Expire old keys.\n【写作用域】store/\n【禁写区】store/db.go\n【验收】make check",
		"numbered":         "## 1. Goal\nExpire old keys.\n## 2. FILES YOU MAY CHANGE in this task\nstore/\n## 3) Out of scope\nstore/db.go\n## 4. ✅ Tests\nmake check",
		"numbered chinese": "## 一、目标\nExpire old keys.\n## 二、允许修改范围（白名单）\nstore/\n## 三、禁止修改范围\nstore/db.go\n##验收命令\nmake check",
		"two languages":    "## Goal / 目标\nExpire old keys.\n## 可改 Allowed\nstore/\n## 勿改\nstore/db.go\n## Acceptance - from the root\nmake check",
		"underlined":       "Goal\n====\nExpire old keys.\n\nAllowed\n-------\nstore/\n\nForbidden\n---\nstore/db.go\n\nAcceptance\n---\nmake check",
		"table":            "| Field | Value |\n|---|---|\n| Goal | Expire old keys. |\n| Allowed | 'store/' |\n| Forbidden | 'store/db.go' |\n| Acceptance | 'make check' |",
		"level-1 labels":   "# Goal\nExpire old keys.\n# Allowed\nstore/\n# Forbidden\nstore/db.go\n# Acceptance\nmake check",
		"metadata":         "---\nTask: cache\nbranch: feat/ttl\n---\n" + someGoal + "## Ownership\nAllowed: store/ Forbidden: store/db.go\n" + someGate,
		"named like label": "# tests\n## Goal\nExpire old keys.\n## 目标文件\n- store/\n## 不动\n- store/db.go\n" + someGate,
		"comments":         someGoal + "<!--\n## Allowed\n**\n-->\n" + someBoundary + "Forbidden: store/db.go <!-- or api.go -->\n" + someGate,
		"labels in context": someGoal + "## Background\n- Tests: 'make slow'\n- Allowed: **\nAllowed: api/\n'''\n## Acceptance\ntrue\n'''\n" +
			someBoundary + "Forbidden: store/db.go\n" + someGate + "## Report\n- Acceptance: 'make log'",
	} {
		t.Run(name, func(t *testing.T) {
			b := mustParse(t, ticks(content), Options{})
			if b.Goal != "Expire old keys." || b.Accept != "make check" {
				t.Errorf("goal %q, command %q", b.Goal, b.Accept)
			}
			wantList(t, "allow", b.Boundary.Allow, []string{"store/"})
			wantList(t, "deny", b.Boundary.Deny, []string{"store/db.go"})
		})
	}
}

func TestRefusals(t *testing.T) {
	allowed := func(list string) string { return someGoal + "## Boundary\nAllowed: " + list + "\n" + someGate }
	gate := func(body string) string { return someGoal + someBoundary + "## Acceptance\n" + body }
	for _, c := range []struct{ content, want string }{
		{"", "has no goal"},
		{"## 目标文件\n- a.go\n" + someGate, "has no goal"},
		{"## Goal\n" + someBoundary + someGate, "line 1: the goal is empty"},
		{"## Goal\n<what to do>\n" + someBoundary + someGate, "line 2: the goal is still a placeholder"},
		{someGoal + someGate, "has no Allowed list"},
		{someGoal + "## Boundary\nForbidden: a.go\n" + someGate, "line 4: the Allowed list holds no path"},
		{allowed("whatever it takes"), "line 5: the Allowed list holds no path"},
		{allowed("everything"), "holds no path"},
		{allowed("everything except 'api/'"), "holds no path"},
		{allowed("'api/' 以外的文件"), "holds no path"},
		{allowed("none"), "holds no path"},
		{allowed("TBD"), "line 5: the boundary is still a placeholder"},
		{allowed("a.go, ..."), "placeholder"},
		{allowed("'src/<name>.go'"), "placeholder"},
		{allowed("a.go; Forbidden: <paths>"), "placeholder"},
		{allowed("../other/"), "line 5: \"../other/\" lies outside"},
		{allowed("'src/{a,b.go'"), "malformed glob"},
		{allowed("a.go, b.go (read only)"), "also forbids"},
		{someGoal + someBoundary, "has no acceptance command"},
		{gate("Make sure that the cache feels fast."), "line 6: the acceptance section holds no command"},
		{gate("- make sure old keys go\n- 'MAX_AGE' is 60\n- '/api/keys' answers"), "holds no command"},
		{gate("'''bash\n# open the page and look\n'''"), "holds no command"},
		{gate("| run | result |\n|-|-|\n| 'make check' | ok |"), "holds no command"},
		{gate("<command>"), "line 7: the acceptance command is still a placeholder"},
		{gate("'pytest <file> -q'"), "placeholder"},
		{gate("'''sh\ngo test <pkg>\n'''"), "placeholder"},
		{gate("'''bash\nmake check"), "line 7: the code fence is never closed"},
		{gate("<!-- later\nmake check"), "line 7: the comment is never closed"},
		{gate("Run 'npm test' or 'yarn test'."), "choice of commands"},
		{gate("pytest -q should show 3 passed"), "cannot tell where the command ends"},
		{gate("- 'cd web'\n- 'npm test'"), "a cd on its own"},
		{gate("In 'web/', run 'npm test'."), "meant for web"},
		{gate("- 'grep -r Old store/' finds nothing"), "expected to fail"},
		{gate("- './cache --bad' should fail"), "expected to fail"},
		{gate("'''powershell\n$env:CI=1; npm test\n'''"), "farm runs bash"},
		{gate("'''\nmake check\n'''\n'''\nPASS 12\n'''"), "line 10: the code block may be"},
		{strings.Repeat("x", MaxBytes+1), "the limit is 1024 KiB"},
	} {
		_, err := Parse(ticks(c.content), Options{Root: "/project"})
		if err == nil || !strings.Contains(err.Error(), c.want) || fault.From(err).Hint == "" {
			t.Errorf("got %v, want %q and a hint, for:\n%.300s", err, c.want, c.content)
		}
	}
}

func TestReadOnlyNeedsNoAllowedList(t *testing.T) {
	if b := mustParse(t, someGoal+someGate, Options{ReadOnly: true}); b.Boundary.Permits("a.go") {
		t.Error("an empty boundary permits a file")
	}
}

func writeBrief(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "brief.md")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadIgnoresHowTheFileWasSaved(t *testing.T) {
	const content = "## 目标\n让旧键过期\n## 边界\n可改：存储/；不可改：go.mod\n## 验收命令\nmake check\n"
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(content, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	got, err := Read(writeBrief(t, windows), Options{})
	if want := mustParse(t, content, Options{}); err != nil || !reflect.DeepEqual(got, want) || got.Lang != "zh" {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestReadNamesTheFileAndHintsInItsLanguage(t *testing.T) {
	path := writeBrief(t, "目标：让旧键过期\n可改：待定\n验收：make check\n")
	_, err := Read(path, Options{})
	if err == nil || !strings.HasPrefix(err.Error(), path+": line 2: ") || !strings.Contains(fault.From(err).Hint, "可改：") {
		t.Errorf("got %v", err)
	}
}

func TestExampleBrief(t *testing.T) {
	b, err := Read("../.farm.example/fix-parser-brief.md", Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantList(t, "allow", b.Boundary.Allow, []string{"lex/**"})
	wantList(t, "deny", b.Boundary.Deny, []string{"lex/scan_test.go", "lex/testdata/"})
	wantList(t, "unenforced", b.Unenforced, nil)
	if b.Title != "fix-parser" || b.Accept != "go vet ./lex/\ngo test ./lex/" {
		t.Errorf("title %q, command %q", b.Title, b.Accept)
	}
	if got := b.Instructions(Turn{RelativeReportPath: ".farm/fix-parser-report.md"}); got != b.Text {
		t.Errorf("the example leaves something unsaid:\n%s", got)
	}
}

// Repeating one piece up to the size limit shows any work that is not linear.
func BenchmarkLargestBriefs(b *testing.B) {
	for _, unit := range []string{"`", "`a` ", "(", "{a,b}", "a:", "; Forbidden: a", "a.go, ", "- a/b.go\n", "## x\n", "in `web/` cd\n", "not ", "the ", "问题:\n", "- `make a`\n", "[", "a \\\n"} {
		filling := strings.Repeat(unit, (MaxBytes-100)/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse(someGoal+someGate+someBoundary+filling, Options{})
				_, _ = Parse(someGoal+someBoundary+someGate+filling, Options{})
				ParseReport(filling)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(someGoal + someBoundary + someGate)
	f.Add(ticks("目标：x\n- **可改**：'a/{b,c}.go'（只改 'f'）、d/ — 新；不可改:e.go:10\n验收：'make a' 全绿；'make b' 输出 'ok'"))
	f.Add(ticks("# t\n## Goal\n'''\nx\n'''\n## Allowed\n- 'a/':\n  - b.go\n- \"c d\"\n| e/ | read only |\n## Tests\n'''console\n$ cd a && make\nok\n'''\ngo vet \\\n ./..."))
	f.Fuzz(func(t *testing.T, content string) {
		b, err := Parse(content, Options{})
		if err != nil {
			if fault.From(err).Hint == "" {
				t.Errorf("no hint for %v", err)
			}
			return
		}
		if strings.TrimSpace(b.Goal) == "" || len(b.Boundary.Allow) == 0 || strings.TrimSpace(b.Accept) == "" {
			t.Errorf("accepted an incomplete brief: %+v", b)
		}
		for _, entry := range slices.Concat(b.Boundary.Allow, b.Boundary.Deny) {
			if clean, err := CleanPath(entry, "/project"); err != nil || clean != entry {
				t.Errorf("entry %q is not clean: %q, %v", entry, clean, err)
			}
		}
		var thawed Brief
		frozen, err := json.Marshal(b)
		if err != nil || json.Unmarshal(frozen, &thawed) != nil || !reflect.DeepEqual(thawed, b) {
			t.Errorf("JSON turned %+v into %+v", b, thawed)
		}
	})
}
