package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTreeIsTheOneGitWrites(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		p.tester = t
		p.edit(t)
		if rapid.Bool().Draw(t, "restart") {
			p.must(p.scanner.Save())
			p.restart()
		}
		got := p.take().Tree
		p.git("add", "-A")
		if want := p.git("write-tree"); got != want {
			t.Fatalf("tree %s, and git writes %s", got, want)
		}
	})
	p.tester = t
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "ab/", "b/a/b/"} {
		for _, name := range []string{"x", "X", "a.x", "b1", "{a}", "x ", "#x", "!x", `x\`, "]", "-", "é"} {
			files[dir+name] = ""
		}
	}
	p := newProject(t, files)
	segment := rapid.OneOf(rapid.Just("**"), rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "b", "x", "*", "?", ".x", "[ab]", "[!a]", "[^x]", "[a-x]", "[]x]", "[x-]", "[[:digit:]]", "[[:punct:]]", "[",
		"{a}", "{a,b}", `\ `, " ", `\#`, "#", `\!`, `\\`, "é",
	}), 1, 2), func(parts []string) string { return strings.Join(parts, "") }))
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(t, "segments"), "/") +
			rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n", "  \n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		p.tester = t
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			rules := strings.Join(rapid.SliceOfN(line, 0, 4).Draw(t, file), "")
			p.write(file, rules)
		}
		p.restart()
		got, err := p.store.Paths(p.take().Tree)
		p.must(err)
		want := strings.FieldsFunc(p.git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if !slices.Equal(got, want) {
			t.Fatalf("farm sees %q\ngit sees  %q", got, want)
		}
	})
	p.tester = t
}

func TestRulesStandAsAtTheFirstSnapshot(t *testing.T) {
	p := newProject(t, map[string]string{
		".gitignore": "*.log\n", "kept.log": "", "__pycache__/kept": "", ".farm/config.toml": "", ".farm/.gitignore": "*", ".farm/t.log": "",
	})
	p.git("add", "-f", "kept.log", "__pycache__")
	base := p.take()
	for _, name := range []string{"hidden", "new/hidden", "new.log", "__pycache__/new", "new/.DS_Store"} {
		p.write(name, "")
	}
	p.write(".gitignore", "hidden\n")
	p.write("new/.gitignore", "*\n")
	now, rules := p.take(), p.scanner.Rules()
	p.wantPaths(now.Tree, ".farm/config.toml .gitignore __pycache__/kept hidden kept.log new/.gitignore new/hidden")
	p.restart()
	p.must(p.scanner.Follow(rules, base))
	if followed := p.take(); followed != now {
		t.Errorf("a later scanner sees %v, want %v", followed, now)
	}
}

func TestNestedRepositories(t *testing.T) {
	p := newProject(t, map[string]string{
		".gitignore": "deps/\n*.txt\n", "inner/.gitignore": "*.o\n", "inner/a.txt": "", "inner/a.o": "", "inner/kept.o": "",
		"deps/clone/a": "", "broken/.git": "gitdir: nowhere", "broken/a": "",
	})
	for dir, file := range map[string]string{"inner": "kept.o", "deps/clone": "a"} {
		p.git("-C", dir, "init", "-q")
		p.git("-C", dir, "add", "-f", file)
	}
	p.wantPaths(p.take().Tree, ".gitignore broken/a inner/.gitignore inner/a.txt inner/kept.o")
}

func TestGuardedFilesAreJudgedButNeverStored(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": ".env*\nkeys/\n"})
	base := p.take()
	guarded := []string{".env", ".git/hooks/pre-commit", "keys/large.pem", "keys/small.pem", "sub/.env.local"}
	for _, name := range guarded {
		p.write(name, "hush "+name)
	}
	p.write("keys/large.pem", strings.Repeat("hush", largeFile))
	p.write("keys/other", "hush")
	changes := p.diff(base, p.take())
	if !slices.Equal(changes.Paths(), guarded) || len(changes.Stored()) > 0 {
		t.Errorf("changes: %v", changes)
	}
	if objects, err := p.store.git.Output("cat-file", "--batch-all-objects", "--batch"); err != nil || strings.Contains(objects, "hush") {
		t.Errorf("the store has guarded content, or cannot be read: %v", err)
	}
}

func TestEditWithSizeAndTimeRestoredIsSeen(t *testing.T) {
	p := newProject(t, map[string]string{"f": "old"})
	path, last := filepath.Join(p.root, "f"), Snapshot{}
	for i := range 20 {
		p.must(os.WriteFile(path, fmt.Appendf(nil, "%03d", i), 0o644))
		p.must(os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		if i%5 == 0 {
			time.Sleep(30 * time.Millisecond) // so that the stamp is trusted
		}
		now := p.take()
		if now == last || !slices.Equal(p.scanner.Touched(), []string{"f"}) {
			t.Fatalf("edit %d was missed; touched: %q", i, p.scanner.Touched())
		}
		last = now
	}
}

func TestDamagedCacheChangesNothing(t *testing.T) {
	p := newProject(t, map[string]string{"a/b": "1", "c": "2"})
	want := p.take()
	p.must(p.scanner.Save())
	whole, err := os.ReadFile(p.scanner.cacheFile())
	p.must(err)
	flipped := slices.Clone(whole)
	flipped[len(cacheMagic)+50]++
	for _, cache := range [][]byte{whole, nil, whole[:3], whole[:len(whole)/2], flipped, make([]byte, 4)} {
		p.must(os.WriteFile(p.scanner.cacheFile(), cache, 0o600))
		p.restart()
		if got := p.take(); got != want {
			t.Errorf("with a cache of %d bytes: %v, want %v", len(cache), got, want)
		}
	}
}
