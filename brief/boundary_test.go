package brief

import (
	"strings"
	"testing"
)

func TestMatching(t *testing.T) {
	for _, c := range []struct {
		entry, file              string
		permits, forbids, isName bool
	}{
		{"a/b.go", "a/b.go", true, true, true},
		{"go.mod", "a/go.mod", false, false, false},
		{"a", "a/b/c", true, true, false},
		{"a/", "a/b/c", true, true, false},
		{"a/**", "a/.b/c\nd", true, true, false},
		{"a", "ab/c", false, false, false},
		{".", "a/b", true, true, false},
		{"**", "a/b", true, true, false},
		{"*_test.go", "a/b/c_test.go", true, true, false},
		{"./*.js", "a.js", true, true, false},
		{"./*.js", "a/b.js", false, false, false},
		{"a/*.go", "a/b/c.go", false, false, false},
		{"a/*", "a/b/c.go", false, true, false},
		{"a/*/src", "a/b/src/c.go", true, true, false},
		{"a/*/", "a/b/c.go", true, true, false},
		{"a/*/", "a/b.go", false, false, false},
		{"[id].vue", "[id].vue", true, true, true},
		{"[id].vue", "i.vue", false, false, false},
		{"app/[user-id]/**", "app/[user-id]/a", true, true, false},
		{"app/[id]/**", "app/i/a", false, false, false},
		{"app/[[...all]]/*.ts", "app/[[...all]]/a.ts", true, true, false},
		{"v[0-9].sql", "v3.sql", true, true, false},
		{"*.[ch]", "a/b.h", true, true, false},
		{"a/{b,{c,d}e}.go", "a/de.go", true, true, true},
		{"{a,b}/", "b/c", true, true, false},
		{"{a,b}.go", "c/a.go", false, false, false},
		{"{{name}}/*.py", "{{name}}/a.py", true, true, false},
	} {
		allow, deny := Boundary{Allow: []string{c.entry}}, Boundary{Deny: []string{c.entry}}
		got := [3]bool{allow.Permits(c.file), deny.Forbids(c.file), allow.Names(c.file)}
		if want := [3]bool{c.permits, c.forbids, c.isName}; got != want {
			t.Errorf("%q on %q: permits, forbids, names = %v, want %v", c.entry, c.file, got, want)
		}
	}
}

func TestDenyWins(t *testing.T) {
	b := Boundary{Allow: []string{"a/b.go"}, Deny: []string{"a/"}}
	if b.Permits("a/b.go") || b.Names("a/b.go") {
		t.Error("a forbidden file is allowed")
	}
}

func TestForbidsBelow(t *testing.T) {
	for entry, want := range map[string]bool{
		"out": true, "out/gen": true, "out/gen/a/b.js": true, "out/**/*.js": true, "{out,lib}/gen/": true,
		"out/other": false, "output": false, "**/*.lock": false, "*.js": false, "./*.js": false, ".": false,
	} {
		if got := (Boundary{Deny: []string{entry}}).ForbidsBelow("out/gen/"); got != want {
			t.Errorf("%q: got %v", entry, got)
		}
	}
}

func TestCleanPath(t *testing.T) {
	for entry, want := range map[string]string{
		"./a//b/": "a/b/", "./": ".", "/project": ".", "/project/a/**": "a/**", "./**": "**", "./*.js": "./*.js", "/project/*.js": "./*.js",
		"": "", " ": "", "..": "", "a/../b": "", "{a,..}/b": "", "{/etc,a}": "", "/projects/a": "", "~/a": "", "a/{b": "", "a/[b": "", `a\`: "",
		strings.Repeat("{a,b}", 40): "",
	} {
		if got, err := CleanPath(entry, "/project"); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", entry, got, err, want)
		}
	}
}

func BenchmarkPermits(b *testing.B) {
	boundary := Boundary{Allow: []string{"docs/", "src/{api,web}/**"}, Deny: []string{"*_test.go", "**/*.lock", "go.mod"}}
	for b.Loop() {
		boundary.Permits("src/web/cart/view/list.go")
	}
}
