package brief

import "strings"

const (
	forbidding phrases = longDenyLabels + "|do not|don't|don’t|never|must not|you must not|you may not|no changes to|not|read-only|read only|" +
		"不要|不得|不可|不能|不许|不动|不改|禁止|勿|别动|别改|只读"
	// untouchable, said of a path, forbids it.
	untouchable phrases = forbidding + "|readonly|off-limits|unchanged|untouched|must stay|must remain|touch|change|edit|modify|be changed|be modified|be edited|is|are|it|this|" +
		"修改|改动|改|动|保持不变|不变"
	negation  phrases = "not|no|never|don't|don’t|dont|cannot|avoid|unchanged|untouched|alone|as is|off-limits|frozen|protected|read-only|read only|readonly|不|勿|禁|别动|别改|只读"
	exception phrases = "except|excluding|but not|other than|apart from|outside|besides|除了|除|不含|不包括|排除"
	// exceptionAfter follows the paths that it excepts.
	exceptionAfter phrases = "以外|之外|除外"
	elsewhere      phrases = "else|other|others|outside|其他|其它|其余|别的|以外|之外"
	reading        phrases = "read|see|reference|references|context|example|examples|参考|参见|阅读"
	limiting       phrases = negation + "|only|keep|if|unless|line|lines|只|仅|如果|若|保持|行"
	// filler may stand around a path and adds no condition to it.
	filler phrases = "a|an|the|any|all|every|everything|anything|only|just|and|or|plus|also|but|new|existing|file|files|folder|folders|directory|dir|package|code|test|tests|" +
		"in|under|inside|within|below|of|to|for|you|may|can|please|change|edit|modify|touch|create|add|update|delete|remove|" +
		"和|与|及|以及|或|等|仅|只|限于|在|可以|可|允许|修改|改动|改|动|新增|新建|删除|目录|文件夹|文件|内容|下|内|中|里|的|所有|全部|任何|整个"
)

var (
	sentenceEnd = lazy(`[;；。]|[^.\s,]\.\s`)
	dash        = lazy(`\s(-|--|–|#|//|->|→)\s|—|<!--`)
	link        = lazy(`\[([^\[\]]+)\]\([^()\s]*\)([^/]|$)`)
)

// readEntry reads one item or line of a boundary list.
func (p *pathList) readEntry(entry string, mode kind) {
	if paths := quotedPaths(entry); paths != nil && mode != unclearKind {
		for _, exact := range paths {
			p.add(exact, mode, false)
		}
		return
	}
	if strings.Contains(maskCode(entry), "](") {
		entry = link().ReplaceAllString(entry, "$1$2")
	}
	start := 0
	for _, end := range sentenceEnd().FindAllStringIndex(maskNested(entry), -1) {
		p.readClause(strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(entry[start:end[1]]), "."), ";；。"), mode)
		start = end[1]
	}
	p.readClause(strings.TrimSpace(entry[start:]), mode)
}

// readClause reads paths that share one verdict, with their notes.
func (p *pathList) readClause(clause string, mode kind) {
	clause, mode = p.cutLead(clause, mode)
	list, notes := cutNotes(clause)
	switch {
	case isEmptyEntry(list):
		if note := strings.Join(notes, " "); isPlaceholder(note) {
			p.refuse("the boundary is still a placeholder")
		} else if list == "" && !nothing.has(note) {
			p.name(note)
		}
		return
	case mode == unclearKind || exceptionAfter.in(maskCode(list)) && !exception.in(maskCode(list)):
		p.name(clause)
		return
	}
	if start := exception.index(maskCode(list)); start >= 0 {
		if !p.mentionsPath(list[:start]) {
			p.readException(clause, list[start:], mode)
			return
		}
		list, notes = list[:start], append(notes, list[start:])
	}
	// A note that forbids its path cannot be pinned to one path of several.
	for _, note := range notes {
		if mode == allowKind && negation.in(note) && untouchable.cover(note) {
			if len(split(list, separators)) > 1 {
				p.refuse("an Allowed line also forbids a path: " + excerpt(clause))
			}
			mode, notes = denyKind, nil
		}
	}
	p.readPieces(list, mode, p.readNotes(notes, mode))
}

// cutLead removes "Tests:" or "Do not touch" from before a list of paths, and
// returns how to read them.
func (p *pathList) cutLead(clause string, mode kind) (string, kind) {
	head, rest, found := cutColon(clause)
	if found && rest != "" && len(head) > 1 && !strings.Contains(head, "`") && len(pathWords(head)) == 0 {
		switch under := modeUnder(head, mode); {
		case under != unclearKind && p.mentionsPath(rest):
			return rest, under
		case !isPlainName(head) && !p.exists(head):
			return clause, unclearKind
		}
	}
	return p.cutForbidding(clause, mode)
}

