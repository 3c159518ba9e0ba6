// Package text turns files and program output into short, plain text.
package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"farm/internal/fault"
)

// ReadFile returns a text file as UTF-8 with LF line ends, whichever byte-order
// mark it was saved with. It refuses a file of more than limit bytes.
func ReadFile(path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fault.New("%s is not a regular file", path)
	}
	if info.Size() > limit {
		return "", fault.New("%s has %d bytes, and the limit is %d KiB", path, info.Size(), limit>>10).
			WithHint("shorten the file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, limit), xunicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	decoded := string(data)
	if !utf8.ValidString(decoded) || strings.ContainsRune(decoded, 0) {
		return "", fault.New("%s is neither UTF-8 nor UTF-16 with a byte-order mark", path).WithHint("save it as UTF-8")
	}
	return unixLineEnds(decoded), nil
}

func unixLineEnds(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// Plain removes all that a terminal would act on, and keeps line ends and tabs.
func Plain(s string) string {
	s = unixLineEnds(s)
	if isPlainASCII(s) { // nearly all output, of which there can be gigabytes
		return s
	}
	// By the line, or an escape code that never ends would swallow all that follows it.
	lines := strings.Split(strings.ToValidUTF8(s, "\uFFFD"), "\n")
	for i, line := range lines {
		lines[i] = strings.Map(func(r rune) rune {
			if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
				return -1
			}
			return r
		}, ansi.Strip(line))
	}
	return strings.Join(lines, "\n")
}

func isPlainASCII(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c < ' ' || c > '~') && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// Line is s as one plain line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(strings.Join(strings.Fields(Plain(s)), " "), limit)
}

// Clip cuts the middle out of s, so that at most limit bytes remain.
func Clip(s string, limit int) string {
	const gap = " … "
	if len(s) <= limit {
		return s
	}
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(s[:half], "") + gap + strings.ToValidUTF8(s[len(s)-half:], "")
}

// List names the first few of items, and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
