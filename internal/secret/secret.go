// Package secret keeps keys and tokens out of all that farm stores or shows.
package secret

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"farm/internal/text"
)

const masked = "[masked]"

// minLength keeps values such as "true" or "dummy" from blotting out ordinary words.
const minLength = 8

// Masker hides the values of an environment's key-like variables, and
// well-known shapes of token.
type Masker struct{ values []string }

// FromEnv returns a Masker for env. The variables in named hold keys, whatever they are called.
func FromEnv(env []string, named ...string) Masker {
	var m Masker
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.Contains(value, "://") {
			m.addPassword(value)
		}
		if slices.Contains(named, name) || keyLike(name) && !isPath(value) {
			// Output is masked by the line, so a key of several lines is several keys.
			for line := range strings.Lines(value) {
				m.add(strings.TrimSpace(line))
			}
		}
	}
	// A value that contains another goes first, or its remainder would show.
	slices.SortFunc(m.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return m
}

var assignment = shape(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?s:\\.|[^"\\])*)"|'([^']*)'|(.*))`)

// Variables reads a .env file. Its readers differ on comments and escapes, so a variable comes once for each reading.
func Variables(file string) (env []string) {
	if file == "" {
		return nil
	}
	unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
	for _, match := range assignment().FindAllStringSubmatch(file, -1) {
		written := match[2] + match[3] + match[4]
		uncommented, _, _ := strings.Cut(match[4], "#")
		for _, value := range []string{written, uncommented, unescape.Replace(written)} {
			env = append(env, match[1]+"="+value)
		}
	}
	return env
}

func (m *Masker) add(value string) {
	if len(value) >= minLength && !slices.Contains(m.values, value) {
		m.values = append(m.values, value)
	}
}

// addPassword adds the password in a URL, both as it is written there and decoded.
func (m *Masker) addPassword(address string) {
	if match := urlPassword().FindStringSubmatch(address); match != nil {
		m.add(match[1])
		decoded, _ := url.PathUnescape(match[1]) // If it is not encoded, there is no second form.
		m.add(decoded)
	}
}

var urlPassword = shape(`://[^/:\s]*:([^/\s]+)@`)

func keyLike(name string) bool {
	return strings.HasSuffix(name, "_PWD") || slices.ContainsFunc(strings.Split(strings.ToUpper(name), "_"), func(word string) bool {
		return word == "KEY" || word == "KEYS" || word == "PASS" || word == "PAT" || word == "AUTH" ||
			slices.ContainsFunc([]string{"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "SSHPASS", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"},
				func(ending string) bool { return strings.HasSuffix(word, ending) })
	}) && !strings.HasPrefix(name, "GIT_CONFIG_KEY_")
}

// isPath tells where a key lies, as in SSH_AUTH_SOCK, from a key that starts with a slash.
func isPath(value string) bool {
	_, err := os.Lstat(value)
	return strings.HasPrefix(value, "/") && err == nil
}

// shapes are keyed by a literal start, as looking for that is far quicker than
// running the expression.
var shapes = []struct {
	start   string
	pattern func() *regexp.Regexp
}{
	{"sk-", shape(`\bsk-[A-Za-z0-9_-]{20,}`)},
	{"k_live_", shape(`\b[sr]k_live_[A-Za-z0-9]{16,}`)},
	{"gh", shape(`\bgh[pousr]_[A-Za-z0-9]{20,}`)},
	{"github_pat_", shape(`github_pat_\w{20,}`)},
	{"glpat-", shape(`glpat-[\w-]{20,}`)},
	{"xox", shape(`\bxox[abprs]-[\w-]{10,}`)},
	{"AKIA", shape(`\bAKIA[A-Z0-9]{16}\b`)},
	{"AIza", shape(`\bAIza[\w-]{35}`)},
	{"hf_", shape(`\bhf_[A-Za-z0-9]{30,}`)},
	{"npm_", shape(`\bnpm_[A-Za-z0-9]{36}`)},
	{"eyJ", shape(`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`)},
}

func shape(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Clean returns s as plain text without secrets. Escape codes go first, as one
// may stand in the middle of a key.
func (m Masker) Clean(s string) string {
	s = text.Plain(s)
	for _, value := range m.values {
		s = strings.ReplaceAll(s, value, masked)
	}
	for _, shape := range shapes {
		if strings.Contains(s, shape.start) {
			s = shape.pattern().ReplaceAllLiteralString(s, masked)
		}
	}
	return s
}

// Filter returns a writer that hands a stream to sink as whole, clean lines, so
// that a secret is found even when two reads each brought half of it.
func (m Masker) Filter(sink func(lines string)) *text.Lines {
	return &text.Lines{
		Limit: 64 << 10,
		Whole: func(lines []byte) { sink(m.Clean(string(lines))) },
		Cut: func(start []byte) {
			// The cut may have gone through a secret, so the end goes as well.
			kept := m.Clean(string(start))
			sink(strings.ToValidUTF8(kept[:len(kept)/2], "") + " … (line cut)\n")
		},
	}
}
