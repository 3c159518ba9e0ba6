package brief

import (
	"strings"
	"unicode"

	"farm/internal/fault"
)

// line is one line of a document, or one whole code fence. Briefs are read by
// line, not as a Markdown tree: a paragraph may hold two labels, and a bare
// command must keep its asterisks and backslashes.
type line struct {
	number int
	// raw is the line as written, with the blank lines before it.
	raw string
	// text lacks the marks of a heading, list or quote. A fence's is its body.
	text    string
	indent  int
	heading int
	listed  bool
	// spaced tells that a blank line comes before.
	spaced bool
	row    bool
	fenced bool
	info   string
	// aside marks a remark such as "Note: ...", which is no entry of its section.
	aside bool
}

var (
	listMark = lazy(`^(?:>[\s\p{Zs}]*)*((?:[-*+][\s\p{Zs}]+|[•·●・][\s\p{Zs}]*|\d{1,3}[.)][\s\p{Zs}]+|\d{1,3}[、．）][\s\p{Zs}]*|[(（]\d{1,3}[)）][\s\p{Zs}]*)?(?:\[[ xX]\][\s\p{Zs}]+)?)`)
	opening  = lazy("^([^`\"]*[:：][*_ ]*)?(`{3,}|~{3,})([^`]*)$")
)

// scan cuts a document into lines, without blanks, rules and comments. On an
// error it also returns the lines before it.
func scan(content string) ([]line, error) {
	var lines []line
	source := strings.Split(content, "\n")
	blanks := 0
	for i := 0; i < len(source); i++ {
		raw := source[i]
		if strings.HasPrefix(strings.TrimSpace(raw), "<!--") {
			start := i
			for i < len(source) && !strings.Contains(source[i], "-->") {
				i++
			}
			if i == len(source) {
				return lines, unclosed(start+1, "comment", "-->")
			}
			_, raw, _ = strings.Cut(source[i], "-->")
		}
		l := newLine(i+1, raw)
		l.raw, l.spaced = strings.Repeat("\n", blanks)+raw, blanks > 0
		if isRule(raw) {
			if last := len(lines) - 1; l.row && last >= 0 && lines[last].row {
				lines = lines[:last] // a table's header names columns, not entries
			}
			blanks++
			continue
		}
		blanks = 0
		if lead, mark, info := opensFence(l); mark != "" {
			if lead != "" {
				lines = append(lines, newLine(l.number, lead))
			}
			margin, _, _ := strings.Cut(raw, l.text)
			body, closed := fenceBody(source[i+1:], mark, margin)
			if !closed {
				return lines, unclosed(l.number, "code fence", mark)
			}
			l.raw += "\n" + strings.Join(source[i+1:i+len(body)+2], "\n")
			l.text, l.fenced, l.info = strings.Join(body, "\n"), true, info
			i += len(body) + 1
		}
		lines = append(lines, l)
	}
	return lines, nil
}

func unclosed(number int, what, mark string) error {
	return fault.New("line %d: the %s is never closed", number, what).WithHint("end it with a line that holds only %s", excerpt(mark))
}

func newLine(number int, raw string) line {
	body := strings.TrimLeftFunc(raw, isBlank)
	l := line{number: number, raw: raw, indent: len(raw) - len(body), text: strings.TrimRightFunc(body, isBlank)}
	title := strings.TrimLeft(l.text, "#")
	level := len(l.text) - len(title)
	switch {
	case level > 1 || level == 1 && (title == "" || title[0] == ' ' || title[0] > unicode.MaxASCII):
		l.heading, l.text = level, strings.TrimSpace(strings.TrimRight(title, "#"))
	case strings.HasPrefix(l.text, "|"):
		l.row = true
	default:
		marks := listMark().FindStringSubmatch(l.text)
		l.text, l.listed = l.text[len(marks[0]):], marks[1] != ""
	}
	return l
}

// isBlank includes the zero-width characters that pasted text brings along.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' }

func isRule(raw string) bool {
	s := strings.TrimFunc(raw, isBlank)
	return s == "" || s == "***" || strings.Trim(s, "-=_|:> ") == ""
}

func opensFence(l line) (lead, mark, info string) {
	if l.heading > 0 || !strings.Contains(l.text, "```") && !strings.Contains(l.text, "~~~") {
		return "", "", ""
	}
	match := opening().FindStringSubmatch(l.text)
	if match == nil {
		return "", "", ""
	}
	return match[1], match[2], lower(strings.TrimSpace(match[3]))
}

// fenceBody returns the lines up to the closing mark, less the margin that
// stood before the opening one.
func fenceBody(source []string, mark, margin string) (body []string, closed bool) {
	marginBytes := " \t"
	if strings.Contains(margin, ">") {
		marginBytes += ">"
	}
	for _, raw := range source {
		raw = raw[min(len(margin), len(raw)-len(strings.TrimLeft(raw, marginBytes))):]
		if s := strings.TrimSpace(raw); strings.HasPrefix(s, mark) && strings.Trim(s, mark[:1]) == "" {
			return body, true
		}
		body = append(body, raw)
	}
	return nil, false
}

// cells returns the cells of a table row.
func cells(row string) []string {
	return split(strings.Trim(row, "|"), "|")
}

// fence wraps text in a code fence that nothing in the text can close.
func fence(info, body string) string {
	mark := strings.Repeat("`", max(3, longestBackticks(body)+1))
	return mark + info + "\n" + body + "\n" + mark
}

func longestBackticks(s string) int {
	longest := 0
	for _, run := range backtickRuns(s) {
		longest = max(longest, run.end-run.start)
	}
	return longest
}
