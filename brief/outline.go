package brief

import (
	"slices"
	"strings"
)

// document is a brief, grouped into sections.
type document struct {
	title    string
	lang     string
	sections []*section
}

type section struct {
	label
	number int
	// stray marks a label that stands under the heading of something else,
	// such as "Allowed:" under Context. It counts only if no other does.
	stray bool
	lines []line
}

// content is the section's text as written. A lone fence stands for its body.
func (s *section) content() string {
	if len(s.lines) == 1 && s.lines[0].fenced {
		return s.lines[0].text
	}
	var raw []string
	for _, l := range s.lines {
		raw = append(raw, l.raw)
	}
	return strings.TrimSpace(strings.Join(raw, "\n"))
}

func (d document) find(k kind) []*section {
	return slices.DeleteFunc(slices.Clone(d.sections), func(s *section) bool { return s.kind != k })
}

// preferred sets stray sections aside, unless there are no others.
func preferred(sections []*section) (used, unused []*section) {
	for _, s := range sections {
		if s.stray {
			unused = append(unused, s)
		} else {
			used = append(used, s)
		}
	}
	if len(used) == 0 {
		return unused, nil
	}
	return used, unused
}

// outliner groups lines into sections.
type outliner struct {
	document
	// headings are those that are open, outermost first.
	headings []heading
}

type heading struct {
	level int
	kind  kind
}

func outline(content string) (document, error) {
	lines, err := scan(content)
	if err != nil {
		return document{}, err
	}
	o := outliner{document: document{lang: "en", sections: []*section{{}}}}
	title := titleIndex(lines)
	for i, l := range lines {
		switch {
		case i == title:
			o.title = l.text
			o.sections = append(o.sections, &section{})
		case l.fenced:
			o.keep(l)
		case l.heading == 1 && o.current().kind == gateKind && i+1 < len(lines) && isCommentOf(lines[i+1]):
			continue
		case l.heading > 0:
			o.addHeading(l)
		default:
			o.addText(l)
		}
	}
	labelled := append(o.find(goalKind), o.find(gateKind)...)
	if used, _ := preferred(labelled); len(used) > 0 && hasHan(used[0].name) {
		o.lang = "zh"
	}
	return o.document, nil
}

// isCommentOf tells whether a "# ..." line right above next is a shell comment.
func isCommentOf(next line) bool {
	return !next.spaced && !next.fenced && !next.listed && next.heading == 0 && startsLikeCommand(next.text)
}

// titleIndex finds the first heading, unless that is a label. The only level-1
// heading is a title whatever it says, since a task may be named "tests".
func titleIndex(lines []line) int {
	first := slices.IndexFunc(lines, func(l line) bool { return l.heading > 0 })
	if first < 0 {
		return -1
	}
	rest := lines[first+1:]
	alone := lines[first].heading == 1 && len(rest) > 0 && rest[0].heading > 1 &&
		!slices.ContainsFunc(rest, func(l line) bool { return l.heading == 1 })
	found := findLabel(lines[first])
	if alone || found.kind == otherKind || found.rest != "" && weakLabels.has(found.name) {
		return first
	}
	return -1
}

func (o *outliner) current() *section { return o.sections[len(o.sections)-1] }

func (o *outliner) keep(l line) { o.current().lines = append(o.current().lines, l) }

// enclosing is the innermost open heading. Its level is 0 if there is none.
func (o *outliner) enclosing() heading {
	if len(o.headings) == 0 {
		return heading{}
	}
	return o.headings[len(o.headings)-1]
}

func (o *outliner) addHeading(l line) {
	for o.enclosing().level >= l.heading {
		o.headings = o.headings[:len(o.headings)-1]
	}
	parent := o.enclosing().kind
	found := findLabel(l)
	switch {
	case found.kind == otherKind && parent != otherKind:
		// An unknown subheading divides its section and does not end it.
		if found.kind = parent; o.current().kind != parent {
			o.open(label{kind: parent}, l, false)
		}
		o.keep(l)
	case found.kind == asideKind:
		found.kind = asideIn(parent)
		o.open(found, l, false)
	default:
		o.open(found, l, found.kind == goalKind && weakLabels.has(found.name))
	}
	o.headings = append(o.headings, heading{l.heading, found.kind})
}

// asideIn is the kind of a block of remarks. Within the boundary or the gate
// they may ask for something, so the user hears of them.
func asideIn(parent kind) kind {
	if parent.isBoundary() || parent == gateKind {
		return unclearKind
	}
	return otherKind
}

func (o *outliner) addText(l line) {
	found := findLabel(l)
	here, under := o.current().kind, o.enclosing()
	weak := weakLabels.has(found.name)
	switch {
	case found.kind == otherKind,
		weak && (l.listed || under.level > 0),
		l.listed && found.kind != denyKind && (under.kind == contextKind || under.kind == reportKind || under.kind == stopKind):
		o.addEntry(l)
	case found.kind == asideKind && found.rest == "":
		o.open(label{kind: asideIn(here)}, l, false)
	case found.kind == asideKind,
		// One remark in a list must not cut off the entries after it.
		l.listed && found.rest != "" && under.kind == here && asideIn(here) == unclearKind && asideIn(found.kind) == otherKind:
		l.aside = true
		o.keep(l)
	default:
		belongs := under.level == 0 || under.kind == found.kind || under.kind.isBoundary() && found.kind.isBoundary()
		o.open(found, l, !belongs || weak && found.kind == goalKind)
	}
}

func (o *outliner) open(found label, l line, stray bool) {
	o.sections = append(o.sections, &section{label: found, number: l.number, stray: stray})
	if found.rest != "" {
		o.addEntry(line{number: l.number, raw: found.rest, text: found.rest, indent: l.indent, listed: l.listed})
	}
}

// maxSectionsPerLine keeps a line made of labels from being searched again
// for each of them.
const maxSectionsPerLine = 8

// addEntry keeps a line, up to a further label on it. Only boundary lines and
// lines that began with a label can have one, and a command never does.
func (o *outliner) addEntry(l line) {
	here := o.current()
	crowded := len(o.sections) > maxSectionsPerLine && o.sections[len(o.sections)-maxSectionsPerLine].number == l.number
	if !crowded && !l.row && (here.kind.isBoundary() || here.kind == goalKind && here.number == l.number) {
		if at := nextLabel(l.text); at > 0 && quotedPaths(l.text) == nil {
			next := line{number: l.number, raw: l.text[at:], text: strings.TrimSpace(l.text[at:])}
			l.text = strings.TrimRight(l.text[:at], " |;；,，")
			l.raw = l.text
			o.keep(l)
			o.open(findLabel(next), next, here.stray)
			return
		}
	}
	o.keep(l)
}
