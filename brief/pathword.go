package brief

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

var (
	word        = lazy(`(?:\{[^{}\s]*\}|:L?\d+|[^\s\p{Zs}\x00` + "`" + `"“”‘’「」,，、;；:：。（）])+`)
	extension   = lazy(`(?:^|[^.])\.[A-Za-z][\w-]*$|\.\{[\w,.]+\}$|\.\[\w+\]\w*$`)
	hanSuffix   = lazy(`(\.[A-Za-z]\w*|\*)\p{Han}[^/.]*$|([\w/])(?:目录|文件夹|下|内|里|中的|的)[^/.]*$`)
	hanPrefix   = lazy(`^(?:只|仅|可以|修改|改动|改|动|新增|新建|删除|和|及|以及|与)+[\w.*]`)
	plainName   = lazy(`^[\w.@+-]+$`)
	lineNumbers = lazy(`(?::L?\d+|#L\d+)(?:[-–:]L?\d+)?(?:[,，、\s]|$)|::\w+$`)
	blankInPath = lazy(`<[^<>]+>|^path/to/`)
)

// vague words are no file names, though they stand where one would.
const vague phrases = "all|any|anything|everything|whatever|others|other|else|rest|etc|above|same|unrestricted|yes|e.g|i.e|and/or|n/a"

// isPlainName tells "vendor", which may be a folder, from "Reason" and "all".
func isPlainName(s string) bool {
	return plainName().MatchString(s) && s == lower(s) && !filler.has(s) && !vague.has(s)
}

func isEverything(s string) bool {
	return s == "." || s == "*" || s == "**" || s == "**/*" || s == "./"
}

// looksLikePath tells whether a word has a path's slash, star or extension.
func looksLikePath(s string) bool {
	if strings.Contains(s, "://") || vague.has(s) {
		return false
	}
	isLatin := func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) }
	if !strings.ContainsFunc(s, isLatin) {
		return len(s) > 1 && strings.HasSuffix(s, "/") || strings.Contains(s, "/*") || strings.Contains(s, "*.")
	}
	return strings.ContainsAny(s, `/*\`) || extension().MatchString(s)
}

// pathWords finds the words of s that look like paths, less the quotes,
// emphasis and Chinese words that cling to them.
func pathWords(s string) []span {
	var found []span
	for _, at := range word().FindAllStringIndex(s, -1) {
		w := span{at[0], at[1]}
		if hasHan(w.of(s)) {
			if prefix := hanPrefix().FindString(w.of(s)); prefix != "" {
				w.start += len(prefix) - 1
			}
			if m := hanSuffix().FindStringSubmatchIndex(w.of(s)); m != nil {
				w.end = w.start + max(m[3], m[5])
			}
		}
		if w = undecorated(s, w); looksLikePath(tidyPath(w.of(s))) {
			found = append(found, w)
		}
	}
	return found
}

func undecorated(s string, w span) span {
	if t := w.of(s); len(t) > 1 && strings.HasSuffix(t, ".") && !strings.HasSuffix(t, "..") {
		w.end--
	}
	t := w.of(s)
	switch {
	case len(t) > 4 && strings.HasPrefix(t, "**") && strings.HasSuffix(t, "**") && t[2] != '/':
		return span{w.start + 2, w.end - 2}
	case len(t) > 2 && t[0] == '\'' && t[len(t)-1] == '\'':
		return span{w.start + 1, w.end - 1}
	}
	return w
}

func (p *pathList) exists(entry string) bool {
	if p.root == "" || len(entry) > maxPathBytes || isOutside(entry, p.root) {
		return false
	}
	_, err := os.Lstat(filepath.Join(p.root, relative(entry, p.root)))
	return err == nil
}

func (p *pathList) mentionsPath(s string) bool {
	return strings.Contains(s, "`") || len(pathWords(s)) > 0 || p.exists(strings.TrimSpace(s))
}

// findPaths returns the paths in a piece of a list, and the text around them:
// gaps[i] stands before paths[i], and the last gap ends the piece.
func (p *pathList) findPaths(piece string, terse bool) (paths, gaps []string) {
	if isEverything(piece) {
		return []string{piece}, []string{"", ""}
	}
	if name := strings.TrimSuffix(piece, "."); terse && plainName().MatchString(name) && !vague.has(name) && (name == piece || looksLikePath(name)) || p.exists(name) {
		return []string{name}, []string{"", ""}
	}
	spans := codeSpans(piece)
	outside := mask(piece, spans)
	// Among other words, `Post` is an identifier. On its own it is a file.
	alone := filler.cover(mask(outside, pathWords(outside)))
	candidates := append(pathWords(outside), spans...)
	slices.SortFunc(candidates, func(a, b span) int { return a.start - b.start })
	start := 0
	for _, c := range candidates {
		inside := []string{c.of(piece)}
		if piece[c.start] == '`' {
			inside = p.pathsInCode(c.code(piece), alone)
		}
		for _, written := range inside {
			paths, gaps = append(paths, written), append(gaps, piece[min(start, c.start):c.start])
			start = c.end
		}
	}
	return paths, append(gaps, piece[start:])
}

// pathsInCode reads a code span: a path, several, or none.
func (p *pathList) pathsInCode(code string, alone bool) []string {
	if p.exists(code) {
		return []string{code}
	}
	parts := slices.DeleteFunc(split(code, separators), func(part string) bool { return part == "" })
	if len(parts) == 1 {
		// "a/ b.go" is two paths, and "docs/user guide.md" is one.
		isPartial := func(w string) bool { return strings.TrimRight(w, "/*") == w && !extension().MatchString(w) }
		if words := strings.Fields(parts[0]); !slices.ContainsFunc(words, isPartial) {
			parts = words
		}
	}
	for _, part := range parts {
		isPath := looksLikePath(tidyPath(part)) || blankInPath().MatchString(part) && alone ||
			alone && (plainName().MatchString(part) && !nothing.has(part) || isEverything(part) || strings.HasPrefix(part, "{"))
		isProse := strings.Contains(part, " ") && (startsLikeCommand(part) || proseWords.in(part))
		if !isPath || isProse {
			return nil
		}
	}
	return parts
}

// tidyPath undoes the ways in which people dress a path: line numbers, Go's
// "/...", Markdown escapes, Windows separators and invisible characters.
func tidyPath(written string) string {
	entry := strings.ReplaceAll(written, "\u200B", "")
	if at := lineNumbers().FindStringIndex(entry); at != nil && at[0] > 0 {
		entry = entry[:at[0]]
	}
	if folder, found := strings.CutSuffix(entry, "/..."); found {
		entry = folder + "/"
	}
	if strings.Contains(entry, "/") || strings.HasPrefix(entry, `\`) {
		return strings.ReplaceAll(entry, `\`, "")
	}
	return strings.ReplaceAll(strings.ReplaceAll(entry, `\_`, "_"), `\`, "/")
}
