package brief

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"farm/internal/fault"
)

// awkward strings are made of the pieces that mean something to the parser.
func awkward() *rapid.Generator[string] {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{
			"\n", "\n", " ", "\t", ",", "、", ";", "；", ":", ".", "`", "```", "~~~", `"`, "'", `\`, "(", ")", "{a,b}", "[id]", "*", "**", "/", "|", "- ", " - ", "> ", "---",
			"# ", "## ", "## Acceptance", "Allowed: **", "Forbidden:", "可改：", "验收命令", "Goal", "tests", "<T>", "<!--", "-->", "TODO", "none", "$ ", "cd web",
			"make check", "all the tests pass", "except ", "not ", "a.go", "b/c.go", "go.mod", "导出", "\uFEFF", "\u200B", "\u00A0",
		}),
		rapid.StringMatching(`[^\x00\r]{1,3}`),
	)
	return rapid.Map(rapid.SliceOfN(piece, 1, 6), func(pieces []string) string { return strings.Join(pieces, "") })
}

func TestRenderedValuesComeBackExactly(t *testing.T) {
	path := awkward().Filter(func(entry string) bool {
		clean, err := CleanPath(entry, "/project")
		return err == nil && clean == entry
	})
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		f := Fields{
			Task:     awkward().Draw(t, "task"),
			Goal:     awkward().Filter(func(s string) bool { return strings.TrimSpace(s) != "" }).Draw(t, "goal"),
			Context:  rapid.SliceOfN(awkward(), 0, 3).Draw(t, "context"),
			Allow:    rapid.SliceOfN(path, 1, 3).Draw(t, "allow"),
			Deny:     rapid.SliceOfN(path, 0, 3).Draw(t, "deny"),
			Accept:   awkward().Filter(func(s string) bool { return len(codeLines(s)) > 0 }).Draw(t, "accept"),
			Lang:     rapid.SampledFrom([]string{"en", "zh"}).Draw(t, "lang"),
			ReadOnly: rapid.Bool().Draw(t, "read-only"),
		}
		content, err := Render(f)
		if err != nil {
			t.Fatal(err)
		}
		b, err := Parse(content, Options{Root: root})
		if err != nil {
			t.Fatalf("%v\n%s", err, content)
		}
		if b.Goal != f.Goal || b.Accept != f.Accept || b.Lang != f.Lang || len(b.Unenforced) > 0 || !Untouched(b.Text) ||
			!slices.Equal(b.Boundary.Allow, f.Allow) || !slices.Equal(b.Boundary.Deny, f.Deny) {
			t.Fatalf("read back %#v", b)
		}
	})
}

func someFields() Fields {
	return Fields{Task: "cache", Goal: "Expire old keys.", Allow: []string{"store/**", "go.mod"}, Accept: "make check", ReportPath: ".farm/cache-report.md"}
}

func TestOrdinaryValuesAreWrittenPlainly(t *testing.T) {
	content, err := Render(someFields())
	for _, want := range []string{"# cache\n\n## Goal\n\nExpire old keys.\n", "Allowed:\n- `store/**`\n", "```bash\nmake check\n```"} {
		if err != nil || !strings.Contains(content, want) {
			t.Errorf("no %q in:\n%s%v", want, content, err)
		}
	}
}

func TestUntouchedSeesEveryEdit(t *testing.T) {
	content, err := Render(someFields())
	if err != nil {
		t.Fatal(err)
	}
	for _, edited := range []string{"", someGoal, content + "x", "x" + content, strings.Replace(content, "old", "new", 1)} {
		if Untouched(edited) {
			t.Errorf("missed the edit in:\n%s", edited)
		}
	}
}

func TestRenderRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*Fields){
		"language":              func(f *Fields) { f.Lang = "fr" },
		"no goal":               func(f *Fields) { f.Goal = " " },
		"allows no path":        func(f *Fields) { f.Allow = nil },
		"no acceptance command": func(f *Fields) { f.Accept = "# later" },
		"carriage return":       func(f *Fields) { f.Accept = "make\r\n" },
		"not UTF-8":             func(f *Fields) { f.Goal = "\xff" },
		"outside":               func(f *Fields) { f.Deny = []string{"../a"} },
		"limit":                 func(f *Fields) { f.Goal = strings.Repeat("a\n", MaxBytes/2) },
	} {
		f := someFields()
		spoil(&f)
		if _, err := Render(f); err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Hint == "" {
			t.Errorf("got %v, want %q and a hint", err, want)
		}
	}
}
