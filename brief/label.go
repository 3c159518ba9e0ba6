package brief

import (
	"strings"
	"sync"
	"unicode"
)

// kind is what a section is for.
type kind int

const (
	otherKind kind = iota
	goalKind
	contextKind
	// scopeKind is the boundary as a whole, above Allowed and Forbidden.
	scopeKind
	allowKind
	denyKind
	// unclearKind asks for something that is neither allowed nor forbidden.
	unclearKind
	gateKind
	reportKind
	stopKind
	asideKind
)

func (k kind) isBoundary() bool { return scopeKind <= k && k <= unclearKind }

// Long labels also count with more words after them.
const (
	longAllowLabels phrases = "files you may change|files you may edit|files you may modify|files you may touch|files you can change|files you can edit|" +
		"files you can modify|files to change|files to edit|files to modify|files to create|allowed files|allowed paths|allowed to change|allowed to edit|allowed to modify|" +
		"允许修改|允许改动|可以修改|可改文件|可改范围|可修改|改哪些文件|写作用域"
	longDenyLabels phrases = "forbidden|out of scope|off limits|not allowed|do not touch|do not change|do not edit|do not modify|dont touch|dont change|dont edit|dont modify|" +
		"must not change|must not touch|must not modify|never touch|files you may not|files you must not|files not to|" +
		"不可改|不可修改|禁改|勿改|不得改|不得修改|不能改|不许改|不要改|不要动|不要修改|不允许修改|禁区|禁写|禁止触碰|禁止修改|禁止改动"
	longGateLabels phrases = "acceptance command|acceptance commands|acceptance criteria|verification command|verification commands|done when|definition of done|" +
		"验收命令|验收标准|验收条件|验证命令"
	// These are also everyday words, which may lead a list item in any section.
	weakLabels phrases = "task|scope|files|test|tests|testing|checks|任务|范围|测试|验证"
)

var labels = sync.OnceValue(func() map[string]kind {
	byName := map[string]kind{}
	for k, names := range map[kind]phrases{
		goalKind:    "goal|goals|objective|what to build|what to do|task|目标|任务目标|任务",
		contextKind: "context|background|read first|relevant files|related files|references|reference|背景|背景与相关文件|相关文件|上下文|先读|必读|参考|参考文件",
		scopeKind: "boundary|boundaries|scope|ownership|file ownership|target files|files|allowed and forbidden|allowed forbidden|" +
			"边界|范围|变更范围|修改范围|改动范围|文件所有权|目标文件|可改 不可改",
		allowKind:   "allowed|allow|allowed changes|in scope|may change|may edit|you may change|you may edit|editable|writable|可改|可删|可新增|可新建|可写|允许|只改|白名单|" + longAllowLabels,
		denyKind:    "deny|denied|disallowed|prohibited|dont|do not|never|read only|readonly|不动|不改|只读|禁止|不可删|黑名单|" + longDenyLabels,
		unclearKind: "with care|change with care|慎改|谨慎修改",
		gateKind: "acceptance|accept|acceptance test|acceptance tests|verification|verify|how to verify|validation|gate|test command|test commands|test|tests|testing|checks|" +
			"验收|验收方式|验证|验证方式|测试|测试命令|完成标准|" + longGateLabels,
		reportKind: "report|reporting|report format|报告|报告格式|汇报",
		stopKind:   "stop conditions|stop condition|stop|stop when|when to stop|停止条件",
		asideKind:  "note|notes|hint|hints|tip|tips|example|examples|manual|manual checks|optional|备注|注|注意|说明|提示|示例|手动验证|人工检查|可选",
	} {
		for name := range strings.SplitSeq(string(names), "|") {
			byName[name] = k
		}
	}
	return byName
})

const maxLabelBytes = 200

var numbering = lazy(`^(\d+ )+|^[一二三四五六七八九十]+ `)

// labelName reduces a would-be label to its words, in lower case.
func labelName(s string) string {
	if len(s) > maxLabelBytes {
		return ""
	}
	s = strings.NewReplacer("'", "", "’", "").Replace(mask(s, parentheses(s)))
	name := strings.Join(strings.FieldsFunc(lower(s), isDecoration), " ")
	return name[len(numbering().FindString(name)):]
}

