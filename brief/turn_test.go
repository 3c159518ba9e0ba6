package brief

import (
	"slices"
	"strings"
	"testing"
)

var someTurn = Turn{ReportPath: "/project/.farm/cache-report.md", RelativeReportPath: ".farm/cache-report.md"}

func wantInOrder(t *testing.T, content string, parts ...string) {
	t.Helper()
	rest := content
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q in its place in:\n%s", part, content)
		}
	}
}

func TestRenderedBriefTellsAll(t *testing.T) {
	for _, lang := range []string{"en", "zh"} {
		for _, readOnly := range []bool{false, true} {
			f, turn := someFields(), someTurn
			f.Lang, f.ReadOnly, turn.ReadOnly = lang, readOnly, readOnly
			if readOnly {
				f.Allow = nil
			}
			content, err := Render(f)
			if err != nil {
				t.Fatal(err)
			}
			b := mustParse(t, content, Options{ReadOnly: readOnly})
			if got := b.Instructions(turn); got != content || len(b.Unenforced) > 0 {
				t.Errorf("unenforced %q, instructions:\n%s", b.Unenforced, got)
			}
		}
	}
}

func TestInstructionsAddWhatIsMissing(t *testing.T) {
	turn := someTurn
	turn.Extra, turn.Protected, turn.ReadOnly = []string{"api/"}, []string{"Makefile"}, true
	b := mustParse(t, someGoal+someBoundary+someGate, Options{})
	wantInOrder(t, b.Instructions(turn), b.Text, "`api/`", "`Makefile`", turn.ReportPath, "Status: done", "Do not commit", "read-only")
	b = mustParse(t, "目标：让旧键过期\n可改：store/\n验收：make check", Options{})
	wantInOrder(t, b.Instructions(turn), b.Text, "`api/`", "`Makefile`", "## 报告", turn.ReportPath, "## 停止条件", "只读")
}

func TestReportPathOfAnotherCheckoutIsNotEnough(t *testing.T) {
	b := mustParse(t, someGoal+someBoundary+someGate+"## Report\n/elsewhere/.farm/cache-report.md, with Status: done or blocked", Options{})
	wantInOrder(t, b.Instructions(someTurn), b.Text, someTurn.ReportPath)
}

func TestCorrection(t *testing.T) {
	b := mustParse(t, someGoal+someBoundary+someGate, Options{})
	f := Failure{Round: 2, Rounds: 3, Changed: slices.Repeat([]string{"store/a.go"}, 45), Command: "make secret", ExitCode: 7, Output: "```\nwant 1\n"}
	wantInOrder(t, b.Correction(someTurn, f), "2 of 3", "exited 7", "make secret", "````text\n```\nwant 1\n````", "`store/a.go`", "5 more", b.Text, someTurn.ReportPath)
	for cause, says := range map[Cause][2]string{Red: {"exited", "退出码为 7"}, TimedOut: {"in time", "时限"}, NoTests: {"no test", "没有运行任何测试"}, Holdout: {"further check", "看不到的检查"}} {
		for i, lang := range []string{"en", "zh"} {
			b.Lang, f.Cause = lang, cause
			got := b.Correction(someTurn, f)
			wantInOrder(t, got, says[i], b.Text)
			if shown := strings.Contains(got, "secret") || strings.Contains(got, "want 1"); shown == (cause == Holdout) {
				t.Errorf("cause %d, %s: shows the failure = %v", cause, lang, shown)
			}
		}
	}
}

func TestPromptIsOneLine(t *testing.T) {
	wantInOrder(t, Prompt("/my project/b.md"), "Read ", " /my project/b.md ")
	if got := Prompt("/a\nb.md"); strings.Contains(got, "\n") {
		t.Errorf("got %q", got)
	}
}
