package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"farm/internal/git"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull} {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// pemGuard is a boundary that forbids **/*.pem.
type pemGuard struct{}

func (pemGuard) Forbids(path string) bool { return strings.HasSuffix(path, ".pem") }
func (pemGuard) ForbidsBelow(string) bool { return true }

type tester interface {
	rapid.TB
	Cleanup(func())
}

// project is a real repository with a store beside it.
type project struct {
	tester
	root    string
	store   *Store
	scanner *Scanner
}

func newProject(t tester, files map[string]string) *project {
	p := &project{tester: t}
	dir, err := os.MkdirTemp("", "snapshot-")
	p.must(err)
	dir, err = filepath.EvalSymlinks(dir)
	p.must(err)
	p.root = filepath.Join(dir, "project")
	p.store, err = Open(filepath.Join(dir, "store"))
	p.must(err)
	t.Cleanup(func() { p.must(p.store.Close()); os.RemoveAll(dir) })
	p.must(os.Mkdir(p.root, 0o755))
	p.git("init", "-q", "--template=")
	for name, content := range files {
		p.write(name, content)
	}
	p.restart()
	return p
}

// restart stands for a new run, which has only the cache to go on.
func (p *project) restart() { p.scanner = p.store.NewScanner(p.root, "", pemGuard{}) }

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) git(args ...string) string {
	p.Helper()
	out, err := git.Runner{Dir: p.root}.Output(args...)
	p.must(err)
	return strings.TrimSuffix(out, "\n")
}

// clear makes room for a file, whatever is at its path or in the place of its folders.
func (p *project) clear(name string) string {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(p.root, dir)); err == nil && !info.IsDir() {
			p.must(os.Remove(filepath.Join(p.root, dir)))
		}
	}
	path := filepath.Join(p.root, name)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.RemoveAll(path))
	return path
}

func (p *project) write(name, content string) {
	p.must(os.WriteFile(p.clear(name), []byte(content), 0o644))
}

func (p *project) take() Snapshot {
	p.Helper()
	shot, err := p.scanner.Take()
	p.must(err)
	return shot
}

func (p *project) diff(from, to Snapshot) Changes {
	p.Helper()
	changes, err := p.store.Diff(from, to)
	p.must(err)
	return changes
}

func (p *project) wantPaths(tree, want string) {
	p.Helper()
	paths, err := p.store.Paths(tree)
	p.must(err)
	if got := strings.Join(paths, " "); got != want {
		p.Fatalf("the tree has %q, want %q", got, want)
	}
}

// permissions lists those of every file.
func (p *project) permissions() map[string]fs.FileMode {
	found := map[string]fs.FileMode{}
	p.must(filepath.Walk(p.root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			found[path] = info.Mode()
		}
		return err
	}))
	return found
}

func pathOf(names ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
}

// edit makes random changes. Few names make files and folders take each other's place.
func (p *project) edit(t *rapid.T) {
	for range rapid.IntRange(1, 8).Draw(t, "edits") {
		path := p.clear(pathOf("a", "a.b", "a0", "中 文", "[id]\n", strings.Repeat("n", 255)).Draw(t, "path"))
		content := rapid.StringN(0, 40, -1).Draw(t, "content")
		switch mode := rapid.SampledFrom([]fs.FileMode{0o666, 0o777, 0o600, 0o700, fs.ModeSymlink, 0}).Draw(t, "mode"); mode {
		case 0:
		case fs.ModeSymlink:
			p.must(os.Symlink("nowhere", path))
		default:
			p.must(os.WriteFile(path, []byte(content), mode))
		}
	}
}
