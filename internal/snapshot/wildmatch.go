package snapshot

import "strings"

// wildmatch matches a path as git does. Glob libraries differ from it: git goes
// by bytes, knows POSIX classes, and gives braces no meaning.
func wildmatch(glob, path string) bool { return matchFrom(glob, 0, path) }

func matchFrom(glob string, at int, path string) bool {
	for ; at < len(glob); at, path = at+1, path[1:] {
		if glob[at] == '*' {
			return matchStars(glob, at, path)
		}
		if path == "" {
			return false
		}
		var matched bool
		switch glob[at] {
		case '?':
			matched = path[0] != '/'
		case '[':
			at, matched = matchClass(glob, at+1, path[0])
		case '\\':
			at++
			fallthrough
		default:
			matched = at < len(glob) && glob[at] == path[0]
		}
		if !matched {
			return false
		}
	}
	return path == ""
}

func matchStars(glob string, at int, path string) bool {
	next := len(glob) - len(strings.TrimLeft(glob[at:], "*"))
	deep := next-at > 1 && (at == 0 || glob[at-1] == '/') && (next == len(glob) || glob[next] == '/')
	if deep && next < len(glob) && matchFrom(glob, next+1, path) { // "**/" may stand for no folder
		return true
	}
	for ; !matchFrom(glob, next, path); path = path[1:] {
		if path == "" || path[0] == '/' && !deep {
			return false
		}
	}
	return true
}

// posixClasses has the first and the last byte of each of a class's ranges.
var posixClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// matchClass tries c against the class that starts at glob[at], and returns where it closes.
func matchClass(glob string, at int, c byte) (end int, matched bool) {
	negated := at < len(glob) && (glob[at] == '!' || glob[at] == '^')
	if negated {
		at++
	}
	member := func() byte {
		if glob[at] == '\\' && at+1 < len(glob) {
			at++
		}
		at++
		return glob[at-1]
	}
	for first := at; at < len(glob); {
		if glob[at] == ']' && at > first {
			return at, matched != negated && c != '/'
		}
		if rest, ok := strings.CutPrefix(glob[at:], "[:"); ok {
			if name, _, closed := strings.Cut(rest, ":]"); closed {
				for ranges := posixClasses[name]; ranges != ""; ranges = ranges[2:] {
					matched = matched || ranges[0] <= c && c <= ranges[1]
				}
				at += len("[:" + name + ":]")
				continue
			}
		}
		low := member()
		high := low
		if at+1 < len(glob) && glob[at] == '-' && glob[at+1] != ']' {
			at++
			high = member()
		}
		matched = matched || c == low || low <= c && c <= high
	}
	return at, false
}
