package brief

import (
	"path"
	"strconv"
	"strings"
)

// pathList collects what the sections of a boundary say.
type pathList struct {
	doc        document
	root       string
	allow      []string
	deny       []denial
	unenforced []string
	// err is the first refusal.
	err error
	// number is the line being read.
	number int
	// previous is the last path with a folder in it, for short names after it.
	previous string
}

type denial struct {
	path string
	// qualified tells that words go with the path, as in "the API of lex/scan.go".
	qualified bool
}

func (d document) boundary(opts Options) (Boundary, []string, error) {
	allowed, unused := preferred(d.find(allowKind))
	if scopes := d.find(scopeKind); len(allowed) == 0 {
		allowed, unused = preferred(scopes)
	} else {
		unused = append(unused, scopes...)
	}
	list := pathList{doc: d, root: opts.Root}
	for _, s := range allowed {
		list.read(s, allowKind)
	}
	for _, s := range d.find(denyKind) {
		list.read(s, denyKind)
	}
	for _, s := range append(unused, d.find(unclearKind)...) {
		list.read(s, unclearKind)
	}
	switch {
	case list.err != nil:
		return Boundary{}, nil, list.err
	case len(list.allow) > 0 || opts.ReadOnly:
		boundary := list.resolve()
		return boundary, list.unenforced, nil
	case len(allowed) == 0:
		return Boundary{}, nil, d.refuse(0, "the brief has no Allowed list", boundaryExample)
	default:
		return Boundary{}, nil, d.refuse(allowed[len(allowed)-1].number, "the Allowed list holds no path", boundaryExample)
	}
}

// resolve drops a qualified denial of an allowed entry: it limits what may
// change within that entry, and was named when it was read.
func (p *pathList) resolve() Boundary {
	allowed := map[string]bool{}
	for _, entry := range p.allow {
		allowed[entry] = true
	}
	boundary := Boundary{Allow: append([]string{}, p.allow...), Deny: []string{}}
	for _, d := range p.deny {
		if !d.qualified || !allowed[d.path] {
			boundary.Deny = append(boundary.Deny, d.path)
		}
	}
	return boundary
}

func (p *pathList) name(entry string) {
	p.unenforced = append(p.unenforced, strings.TrimRight(strings.TrimSpace(entry), ".。;；"))
}

func (p *pathList) refuse(cause string) {
	if p.err == nil {
		p.err = p.doc.refuse(p.number, cause, boundaryExample)
	}
}

func (p *pathList) read(s *section, mode kind) {
	p.previous = ""
	entries := listEntries(s.lines)
	current := mode
	for i := 0; i < len(entries) && p.err == nil; i++ {
		l := entries[i]
		p.number = l.number
		folder, isFolder := folderHeading(l.text)
		switch {
		case l.aside:
			p.readEntry(l.text, unclearKind)
		case isFolder && i+1 < len(entries) && entries[i+1].indent > l.indent:
			for ; i+1 < len(entries) && entries[i+1].indent > l.indent; i++ {
				p.number = entries[i+1].number
				p.readEntry(prefixed(folder, entries[i+1].text), current)
			}
		case isSubheading(l):
			if current = modeUnder(l.text, mode); current == unclearKind {
				p.name(l.text)
			}
		default:
			p.readEntry(l.text, current)
		}
	}
}

// listEntries gives one line for each entry: wrapped items are joined, fences
// are opened, and a table row becomes a path with a note.
func listEntries(lines []line) []line {
	var entries []line
	for _, l := range joinWrapped(lines, "\n") {
		switch {
		case l.fenced:
			for i, raw := range strings.Split(l.text, "\n") {
				raw, _, _ = strings.Cut(" "+raw, " #")
				entries = append(entries, newLine(l.number+1+i, raw))
			}
		case l.row:
			l.text = strings.Join(cells(l.text), " — ")
			entries = append(entries, l)
		default:
			entries = append(entries, l)
		}
	}
	return entries
}

