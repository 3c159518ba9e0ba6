package brief

import (
	"slices"
	"testing"
)

func TestReportStatus(t *testing.T) {
	for want, reports := range map[string][]string{
		"done":    {"Status: done", "**Status:** ✅ Done.", "- status: 'done'", "'Status: done'", "状态：已完成", "Status: blocked\n\nStatus: done", "Status: done, failing test fixed", "| Status | done |"},
		"failing": {"## Status\n\nfailing", "STATUS：FAILED", "**Status: failing** - two tries", "状态：未完成"},
		"blocked": {"Status:\n**blocked** on go.mod", "### 状态: blocked（需要改 go.mod）", "\uFEFFStatus: blocked\r\n", "Status: blocked\n'''\nStatus: done"},
		"": {
			"", "All done.", "Status: not done", "'''\nStatus: blocked\n'''", "Status: done, failing or blocked", "Status: done | failing | blocked",
			"Status: done/failing/blocked", "'Status: done', 'Status: failing' or 'Status: blocked'", "状态：done、failing 或 blocked", "HTTP status: blocked",
		},
	} {
		for _, report := range reports {
			if got := ParseReport(ticks(report)).Status; got != want {
				t.Errorf("%q: got %q, want %q", report, got, want)
			}
		}
	}
}

func TestReportQuestions(t *testing.T) {
	for report, want := range map[string]string{
		"Open questions: none\nStatus: done":                                   "",
		"## Open questions\n\n- None.\n\n## Status\ndone":                      "",
		"遗留问题：无。\n状态：done":                                                     "",
		"Open questions: (none)\n\nThanks!":                                    "",
		"**Open questions:** Is 60 s right?\n**Files changed:** a.go":          "Is 60 s right?",
		"## Open Questions\n1. Which zone,\n   UTC?\n2. No cap?\nStatus: done": "Which zone, UTC?|No cap?",
		"- Open questions:\n  - Why?\n- Tested on Linux":                       "Why?",
		"## 未决问题\n- 无法确定时区":                                                    "无法确定时区",
	} {
		wantList(t, report, ParseReport(report).Questions, items(want))
	}
}

func FuzzParseReport(f *testing.F) {
	f.Add("## Open questions\n- a\n  b\n\n**Status:** done")
	f.Add("| 状态 | 阻塞 |\n```\n遗留问题：无")
	f.Fuzz(func(t *testing.T, content string) {
		r := ParseReport(content)
		if r.Text != content || !slices.Contains([]string{"", "done", "failing", "blocked"}, r.Status) || slices.Contains(r.Questions, "") {
			t.Errorf("got %+v", r)
		}
	})
}
