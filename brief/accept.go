package brief

import (
	"slices"
	"strings"
)

// commandList collects what the acceptance sections say.
type commandList struct {
	doc      document
	commands []string
	// mentions are commands that a sentence speaks of. They are the gate only
	// if nothing else is.
	mentions   []string
	unenforced []string
	// err is the first refusal.
	err error
	// number is the line being read.
	number int
	// changesFolder tells that the section being read has a cd of its own.
	changesFolder bool
}

func (d document) acceptance() (script string, unenforced []string, err error) {
	sections, unused := preferred(d.find(gateKind))
	if len(sections) == 0 {
		return "", nil, d.refuse(0, "the brief has no acceptance command", acceptExample())
	}
	list := d.readCommands(sections)
	if list.err != nil {
		return "", nil, list.err
	}
	if len(list.commands) == 0 {
		list.commands, list.mentions = list.mentions, nil
	}
	if len(list.commands) == 0 {
		return "", nil, d.refuse(sections[0].number, "the acceptance section holds no command", acceptExample())
	}
	script = joinScripts(unique(list.commands))
	others := d.readCommands(unused)
	run := map[string]bool{}
	for _, l := range slices.Concat(list.commands, codeLines(script)) {
		run[l] = true
	}
	notRun := slices.DeleteFunc(slices.Concat(list.mentions, others.commands, others.mentions), func(command string) bool { return run[command] })
	return script, append(list.unenforced, notRun...), nil
}

func (d document) readCommands(sections []*section) *commandList {
	list := &commandList{doc: d}
	for _, s := range sections {
		list.number = s.number
		list.changesFolder = slices.ContainsFunc(s.lines, func(l line) bool { return indexWord(l.text, "cd") >= 0 })
		list.checkFolder(s.head)
		list.read(s)
	}
	return list
}

func (c *commandList) name(entry string) { c.unenforced = append(c.unenforced, entry) }

func (c *commandList) refuse(cause string, fix example) {
	if c.err == nil {
		c.err = c.doc.refuse(c.number, cause, fix)
	}
}

func (c *commandList) read(s *section) {
	lines := joinWrapped(s.lines, " ")
	lead := ""
	for i := 0; i < len(lines) && c.err == nil; i++ {
		l := lines[i]
		c.number = l.number
		switch {
		case l.fenced:
			c.readFence(l, lead)
		case l.aside || l.row || isExcused(lead) && l.listed:
			c.name(l.text)
		case isPlaceholder(l.text):
			c.refuse("the acceptance command is still a placeholder", acceptExample())
		case l.heading == 0 && isBareCommand(l.text):
			parts := []string{l.text}
			for ; i+1 < len(lines) && sameScript(parts, lines[i+1]); i++ {
				parts = append(parts, lines[i+1].raw)
			}
			c.readBare(strings.Join(parts, "\n"))
		default:
			c.checkFolder(l.text)
			c.readSentence(l)
		}
		if l.fenced {
			lead = ""
		} else if !l.listed || i+1 < len(lines) && lines[i+1].fenced {
			lead = excerpt(l.text)
		}
	}
}

// sameScript tells whether an unfenced line belongs to the lines above it.
func sameScript(above []string, next line) bool {
	if next.fenced || next.spaced || next.heading > 0 {
		return false
	}
	return goesOn(above[len(above)-1]) || isLoneCd(above[0]) && !next.listed && startsLikeCommand(next.text)
}

// isExcused tells whether a line introduces commands that need not pass.
func isExcused(lead string) bool {
	return introduces(lead) && optional.in(maskCode(lead))
}

func introduces(s string) bool { return strings.HasSuffix(s, ":") || strings.HasSuffix(s, "：") }

