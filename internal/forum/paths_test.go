package forum

import "testing"

func TestWithoutLocalPaths(t *testing.T) {
	t.Setenv("HOME", "/people/some one")
	for given, want := range map[string]string{
		"/srv/my app/lex/scan.go:12: wrong":   "lex/scan.go:12: wrong",
		"cd /srv/my app && make":              "cd . && make",
		"read /people/some one/.netrc first":  "read [local path] first",
		"sh '/tmp/check.sh' --out=/tmp/a/b":   "sh '[local path]' --out=[local path]",
		"cc -I/usr/include file:///etc/hosts": "cc -I[local path] file://[local path]",
		"路径：/tmp/输出":                          "路径：[local path]",
		"at the start … ople/some/lex.go end": "at the start …  end",

		"GET /api/users takes ~5 ms":            "GET /api/users takes ~5 ms",
		"https://example.com/tmp/a and src/tmp": "https://example.com/tmp/a and src/tmp",
		"go test ./tmp/... **/etc/*.go":         "go test ./tmp/... **/etc/*.go",
	} {
		if got := WithoutLocalPaths(given, "/srv/my app"); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
}
