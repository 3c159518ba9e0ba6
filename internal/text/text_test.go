package text

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestReadFile(t *testing.T) {
	const refused = ""
	path := filepath.Join(t.TempDir(), "file")
	for content, want := range map[string]string{
		"中\r\n": "中\n", "\uFEFF中\r": "中\n", "\xff\xfe\x2d\x4e\r\x00\n\x00": "中\n", "\xfe\xff\x4e\x2d": "中",
		"a\x00b\x00": refused, "caf\xe9": refused, strings.Repeat("x", 17): refused,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path, 16); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
}

func TestPlain(t *testing.T) {
	for raw, want := range map[string]string{
		"\x1b[31m红\x1b[0m\tx\r\n": "红\tx\n", "\x1b]0;title\ax": "x", "a\b\u202eb\xff": "ab\uFFFD", "1%\r2%": "1%\n2%",
		"\x1b]never ended\nFAIL\n": "\nFAIL\n",
	} {
		if got := Plain(raw); got != want {
			t.Errorf("%q becomes %q, want %q", raw, got, want)
		}
	}
}

func TestLineIsShortAndValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(5, 40).Draw(t, "limit")
		if got := Line(rapid.String().Draw(t, "text"), limit); len(got) > limit || !utf8.ValidString(got) || strings.ContainsAny(got, "\n\r\x1b") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestShellWordsAreReadBack(t *testing.T) {
	words := []string{"", "a b", "it's", "$HOME", "*", "~", "中\n文", "#", `\`, "{a,b}"}
	out, err := exec.Command("bash", "-c", `printf '%s|' `+ShellWords(words...)).Output()
	if string(out) != strings.Join(words, "|")+"|" {
		t.Errorf("bash read %q: %v", out, err)
	}
}

func TestLinesDoNotDependOnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 6
		writes := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("ab\n")))).Draw(t, "writes")
		var got, want strings.Builder
		lines := Lines{Limit: limit, Whole: func(b []byte) { got.Write(b) }, Cut: func(b []byte) { got.WriteString(string(b) + "…") }}
		for _, write := range writes {
			_, _ = lines.Write([]byte(write))
		}
		lines.Flush()
		for line := range strings.Lines(strings.Join(writes, "")) {
			if line = strings.TrimSuffix(line, "\n"); len(line) >= limit {
				want.WriteString(line[:limit] + "…")
			} else {
				want.WriteString(line + "\n")
			}
		}
		if got.String() != want.String() {
			t.Fatalf("got %q, want %q", got.String(), want.String())
		}
	})
}