const (
	shellTags      phrases = "bash|sh|shell|zsh|console|terminal|shell-session|shellscript"
	plainTags      phrases = "|text|txt|plain|plaintext"
	powershellTags phrases = "powershell|pwsh|ps1|cmd|bat"
	outputWords    phrases = "output|outputs|prints|print|expect|expected|result|results|should see|输出|预期|期望|结果"
	// verbatim, in a fence's info string, turns every interpretation off.
	verbatim = "verbatim"
)

func (c *commandList) readFence(l line, lead string) {
	tag, _, _ := strings.Cut(l.info, " ")
	script, code := l.text, codeLines(l.text)
	prompted := len(code) > 0 && strings.HasPrefix(code[0], "$ ")
	switch {
	case len(code) == 0:
		c.name(script)
	case strings.Contains(l.info, verbatim):
		c.commands = append(c.commands, script)
	case isExcused(lead):
		c.name(script)
	case prompted:
		c.add(typedCommands(script))
	case shellTags.has(tag):
		c.add(script)
	case powershellTags.has(tag) && (powershell().MatchString(script) || parseShell(script) == nil):
		c.refuse("the acceptance command is "+tag+", and farm runs bash", acceptExample())
	case !plainTags.has(tag) && !powershellTags.has(tag):
		c.name(script)
	case len(c.commands)+len(c.mentions) > 0 && outputWords.in(lead):
		c.name(lead + " " + script)
	case startsLikeCommand(code[0]) || holdsPlaceholder(script) || len(c.commands) == 0 && isCommandCode(code[0], true):
		c.add(script)
	default:
		c.refuse("the code block may be a command or its output; tag it bash if it is to run", acceptExample())
	}
}

func (c *commandList) add(script string) {
	if c.isRunnable(script) {
		c.commands = append(c.commands, script)
	}
}

func (c *commandList) isRunnable(script string) bool {
	switch {
	case holdsPlaceholder(script):
		c.refuse("the acceptance command is still a placeholder", acceptExample())
	case isLoneCd(script):
		c.refuse("a cd on its own does nothing, as each command starts at the project root", scriptExample(excerpt(script)+" && npm test"))
	}
	return c.err == nil
}

// isBareCommand tells a command without backticks from a sentence.
func isBareCommand(s string) bool {
	name, _ := program(s)
	return startsLikeCommand(s) && (!strings.Contains(s, "`") || !holdsProse(s) && !strings.Contains(s, "`"+name))
}

// readBare reads a command without backticks, where nothing marks its end.
func (c *commandList) readBare(written string) {
	command := strings.TrimPrefix(written, "$ ")
	if rest, found := passing.cutSuffix(strings.TrimRight(command, ".。")); found && (strings.HasSuffix(rest, " ") || strings.HasSuffix(rest, "，")) {
		command = strings.TrimRight(rest, " ，,")
	}
	if !holdsPlaceholder(command) && (holdsProse(command) || parseShell(command) == nil) {
		c.refuse("cannot tell where the command ends in "+excerpt(written), acceptExample())
	}
	c.add(command)
}

var workingFolder = lazy("(?i)(?:^|[(（]|\\brun\\w* (?:\\w+ )?)(?:in|from|inside) (?:the )?(?:`([\\w./-]+)`|([\\w./-]+/))|在 ?`?([\\w./-]+)`? ?(?:目录)?[下中里]?(?:执行|运行)")

// checkFolder refuses "run this in web/", which farm would run at the root.
func (c *commandList) checkFolder(sentence string) {
	if !strings.ContainsAny(sentence, "`/在") {
		return
	}
	match := workingFolder().FindStringSubmatch(sentence)
	if match == nil {
		return
	}
	folder := strings.TrimSuffix(match[1]+match[2]+match[3], "/")
	if folder == "." || strings.HasPrefix(folder, "/") || extension().MatchString(folder) || c.changesFolder {
		return
	}
	c.refuse("the command is meant for "+excerpt(folder)+", and farm runs it at the project root", scriptExample("cd "+excerpt(folder)+" && npm test"))
}
