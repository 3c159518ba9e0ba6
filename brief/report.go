package brief

import "strings"

// Report is what a worker says of its own work.
type Report struct {
	// Status is "done", "failing", "blocked", or "" if the report gives none.
	Status    string   `json:"status"`
	Questions []string `json:"questions,omitempty"`
	Text      string   `json:"text"`
}

const (
	statusLabels   phrases = "status|final status|task status|状态|最终状态|任务状态"
	questionLabels phrases = "open questions|open question|questions|open issues|unresolved questions|遗留问题|未决问题|待确认问题|待确认|开放问题|疑问|问题"
	otherLabels    phrases = "summary|what was done|what i did|files changed|changed files|changes|acceptance|acceptance output|notes|做了什么|改了哪些文件|改动文件|验收输出|备注"
	noQuestions    phrases = nothing + "|no open questions|no questions|none at this time|none so far|none remaining|无遗留问题|没有遗留问题|没有问题"

	doneWords    phrases = "done|complete|completed|完成|已完成"
	failingWords phrases = "failing|failed|失败|未通过|未完成"
	blockedWords phrases = "blocked|阻塞|受阻|已阻塞|被阻塞"
	statusWords          = doneWords + "|" + failingWords + "|" + blockedWords
)

// ParseReport reads a worker's report. The last status counts, since a report
// may have grown over several turns.
func ParseReport(content string) Report {
	report := Report{Text: content}
	// All that follows an unclosed fence is code, so the lines before it suffice.
	lines, _ := scan(normalize(content))
	for i, l := range lines {
		if l.fenced {
			continue
		}
		head, rest, _ := cutLabel(line{text: unwrapCode(l.text), row: l.row})
		switch name := labelName(head); {
		case statusLabels.has(name):
			if rest == "" && i+1 < len(lines) && !lines[i+1].fenced {
				rest = lines[i+1].text
			}
			if status := statusOf(rest); status != "" {
				report.Status = status
			}
		case questionLabels.has(name):
			report.Questions = questions(rest, l, lines[i+1:])
		}
	}
	return report
}

// unwrapCode opens a line that is one code span, as the brief shows it.
func unwrapCode(s string) string {
	if spans := codeSpans(s); len(spans) == 1 && spans[0].of(s) == strings.TrimSuffix(s, ".") {
		return spans[0].code(s)
	}
	return s
}

func statusOf(value string) string {
	value = strings.TrimLeftFunc(strings.NewReplacer("/", " ", "_", " ").Replace(value), isDecoration)
	rest, found := statusWords.cutPrefix(value)
	next, _ := (alternative + "|status").cutPrefix(strings.TrimLeftFunc(rest, isDecoration))
	// A choice of statuses is the template, copied; "done, failing test fixed" is not.
	if after, isChoice := statusWords.cutPrefix(strings.TrimLeftFunc(next, isDecoration)); !found ||
		isChoice && (statusWords+"|"+alternative+"|and|status").cover(after) {
		return ""
	}
	switch {
	case doneWords.starts(value):
		return "done"
	case failingWords.starts(value):
		return "failing"
	default:
		return "blocked"
	}
}

// questions collects the text after the label, up to the next part of the report.
func questions(first string, label line, following []line) []string {
	lines := []line{{text: first, listed: label.listed, indent: label.indent}}
	for _, l := range following {
		head, rest, marked := cutLabel(line{text: unwrapCode(l.text), row: l.row})
		name := labelName(head)
		endsList := label.listed && l.indent <= label.indent || label.heading == 0 && l.spaced && !l.listed && (first != "" || len(lines) > 1)
		if l.heading > 0 || l.fenced || endsList || (statusLabels + "|" + questionLabels + "|" + otherLabels).has(name) || marked && rest == "" && !l.listed {
			break
		}
		lines = append(lines, l)
	}
	var found []string
	for _, l := range joinWrapped(lines, " ") {
		if answer, _ := cutDash(l.text); !noQuestions.has(strings.Trim(split(answer, ".。;；")[0], "()（）`")) {
			found = append(found, l.text)
		}
	}
	return found
}