// label is the start of a section.
type label struct {
	kind kind
	name string
	// head is the label as written, and rest what follows it on the line.
	head, rest string
}

// findLabel reads the label that a line starts with. Its kind is otherKind if
// there is none.
func findLabel(l line) label {
	head, rest, marked := cutLabel(l)
	// Without a mark, "tests" in a list and "test" on a line are content.
	if !marked && l.heading == 0 && (l.listed || weakLabels.has(head)) {
		return label{}
	}
	outside := mask(head, parentheses(head))
	if strings.ContainsAny(outside, "`\"<") || !marked && l.heading == 0 && strings.ContainsAny(outside, "./*") {
		return label{}
	}
	name := labelName(head)
	found := label{kind: labels()[name], name: name, head: head, rest: rest}
	if found.kind == otherKind && (marked || l.heading > 0) {
		found.kind = kindWithSuffix(name, head)
	}
	return found
}

func kindWithSuffix(name, head string) kind {
	switch {
	case name == "":
		return otherKind
	case strings.Contains(head, ".") && len(pathWords(head)) > 0:
		return otherKind // "Do not edit go.mod: it is generated" is an entry
	case longDenyLabels.starts(name):
		return denyKind
	case longAllowLabels.starts(name) && !negation.in(name):
		return allowKind
	case longGateLabels.starts(name):
		return gateKind
	}
	// A label in two languages, or with a remark after a dash.
	startsInHan := strings.IndexFunc(name, isHan) == 0
	if at := strings.IndexFunc(name, func(r rune) bool { return unicode.IsLetter(r) && isHan(r) != startsInHan }); at > 0 {
		return labels()[strings.TrimSpace(name[:at])]
	}
	before, _ := cutDash(head)
	return labels()[labelName(before)]
}

var emphasized = lazy(`^(?:\*\*([^*]+)\*\*|__([^_]+)__|【([^】]+)】)\s*(?:[(（][^()（）]*[)）])?\s*[:：]?`)

// cutLabel splits a line where a label would end. marked tells that a colon,
// emphasis or a table cell sets the head apart.
func cutLabel(l line) (head, rest string, marked bool) {
	if l.row {
		row := cells(l.text)
		return row[0], strings.Join(row[1:], " — "), true
	}
	if strings.IndexAny(l.text, "*_【") == 0 {
		if match := emphasized().FindStringSubmatch(l.text); match != nil {
			head, inside, _ := cutColon(match[1] + match[2] + match[3])
			return head, strings.TrimSpace(inside + " " + strings.TrimSpace(l.text[len(match[0]):])), true
		}
	}
	head, rest, marked = cutColon(l.text)
	if strings.Count(head, "**") == 1 {
		rest = strings.TrimSpace(strings.TrimPrefix(rest, "**"))
	}
	return head, rest, marked
}

// nextLabel returns where a second label starts within a line, as in
// "可改:a;不可改:b", or -1.
func nextLabel(s string) int {
	top := maskNested(s)
	for colon, r := range top {
		if r != ':' && r != '：' {
			continue
		}
		from := max(colon-maxLabelBytes/4, 0)
		for offset, before := range top[from:colon] {
			isMark := strings.ContainsRune(";；,，。|", before) || before == ' ' && strings.HasSuffix(top[:from+offset], ".")
			if !isMark && !unicode.IsSpace(before) {
				continue
			}
			start := from + offset + len(string(before))
			if start > colon || strings.ContainsAny(top[start:colon], "./") || strings.HasPrefix(strings.TrimSpace(top[start:colon]), masked) {
				continue
			}
			name := labelName(top[start:colon])
			// After a mere space, "allowed:" may be the end of "not ever allowed:".
			if k := labels()[name]; k == denyKind || isMark && (k.isBoundary() || k == gateKind) && !weakLabels.has(name) {
				return start
			}
		}
	}
	return -1
}
