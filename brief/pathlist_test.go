package brief

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBoundaryLists(t *testing.T) {
	root := t.TempDir()
	for _, file := range []string{"store/ttl.go", "go.mod", "user notes/a b.md"} {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// The wanted lists are separated by "|".
	for _, c := range []struct{ text, allow, deny, named string }{
		{"可改：a/、b/，c/；d/／e/ · f/。", "a/|b/|c/|d/|e/|f/", "", ""},
		{"Allowed: src, Makefile\nForbidden: none", "src|Makefile", "", ""},
		{"Allowed: a/ b/c.go and *.md", "a/|b/c.go|*.md", "", ""},
		{"Allowed: .", ".", "", ""},
		{"Allowed: **\nForbidden: **/*.lock, .env", "**", "**/*.lock|.env", ""},
		{"Allowed: 'a/x.ts、b/y.ts', 'whatever else you need'", "a/x.ts|b/y.ts", "", "'whatever else you need'"},
		{"Allowed: 'docs/user guide.md', user notes/a b.md", "docs/user guide.md|user notes/a b.md", "", ""},
		{"Allowed: app/(shop)/[id]/page.tsx (new), {a,b}.mjs", "app/(shop)/[id]/page.tsx|{a,b}.mjs", "", ""},
		{"Allowed: ./a/..., " + root + "/b/c.go, d\\e.go, **f/g.go**, [h/i.go](h/i.go)", "a/|b/c.go|d/e.go|f/g.go|h/i.go", "", ""},
		{"Allowed: [\"a b\", \"c,d\"]", "a b|c,d", "", ""},
		{"Allowed:\n- a/x.go:10-20, 'b/y.go#L4'\n- c/z.go: holds d/e.go, f/g.go", "a/x.go|b/y.go|c/z.go", "", ""},
		{"Allowed:\n- 'a/x.go' (calls 'b/y.go', 'Put',\n  and c/z.go),\n  'd/'", "a/x.go|d/", "", ""},
		{"Allowed:\n- 'a/x.go' — reuses\n  'b/y.go'\n  - see 'c/', 'd/'", "a/x.go", "", "see 'c/'|'d/'"},
		{"Allowed:\n- 'a/x.go' (only 'Put')\n- the files above", "a/x.go", "", "only 'Put'|the files above"},
		{"Allowed:\n- Source: a/\n- Tests: b/*_test.go\n- docs: c.md", "a/|b/*_test.go|c.md", "", ""},
		{"Allowed:\n- new tests under 'a/'\n- callers of 'b/y.go'", "a/", "", "callers of 'b/y.go'"},
		{"Allowed:\n- 'a/':\n  - 'x.go'\n  - y.go\n- b/", "a/x.go|a/y.go|b/", "", ""},
		{"Allowed: store/get.go, ttl.go, go.mod", "store/get.go|store/ttl.go|go.mod", "", ""},
		{"Allowed: a/x.go, y.go", "a/x.go|y.go", "", "y.go is read from the project root, not as a/y.go"},
		{"Allowed:\n'''\na/   # all of it\nb.txt\n'''", "a/|b.txt", "", ""},
		{"| Path | Rule |\n|---|---|\n| 'a/' | edit |\n| 'b/' | read only |", "a/", "b/", ""},
		{"Only change 'a/'. Do not touch 'b/', 'c/' or go.mod.", "a/", "b/|c/|go.mod", ""},
		{"Allowed: 'a/' except 'a/gen/', 'a/x.go'", "a/", "a/gen/|a/x.go", ""},
		{"Allowed: 'a/' (but not 'a/gen/')", "a/", "a/gen/", ""},
		{"Allowed: 'a/', not 'b/'", "a/", "b/", ""},
		{"Allowed:\n- a/\n- 'b/' must stay unchanged\n- 'c/' (do not edit)", "a/", "b/|c/", ""},
		{"Allowed:\n- a/\nKeep as is:\n- b/", "a/", "", "Keep as is:|b/"},
		{"Allowed: a/\nFiles that are never ever allowed: b/", "a/", "", "Files that are never ever allowed: b/"},
		{"### Allowed\n#### Server\n- a/\n#### Client\n- b/", "a/|b/", "", ""},
		{"可改：只改a/目录下的文件，不要修改a/x.go的接口", "a/", "a/x.go", "a/x.go的接口"},
		{"可改：a/\n慎改：b/\n禁改：其他所有文件、'git push'", "a/", "", "其他所有文件|'git push'|b/"},
		{"Allowed: a/\nForbidden: anything outside 'a/'", "a/", "", "anything outside 'a/'"},
		{"Allowed: a/x.go\nForbidden: the signature of 'Put' in 'a/x.go'", "a/x.go", "", "the signature of 'Put' in 'a/x.go'"},
		{"Allowed: a/\nForbidden: golden files in 'a/data/', ~/.ssh, /etc/hosts", "a/", "a/data/", "golden files in 'a/data/'|~/.ssh|/etc/hosts"},
		{"Allowed: a/\nForbidden:\n- b/\n- Note: be brief\n- c/", "a/", "b/|c/", "Note: be brief"},
		{"Allowed: a/\nForbidden:\n- Do not edit go.mod: it is generated\n- 'Makefile'\n- vendor", "a/", "go.mod|Makefile|vendor", ""},
		{"Allowed: a/\nForbidden:\n- Read-only inputs: b/\n- not-found.tsx\n- other/", "a/", "b/|not-found.tsx|other/", ""},
	} {
		t.Run(c.text, func(t *testing.T) {
			b := mustParse(t, someGoal+"## Boundary\n"+ticks(c.text)+"\n"+someGate, Options{Root: root})
			wantList(t, "allow", b.Boundary.Allow, items(c.allow))
			wantList(t, "deny", b.Boundary.Deny, items(c.deny))
			wantList(t, "unenforced", b.Unenforced, items(ticks(c.named)))
		})
	}
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == '|' })
}
