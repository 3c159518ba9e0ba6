package brief

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// span is a range of bytes in a line.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// code is the content of a code span.
func (s span) code(text string) string {
	return strings.TrimSpace(strings.Trim(s.of(text), "`"))
}

func backtickRuns(s string) []span {
	var runs []span
	for i := range len(s) {
		switch {
		case s[i] != '`':
		case i > 0 && s[i-1] == '`':
			runs[len(runs)-1].end++
		default:
			runs = append(runs, span{i, i + 1})
		}
	}
	return runs
}

// codeSpans pairs each run of backticks with the next run of the same length.
func codeSpans(s string) []span {
	runs := backtickRuns(s)
	closer := make([]int, len(runs))
	nextOfLength := map[int]int{}
	for i, run := range slices.Backward(runs) {
		length := run.end - run.start
		closer[i], nextOfLength[length] = nextOfLength[length], i
	}
	var spans []span
	for i := 0; i < len(runs); i++ {
		if closer[i] > 0 {
			spans = append(spans, span{runs[i].start, runs[closer[i]].end})
			i = closer[i]
		}
	}
	return spans
}

const masked = "\x00"

// mask blanks out ranges of s and keeps its length, so that an offset found in
// the mask also holds in s.
func mask(s string, ranges []span) string {
	bytes := []byte(s)
	for _, r := range ranges {
		clear(bytes[r.start:r.end])
	}
	return string(bytes)
}

func maskCode(s string) string { return mask(s, codeSpans(s)) }

// groups finds the outermost bracketed ranges.
func groups(s, openers, closers string) []span {
	var found []span
	depth, start := 0, 0
	for i, r := range s {
		switch {
		case strings.ContainsRune(openers, r):
			if depth++; depth == 1 {
				start = i
			}
		case strings.ContainsRune(closers, r) && depth > 0:
			if depth--; depth == 0 {
				found = append(found, span{start, i + utf8.RuneLen(r)})
			}
		}
	}
	return found
}

func parentheses(s string) []span { return groups(s, "(（", ")）") }

// maskNested leaves only the top level of a line: no code, parentheses or braces.
func maskNested(s string) string {
	s = maskCode(s)
	s = mask(s, parentheses(s))
	return mask(s, groups(s, "{", "}"))
}

// split cuts s at the separators of its top level, and trims the parts.
func split(s, separators string) []string {
	var parts []string
	start := 0
	for i, r := range maskNested(s) {
		if strings.ContainsRune(separators, r) {
			parts = append(parts, strings.TrimSpace(s[start:i]))
			start = i + utf8.RuneLen(r)
		}
	}
	return append(parts, strings.TrimSpace(s[start:]))
}

// cutColon cuts s at the first colon of its top level, of either width.
func cutColon(s string) (before, after string, found bool) {
	at := strings.IndexAny(maskNested(s), ":：")
	if at < 0 {
		return s, "", false
	}
	_, width := utf8.DecodeRuneInString(s[at:])
	return s[:at], strings.TrimSpace(s[at+width:]), true
}