// joinWrapped appends to each list item the indented lines that continue it.
func joinWrapped(lines []line, glue string) []line {
	var joined []line
	for i := 0; i < len(lines); i++ {
		item := lines[i]
		parts := []string{item.text}
		for item.listed && !item.fenced && i+1 < len(lines) && continues(item, lines[i+1]) {
			i++
			parts = append(parts, lines[i].text)
		}
		item.text = strings.Join(parts, glue)
		joined = append(joined, item)
	}
	return joined
}

func continues(item, next line) bool {
	return next.indent > item.indent && !next.listed && !next.spaced && !next.fenced && !next.row && next.heading == 0 &&
		!startsLikeCommand(next.text)
}

// folderHeading reads "`lex/`:", which heads a list of names in that folder.
func folderHeading(entry string) (folder string, ok bool) {
	head, rest, found := cutColon(entry)
	folder = strings.Trim(head, "` ")
	return folder, found && rest == "" && len(folder) < maxLabelBytes && strings.HasSuffix(folder, "/") && !strings.ContainsAny(folder, " `")
}

// prefixed puts folder before the file name that an entry starts with.
func prefixed(folder, entry string) string {
	name := strings.TrimLeft(entry, "`")
	words := pathWords(name)
	if len(words) == 0 || words[0].start > 0 || strings.HasPrefix(name, folder) {
		return entry
	}
	return entry[:len(entry)-len(name)] + folder + name
}

func isSubheading(l line) bool {
	_, rest, marked := cutLabel(l)
	return (l.heading > 0 || marked && rest == "") && !strings.Contains(l.text, "`") && len(pathWords(l.text)) == 0
}

// modeUnder says how to read the entries below a subheading of a list. One
// that hints at a restriction must not add to Allow.
func modeUnder(subheading string, mode kind) kind {
	switch {
	case forbidding.starts(strings.TrimLeftFunc(subheading, isDecoration)) && !elsewhere.in(subheading):
		return denyKind
	case mode == allowKind && exception.in(subheading) && !elsewhere.in(subheading):
		return denyKind
	case mode == denyKind && exception.in(subheading),
		mode == allowKind && (negation.in(subheading) || reading.in(subheading)) && !elsewhere.in(subheading):
		return unclearKind
	}
	return mode
}

// add records one path, as it was meant.
func (p *pathList) add(entry string, mode kind, qualified bool) {
	if mode == denyKind && isWellFormed(entry) && isOutside(entry, p.root) {
		p.name(entry)
		return
	}
	clean, err := CleanPath(entry, p.root)
	switch {
	case err != nil:
		p.refuse(err.Error())
	case mode == allowKind:
		p.allow = append(p.allow, clean)
	default:
		p.deny = append(p.deny, denial{clean, qualified})
	}
}

// addWritten records a path that a person wrote, which may be a short name
// for a file next to the one before it.
func (p *pathList) addWritten(written string, mode kind, qualified bool) {
	if blankInPath().MatchString(written) {
		p.refuse("the boundary is still a placeholder")
		return
	}
	entry := tidyPath(written)
	if isShortName(entry) && p.previous != "" && !p.exists(entry) {
		sibling := path.Join(path.Dir(p.previous), entry)
		if p.exists(sibling) {
			entry = sibling
		} else if path.Ext(entry) == path.Ext(p.previous) {
			p.name(entry + " is read from the project root, not as " + sibling)
		}
	}
	if strings.Contains(entry, "/") && len(entry) <= maxPathBytes {
		p.previous = entry
	}
	p.add(entry, mode, qualified)
}

func isShortName(entry string) bool {
	return !strings.ContainsAny(entry, "/*?{") && path.Ext(entry) != "" && entry != "."
}

// quotedPaths reads an entry made only of double-quoted strings, or an array
// of them. These are taken exactly, whatever they hold.
func quotedPaths(entry string) []string {
	if strings.HasPrefix(entry, "[") {
		entry = strings.TrimSpace(strings.TrimSuffix(entry[1:], "]"))
	}
	var paths []string
	for entry != "" {
		quoted, err := strconv.QuotedPrefix(entry)
		if err != nil || entry[0] != '"' {
			return nil
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		paths = append(paths, strings.ToValidUTF8(value, "\uFFFD"))
		entry = strings.TrimLeft(entry[len(quoted):], ", ")
	}
	return paths
}
