package brief

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// phrases is a vocabulary: lower-case phrases, separated by "|". A phrase
// matches in any case, and an English one only as whole words. Being a
// constant, it costs nothing at start-up.
type phrases string

const (
	nothing     phrases = "|none|n/a|na|nil|no|nothing|无|没有|暂无"
	unfilled    phrases = "|todo|tbd|fixme|xxx|fill in|fill me in|fill this in|待定|待填|待填写|待补充"
	punctuation         = " \t\n.,;:!?*_-—–。，；：！、…"
)

// has tells whether s, punctuation aside, is one of the phrases.
func (p phrases) has(s string) bool {
	s = lower(strings.Trim(s, punctuation))
	return !strings.Contains(s, "|") && strings.Contains("|"+string(p)+"|", "|"+s+"|")
}

// cutPrefix removes the longest phrase that s starts with.
func (p phrases) cutPrefix(s string) (rest string, found bool) {
	longest := 0
	for phrase := range strings.SplitSeq(string(p), "|") {
		n := len(phrase)
		if n > longest && n <= len(s) && strings.EqualFold(s[:n], phrase) && isWordEdge(s, n) {
			longest = n
		}
	}
	return s[longest:], longest > 0
}

func (p phrases) starts(s string) bool {
	_, found := p.cutPrefix(s)
	return found
}

// cutSuffix removes the longest phrase that s ends with.
func (p phrases) cutSuffix(s string) (rest string, found bool) {
	start := len(s)
	for phrase := range strings.SplitSeq(string(p), "|") {
		at := len(s) - len(phrase)
		if at >= 0 && at < start && strings.EqualFold(s[at:], phrase) && isWordEdge(s, at) {
			start = at
		}
	}
	return s[:start], start < len(s)
}

func (p phrases) ends(s string) bool {
	_, found := p.cutSuffix(strings.TrimRight(s, punctuation))
	return found
}

// index returns where the first phrase in s starts, or -1.
func (p phrases) index(s string) int {
	s = lower(s)
	first := -1
	for phrase := range strings.SplitSeq(string(p), "|") {
		if at := indexWord(s, phrase); at >= 0 && (first < 0 || at < first) {
			first = at
		}
	}
	return first
}

func (p phrases) in(s string) bool { return p.index(s) >= 0 }

// cover tells whether s holds nothing but these phrases and punctuation.
func (p phrases) cover(s string) bool {
	for found := true; found; {
		s, found = p.cutPrefix(strings.TrimLeftFunc(s, isDecoration))
	}
	return s == ""
}

func indexWord(s, word string) int {
	for from := 0; ; from++ {
		at := strings.Index(s[from:], word)
		if at < 0 {
			return -1
		}
		from += at
		if isWordEdge(s, from) && isWordEdge(s, from+len(word)) {
			return from
		}
	}
}

// isWordEdge is false inside a word, and inside a path such as not-found.tsx.
func isWordEdge(s string, at int) bool {
	return !isWordByte(s, at-1) || !isWordByte(s, at)
}

func isWordByte(s string, at int) bool {
	alnum := func(i int) bool {
		return i >= 0 && i < len(s) && s[i] < utf8.RuneSelf && !isDecoration(rune(s[i]))
	}
	if at < 0 || at >= len(s) {
		return false
	}
	return alnum(at) || s[at] == '/' || strings.IndexByte("._-", s[at]) >= 0 && alnum(at-1) && alnum(at+1)
}

// lower keeps every byte offset, which strings.ToLower does not.
func lower(s string) string {
	bytes := []byte(s)
	for i, c := range bytes {
		if 'A' <= c && c <= 'Z' {
			bytes[i] += 'a' - 'A'
		}
	}
	return string(bytes)
}

func isDecoration(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isHan(r rune) bool { return unicode.Is(unicode.Han, r) }

func hasHan(s string) bool { return strings.ContainsFunc(s, isHan) }

// lazy compiles a pattern on first use, to keep it out of farm's start-up.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var blankToFill = lazy(`^(<[^<>]*>|＜[^＜＞]*＞|\{\{[^{}]*\}\}|\[(\.\.\.|…|TODO|TBD)\])$`)

// isPlaceholder tells whether s is what a template has in place of a value.
func isPlaceholder(s string) bool {
	s = strings.Trim(s, " \t`。")
	if unfilled.has(s) {
		return strings.Trim(s, "*.-— \t\n") != "" || strings.Contains(s, "...")
	}
	return strings.IndexAny(s, "<＜{[") == 0 && blankToFill().MatchString(s)
}
