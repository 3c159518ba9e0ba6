package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"farm/internal/text"
)

// Fill replaces a placeholder in a command by a value, quoted for the place
// where it stands, so that it stays text and stays one word.
func Fill(command, placeholder, value string) (string, error) {
	if !strings.Contains(command, placeholder) || text.ShellWords(value) == value {
		return strings.ReplaceAll(command, placeholder, value), nil
	}
	script, err := Parse(command)
	if err != nil {
		return "", err
	}
	var filled strings.Builder
	for at := 0; ; at += len(placeholder) {
		next := strings.Index(command[at:], placeholder)
		if next < 0 {
			return filled.String() + command[at:], nil
		}
		filled.WriteString(command[at : at+next])
		at += next
		quote := script.quoteAt(uint(at))
		filled.WriteString(quote + text.ShellWords(value) + quote)
	}
}

// quoteAt returns the quote that is open at an offset, or "".
func (s *Script) quoteAt(offset uint) (quote string) {
	var around []string
	syntax.Walk(s.file, func(node syntax.Node) bool {
		if node == nil || offset < node.Pos().Offset() || offset >= node.End().Offset() {
			return false
		}
		switch node.(type) {
		case *syntax.SglQuoted:
			around = append(around, "'")
		case *syntax.DblQuoted:
			around = append(around, `"`)
		case *syntax.CmdSubst:
			around = append(around, "")
		}
		return true
	})
	return slices.Insert(around, 0, "")[len(around)]
}
