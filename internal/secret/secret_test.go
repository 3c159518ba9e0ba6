package secret

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var masker = FromEnv([]string{
	"MY_API_KEY=swordfish", "LONG_TOKEN=swordfish-and-chips", "MYSQL_PWD=opensesame", "ODD=named-value", "SHORT_KEY=true",
	"DATABASE_URL=postgres://me:p%40ssphrase@db/x", "PEM_KEY=first-line\nsecond-line", "SSH_AUTH_SOCK=/dev/null", "KEYBOARD=dvorak-uk",
	"GIT_CONFIG_KEY_0=user.name",
}, "ODD")

func TestClean(t *testing.T) {
	for _, secret := range []string{
		"swordfish", "swordfish-and-chips", "sword\x1b[1mfish", "opensesame", "named-value", "p%40ssphrase", "p@ssphrase", "second-line",
		"sk-" + strings.Repeat("a", 30), "ghp_" + strings.Repeat("a", 36), "AKIA" + strings.Repeat("A", 16),
	} {
		if got := masker.Clean("(" + secret + ")"); got != "("+masked+")" {
			t.Errorf("%q shows as %q", secret, got)
		}
	}
	const harmless = "true /dev/null dvorak-uk user.name task-with-a-very-long-name-indeed"
	if got := masker.Clean(harmless); got != harmless {
		t.Errorf("got %q", got)
	}
}

func TestFilterFindsSecretsAcrossWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		filter := masker.Filter(func(lines string) { out.WriteString(lines) })
		for rest := []byte("中 swordfish\r\nsword\x1b[0mfish"); len(rest) > 0; {
			n, _ := filter.Write(rest[:rapid.IntRange(1, len(rest)).Draw(t, "bytes")])
			rest = rest[n:]
		}
		if filter.Flush(); out.String() != "中 [masked]\n[masked]\n" {
			t.Fatalf("got %q", out.String())
		}
	})
}

func TestCutLineShowsNoPartOfASecret(t *testing.T) {
	var out strings.Builder
	filter := masker.Filter(func(lines string) { out.WriteString(lines) })
	_, _ = filter.Write([]byte(strings.Repeat(".", filter.Limit-5) + "swordfish\nnext\n"))
	if got := strings.TrimLeft(out.String(), "."); got != " … (line cut)\nnext\n" {
		t.Errorf("got %q", got)
	}
}

func TestKeysInEnvFiles(t *testing.T) {
	masker := FromEnv(Variables(`A_SECRET=value-one-1 # prod
export B_TOKEN = "value two 2" # prod
PRIVATE_KEY='first-line-3
second-line-4'
ESCAPED_KEY="first-line-5\nsecond-line-6"
accessKey=value#with-hash
HOST=not-a-secret
`))
	for _, key := range []string{"value-one-1", "value two 2", "second-line-4", "second-line-6", "value#with-hash"} {
		if got := masker.Clean(key); got != masked {
			t.Errorf("%q became %q", key, got)
		}
	}
	if got := masker.Clean("not-a-secret prod"); got != "not-a-secret prod" {
		t.Errorf("plain words became %q", got)
	}
}