func (p *pathList) cutForbidding(s string, mode kind) (string, kind) {
	if rest, found := forbidding.cutPrefix(withoutBut(s)); found && p.mentionsPath(rest) {
		return strings.TrimSpace(rest), denyKind
	}
	return s, mode
}

func withoutBut(s string) string {
	rest, _ := phrases("but|但|但是").cutPrefix(s)
	return strings.TrimSpace(rest)
}

// readException reads "everything except x", which gives Allow nothing.
func (p *pathList) readException(clause, excepted string, mode kind) {
	if rest, _ := exception.cutPrefix(excepted); mode == allowKind && clause == excepted && !exceptionAfter.in(rest) {
		p.readPieces(rest, denyKind, false)
		return
	}
	p.name(clause)
}

// readNotes tells whether a note limits its paths.
func (p *pathList) readNotes(notes []string, mode kind) (limited bool) {
	for _, note := range notes {
		excepted, found := exception.cutPrefix(note)
		if !found {
			excepted, found = forbidding.cutPrefix(withoutBut(note))
		}
		if !found {
			excepted, found = exceptionAfter.cutSuffix(note)
		}
		switch {
		case found && mode == allowKind && len(pathWords(excepted)) > 0:
			excepted, _ = cutNotes(excepted)
			p.readPieces(excepted, denyKind, false)
		case found || limiting.in(note):
			p.name(note)
			limited = true
		}
	}
	return limited
}

func isEmptyEntry(list string) bool {
	return nothing.has(list) && !isEverything(list) && !isPlaceholder(list)
}

// cutNotes parts a list of paths from the remarks in parentheses, after a dash
// or after a colon.
func cutNotes(clause string) (list string, notes []string) {
	list, note := cutDash(clause)
	if head, rest, found := cutColon(list); found && !strings.HasPrefix(rest, `\`) && !strings.HasPrefix(rest, "//") && !lineNumbers().MatchString(list[len(head):]) {
		list, note = head, strings.TrimSpace(rest+" "+note)
	}
	var kept strings.Builder
	start := 0
	for _, group := range parentheses(maskCode(list)) {
		// Parentheses next to a slash are a name, as in app/(shop)/page.tsx.
		endsPath := strings.HasSuffix(list[:group.start], "/") && isPlainName(strings.Trim(group.of(list), "()"))
		if list[group.start] == '(' && (endsPath || strings.HasPrefix(list[group.end:], "/")) {
			continue
		}
		kept.WriteString(list[start:group.start] + " ")
		notes = append(notes, strings.Trim(group.of(list), "()（） "))
		start = group.end
	}
	if note != "" {
		notes = append(notes, note)
	}
	return strings.TrimSpace(kept.String() + list[start:]), notes
}

func cutDash(s string) (before, after string) {
	at := dash().FindStringIndex(maskNested(s))
	if at == nil {
		return s, ""
	}
	return s[:at[0]], strings.Trim(s[at[1]:], "— ")
}

const separators = ",，、;；／·|\n"

// readPieces reads a list that is free of notes.
func (p *pathList) readPieces(list string, mode kind, limited bool) {
	pieces := split(list, separators)
	// "src" is a path in "src, lib", and a word in "be careful, please".
	terse := !strings.ContainsAny(maskCode(strings.Join(pieces, "")), " \t")
	for _, piece := range pieces {
		switch {
		case isEmptyEntry(piece):
		case isPlaceholder(piece):
			p.refuse("the boundary is still a placeholder")
		case mode == unclearKind:
			p.name(piece)
		default:
			mode = p.readPiece(piece, mode, limited, terse)
		}
	}
}

// readPiece reads the text between two separators, and returns how to read on.
func (p *pathList) readPiece(piece string, mode kind, limited, terse bool) kind {
	piece, mode = p.cutForbidding(piece, mode)
	paths, gaps := p.findPaths(piece, terse)
	if len(paths) == 0 {
		p.name(piece)
		if mode == allowKind && reading.in(piece) {
			return unclearKind
		}
		return mode
	}
	words := strings.Join(gaps, " ")
	plain := filler.cover(words)
	if mode == allowKind && negation.in(words) && (untouchable + "|" + filler).cover(words) {
		mode, plain = denyKind, true
	}
	if !plain {
		p.name(piece)
	}
	negated := negation.in(words) && !elsewhere.in(words)
	for i, written := range paths {
		// Allow takes no path from a sentence that it does not understand.
		if mode == allowKind && (!filler.cover(gaps[i]) || negated) {
			return unclearKind
		}
		p.addWritten(written, mode, limited || !plain)
	}
	return mode
}
