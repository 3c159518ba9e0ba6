package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"farm/brief"
)

func projectWith(t *testing.T, files ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, file := range files {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestExamplePlan(t *testing.T) {
	source, err := os.ReadFile("../../.farm.example/plan.toml")
	if err != nil {
		t.Fatal(err)
	}
	written, err := parse("plan.toml", string(source))
	if err != nil {
		t.Fatal(err)
	}
	entries, err := expand(projectWith(t, "svc/Mail/x.go", "svc/.hidden/x.go"), written.Tasks)
	if err != nil || len(entries) != 2 {
		t.Fatalf("got %v, %v", entries, err)
	}
	if e := entries[1]; e.Name != "move-mail" || e.Accept != "go test ./svc/Mail/..." || !slices.Equal(e.Needs, list{"api"}) {
		t.Errorf("got %+v", e)
	}
}

func TestItemStaysText(t *testing.T) {
	for _, item := range []string{"a b", "it's", `say "hi"`, "$(touch x)", "`id`;", `back\slash`, "中文", "st*r", "[id]", "{a,b}", "two\nlines"} {
		e, err := entry{
			Accept: `printf '<%s>' {item} "{item}" '{item}' x/{item}/y "$(printf %s {item})"`, Allow: list{"{item}/**"},
		}.fill(item, "name")
		if err != nil {
			t.Fatal(err)
		}
		got, err := exec.Command("bash", "-c", e.Accept).Output()
		if want := strings.ReplaceAll("<@><@><@><x/@/y><@>", "@", item); err != nil || string(got) != want {
			t.Errorf("%s printed %q (%v), want %q", e.Accept, got, err, want)
		}
		if boundary := (brief.Boundary{Allow: e.Allow}); !boundary.Permits(item+"/f") || boundary.Permits("star/f") || boundary.Permits("a/f") {
			t.Errorf("%q is not the boundary of %q", e.Allow, item)
		}
	}
}

func TestItemNamesDiffer(t *testing.T) {
	items := []string{"a/main.go", "b/main.go", "c/only.go", "中", "文", strings.Repeat("x", 100)}
	names := itemNames(items, 40)
	if !slices.Equal(names[:3], []string{"a-main-go", "b-main-go", "only-go"}) || names[3] == names[4] || len(names[5]) > 40 {
		t.Errorf("got %q", names)
	}
}

func FuzzPlan(f *testing.F) {
	f.Add("[[task]]\nname = 'a'\nneeds = ['b']\n[[task]]\nname = 'b'\ntimeout = '1m'")
	f.Add("[task]\nnamme = 1")
	f.Fuzz(func(t *testing.T, source string) {
		written, err := parse("plan.toml", source)
		if err != nil {
			return
		}
		entries, err := expand(t.TempDir(), written.Tasks)
		if err == nil {
			entries, err = ordered(entries)
		}
		if err != nil {
			return
		}
		for i, e := range entries {
			for _, need := range e.Needs {
				if !slices.ContainsFunc(entries[:i], func(before entry) bool { return before.Name == need }) {
					t.Errorf("%s comes before %s", e.Name, need)
				}
			}
		}
	})
}
