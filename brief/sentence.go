package brief

import "strings"

const (
	passing phrases = "passes|must pass|should pass|has to pass|succeeds|must succeed|should succeed|is green|is clean|exits 0|must exit 0|should exit 0|" +
		"全绿|通过|全部通过|必须通过|应通过|成功|退出码为 0|退出码 0"
	running phrases = "run|runs|running|execute|also run|then run|then|finally|command|commands|运行|执行|跑|再运行|再执行|然后|命令"
	// announcing leads up to what a command prints.
	announcing phrases = outputWords + "|end with|ends with|start with|starts with|show|shows|contain|contains|return|returns|say|says|report|reports|" +
		"→|=>|显示|包含|返回|打印|输出为|应为|出现"
	optional phrases = "optional|optionally|may fail|can fail|allowed to fail|known to fail|do not run|don't run|never run|no need|not required|manual|manually|by hand|" +
		"for reference|if you want|if needed|if it fails|if available|if you have|可选|允许失败|可以失败|可失败|可能失败|不要运行|不要执行|不要跑|无需|不必|手动|人工|仅供参考|如需|如果"
	failing phrases = "should fail|must fail|expected to fail|fails with|non-zero|nonzero|exits 1|exits 2|exit 1|exit 2|exit code 1|exit code 2|exits with 1|" +
		"应失败|应该失败|必须失败|预期失败|应报错|非零|退出码为 1|退出码为 2|退出码 1"
	silent      phrases = "nothing|no output|no match|no matches|no results|empty|无输出|没有输出|无匹配|无结果|为空"
	searches    phrases = "grep|rg|git grep"
	alternative phrases = "or|或|或者"
)

// isCommandCode tells whether a code span is a command. Where one is expected,
// a name that could be a program's is enough.
func isCommandCode(code string, expected bool) bool {
	name, args := program(strings.TrimPrefix(code, "$ "))
	switch {
	case isKnownProgram(name):
		return expected || args != "" || strings.Contains(name, "/")
	case args == "":
		return expected && programName().MatchString(name) && !looksLikePath(name)
	}
	isName := programName().MatchString(name) || strings.HasPrefix(name, "$")
	return isName && !strings.HasPrefix(args, " =") && (expected && parseShell(code) != nil || shellSigns().MatchString(args))
}

// readSentence reads a line of prose, with commands in backticks.
func (c *commandList) readSentence(l line) {
	if command := commandAfterLead(l.text); command != "" {
		c.readBare(command)
		return
	}
	clauses := split(l.text, ";；")
	last := clauses[len(clauses)-1]
	excused := !strings.Contains(last, "`") && optional.in(last)
	used := false
	for _, clause := range clauses {
		if !excused && c.readClause(clause, l.listed) {
			used = true
		} else if strings.Contains(clause, "`") {
			c.name(clause)
			used = true
		}
	}
	// A lower-case line may be a command that farm does not know.
	name, _ := program(l.text)
	if !used && !introduces(l.text) && (l.listed || programName().MatchString(name)) {
		c.name(l.text)
	}
}

// commandAfterLead reads "Lint: make lint" and "Run make lint".
func commandAfterLead(s string) string {
	if strings.Contains(s, "`") || optional.in(s) {
		return ""
	}
	if head, rest, found := cutColon(s); found && !outputWords.in(head) && startsLikeCommand(rest) {
		return rest
	}
	if rest, found := running.cutPrefix(s); found && startsLikeCommand(strings.TrimSpace(rest)) {
		return strings.TrimSpace(rest)
	}
	return ""
}

// readClause tells whether it took a command from the clause.
func (c *commandList) readClause(clause string, listed bool) bool {
	spans := codeSpans(clause)
	prose := mask(clause, spans)
	if len(spans) == 0 || optional.in(prose) {
		return false
	}
	lead := strings.TrimLeftFunc(prose[:spans[0].start], isDecoration)
	ordered := running.starts(lead) || running.ends(lead)
	terse := (passing + "|" + running + "|and|both|all|和|与|及|均|都").cover(prose)
	var commands []string
	start := 0
	for i, s := range spans {
		code, gap := strings.TrimPrefix(s.code(clause), "$ "), clause[start:s.start]
		leads := i == 0 && (lead == "" || strings.ContainsAny(lead, ":："))
		switch {
		case announcing.ends(gap) || strings.HasSuffix(gap, "-> "):
			if len(commands) > 0 {
				c.name(gap + s.of(clause))
			}
		case isPlaceholder(code) && terse,
			isCommandCode(code, terse || running.ends(gap) || leads && (strings.Contains(code, " ") || isKnownProgram(code))):
			if len(commands) > 0 && alternative.has(gap) {
				c.refuse("the acceptance section offers a choice of commands", scriptExample(excerpt(commands[0])))
			}
			commands = append(commands, code)
		case terse || strings.Contains(code, " "):
			c.name(code)
		}
		start = s.end
	}
	fails, printsNothing := failing.in(prose), silent.in(prose)
	for _, command := range commands {
		if !strings.HasPrefix(command, "!") && (fails || printsNothing && searches.starts(command)) {
			c.refuse("the command is expected to fail, and farm takes only exit 0 for a pass", scriptExample("! "+excerpt(command)))
		}
		if listed || ordered || terse {
			c.add(command)
		} else if c.isRunnable(command) {
			c.mentions = append(c.mentions, command)
		}
	}
	if len(commands) > 0 && printsNothing {
		c.name(clause)
	}
	return len(commands) > 0
}
