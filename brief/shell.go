package brief

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// programs are taken for commands without further evidence. Any other
	// program needs backticks, a flag or a path.
	programs phrases = "go|gofmt|golangci-lint|staticcheck|cargo|rustc|npm|npx|pnpm|yarn|bun|bunx|deno|node|tsc|jest|vitest|eslint|prettier|playwright|" +
		"python|python3|pytest|tox|nox|uv|uvx|poetry|pip|ruff|mypy|pyright|black|flake8|make|cmake|ctest|ninja|meson|bazel|just|gcc|g++|clang|cc|" +
		"mvn|gradle|java|javac|sbt|dotnet|swift|xcodebuild|flutter|dart|ruby|bundle|rake|rspec|rails|php|phpunit|composer|mix|zig|perl|lua|" +
		"bash|sh|zsh|shellcheck|bats|git|docker|kubectl|terraform|curl|jq|cd|test|true|false|exit|echo|printf|cat|ls|grep|rg|diff|cmp|find|sed|awk|" +
		"env|export|source|set|timeout|sleep|mkdir|rm|cp|mv|touch|chmod|wc|head|tail|farm"
	// proseWords hardly ever are a command's unquoted arguments.
	proseWords phrases = "the|an|is|are|be|should|must|shall|will|sure|that|and|or|with|without|when|under|of|to|it|any|passes|succeeds|works|fails|prints|returns|exits|manually"
	// maxScriptBytes bounds the shell parser, which recurses on nesting.
	maxScriptBytes = 64 << 10
)

var (
	assignments = lazy(`^(?:[!(]\s*)*(?:[A-Za-z_]\w*=(?:"[^"]*"|'[^']*'|\S*)\s+)*`)
	scriptPath  = lazy(`^(?:\.\.?/[\w./-]*\w|[\w./-]+\.(?:sh|bash)|(?:[\w./-]*/)?(?:bin|scripts?|\.ci)/[\w./-]*\w)$`)
	programName = lazy(`^[a-z_.][\w.+/-]*$`)
	shellSigns  = lazy(`\s--?[A-Za-z]|\s(?:&&|\|\|?|>|<)\s|\s\./`)
	quoted      = lazy(`"(?:[^"\\]|\\.)*"|'[^']*'|\s#.*`)
	blankInText = lazy(`<[\pL.…][^<>\n]*>`)
	powershell  = lazy("(?m)\\$env:|\\$LASTEXITCODE|\\b[A-Z][a-z]+-[A-Z][a-z]+|`$|[\\w.]\\\\[\\w.]")
)

// program splits a command after its first word, assignments aside.
func program(command string) (name, args string) {
	command = command[len(assignments().FindString(command)):]
	if at := strings.IndexFunc(command, isBlank); at >= 0 {
		return command[:at], command[at:]
	}
	return command, ""
}

func isKnownProgram(name string) bool {
	return name == lower(strings.Trim(name, punctuation)) && programs.has(name) || name == "[" || name == "[[" || scriptPath().MatchString(name)
}

// startsLikeCommand tells whether unmarked text begins as shell, not as prose.
func startsLikeCommand(s string) bool {
	name, args := program(strings.TrimPrefix(s, "$ "))
	if isKnownProgram(name) {
		return !proseWords.starts(strings.TrimSpace(args))
	}
	return programName().MatchString(name) && !proseWords.in(name+unquoted(args)) && !strings.Contains(args, "`") && shellSigns().MatchString(args)
}

func unquoted(command string) string { return quoted().ReplaceAllString(command, " ") }

// holdsProse tells whether words for the reader are mixed into a command.
func holdsProse(command string) bool {
	words := strings.Fields(unquoted(command))
	for i, w := range words {
		isValue := i > 0 && words[i-1][0] == '-' && (i+1 == len(words) || words[i+1][0] == '-' || looksLikePath(words[i+1]))
		if strings.ContainsAny(w, "，。；（）→") || !isValue && (hasHan(w) && !looksLikePath(w) || w[0] != '-' && proseWords.has(w)) {
			return true
		}
	}
	last := command[max(len(command)-2, 0):]
	return len(last) == 2 && last[1] == '.' && !strings.ContainsAny(last[:1], " ./")
}

// parseShell returns nil for a script that is not bash.
func parseShell(script string) *syntax.File {
	if len(script) > maxScriptBytes {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	return file
}

// codeLines are the lines of a script that are neither blank nor comments.
func codeLines(script string) []string {
	var lines []string
	for l := range strings.Lines(script) {
		if l = strings.TrimSpace(l); l != "" && l[0] != '#' {
			lines = append(lines, l)
		}
	}
	return lines
}

// holdsPlaceholder finds "<name>", which bash reads as two redirections if it
// reads it at all.
func holdsPlaceholder(script string) bool {
	if slices.ContainsFunc(codeLines(script), func(l string) bool { return unfilled.has(l) && isPlaceholder(l) }) || isPlaceholder(script) {
		return true
	}
	if !strings.Contains(script, "<") {
		return false
	}
	file := parseShell(script)
	if file == nil {
		return blankInText().MatchString(unquoted(script))
	}
	for node := range syntax.Preorder(file) {
		if r, ok := node.(*syntax.Redirect); ok && r.Op == syntax.RdrIn && strings.HasPrefix(script[min(int(r.End().Offset()), len(script)):], ">") {
			return true
		}
	}
	return false
}

// affectsLater tells whether a script moves or ends the shell that runs it.
func affectsLater(script string) bool {
	file := parseShell(script)
	if file == nil {
		return false
	}
	found := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			return false
		case *syntax.CallExpr:
			found = found || len(node.Args) > 0 && slices.Contains([]string{"cd", "pushd", "popd", "exit", "exec"}, node.Args[0].Lit())
		}
		return true
	})
	return found
}

// joinScripts makes one script in which each part starts at the project root.
func joinScripts(scripts []string) string {
	for i, script := range scripts[:len(scripts)-1] {
		switch {
		case !affectsLater(script):
		case strings.ContainsAny(script, "\n#") || script[0] == '(':
			scripts[i] = "(\n" + script + "\n)"
		default:
			scripts[i] = "(" + script + ")"
		}
	}
	return strings.Join(scripts, "\n")
}

// typedCommands picks the commands out of a terminal transcript, where each
// follows "$ " and the other lines are output.
func typedCommands(transcript string) string {
	var typed []string
	open := false
	for l := range strings.SplitSeq(transcript, "\n") {
		if command, prompted := strings.CutPrefix(strings.TrimSpace(l), "$ "); prompted {
			typed = append(typed, command)
		} else if open {
			typed = append(typed, strings.TrimPrefix(l, "> "))
		} else {
			continue
		}
		open = goesOn(l)
	}
	return strings.Join(typed, "\n")
}

// goesOn tells whether a command continues on the next line.
func goesOn(l string) bool {
	return strings.HasSuffix(l, `\`) || strings.HasSuffix(l, "&&") || strings.HasSuffix(l, "|")
}

func isLoneCd(command string) bool {
	return strings.HasPrefix(command, "cd ") && !strings.ContainsAny(command, ";&|\n")
}
