package snapshot

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (p *project) packs() []string {
	indexes, err := filepath.Glob(filepath.Join(p.store.packDir(), "*.idx"))
	p.must(err)
	return indexes
}

func TestPacksAreValid(t *testing.T) {
	large := strings.Repeat("0123456789", largeFile/8)
	files := map[string]string{"a": large, "b": large, "c": large + "!", "d/e": "same", "f/e": "same", "empty": ""}
	p := newProject(t, files)
	p.take()
	files["a"] = "?" + large
	p.write("a", files["a"])
	shot := p.take()
	p.git(append([]string{"verify-pack"}, p.packs()...)...)
	for name, want := range files {
		if got, err := p.store.ReadBlob(shot.Tree + ":" + name); got != want {
			t.Errorf("%s has %d bytes, want %d: %v", name, len(got), len(want), err)
		}
	}
}

func TestJoiningPacksLosesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".gitignore": ".env"})
	list := func() string {
		objects, err := p.store.git.Output("cat-file", "--batch-all-objects", "--batch-check")
		p.must(err)
		return objects
	}
	for round := range 2 {
		for i := range maxPacks + 1 {
			p.write("d/f", strconv.Itoa(round*1000+i))
			p.write(".env", "KEY="+strconv.Itoa(round*1000+i))
			p.take()
		}
		before := list()
		p.must(p.store.Close())
		if left := len(p.packs()); left > 10 || list() != before {
			t.Fatalf("%d packs are left; same objects: %v", left, list() == before)
		}
	}
}

func TestFailedWriteIsNotRemembered(t *testing.T) {
	p := newProject(t, nil)
	empty := Snapshot{Tree: EmptyTree, Guarded: EmptyTree}
	changes := Changes{{Path: "f", New: Version{Mode: Regular, ID: strings.Repeat("1", 40)}}}
	p.must(os.Remove(p.store.packDir()))
	if _, err := p.store.Apply(empty, changes); err == nil {
		t.Fatal("no error from a store that cannot be written")
	}
	p.must(os.Mkdir(p.store.packDir(), 0o700))
	shot, err := p.store.Apply(empty, changes)
	p.must(err)
	p.wantPaths(shot.Tree, "f")
}

func TestChangesCanBeAppliedAndTakenBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		p.tester = t
		p.edit(t)
		before, permissions := p.take(), p.permissions()
		p.edit(t)
		after := p.take()
		changes := p.diff(before, after)
		if applied, err := p.store.Apply(before, changes); err != nil || applied.Tree != after.Tree {
			t.Fatalf("Apply gives %s, want %s: %v", applied.Tree, after.Tree, err)
		}
		p.must(p.store.Restore(p.root, before, changes.Reversed()))
		if restored := p.take(); restored.Tree != before.Tree {
			t.Fatalf("Restore left %v", p.diff(before, restored))
		}
		// A change of permissions alone is no change to a tree.
		now := p.permissions()
		for _, change := range changes {
			if path := filepath.Join(p.root, change.Path); now[path] != permissions[path] {
				t.Fatalf("%q has mode %v, want %v", change.Path, now[path], permissions[path])
			}
		}
	})
	p.tester = t
}

func TestRestoreKeepsFoldersAsTheyWere(t *testing.T) {
	p := newProject(t, map[string]string{"private/f": "1"})
	p.must(os.Chmod(filepath.Join(p.root, "private"), 0o700))
	p.must(os.Mkdir(p.clear("empty"), 0o755))
	before := p.take()
	p.clear("private")
	p.write("empty/f", "")
	p.write("new/deep/f", "")
	p.must(p.store.Restore(p.root, before, p.diff(p.take(), before)))
	if _, err := os.Stat(filepath.Join(p.root, "new")); err == nil || p.take() != before {
		t.Errorf("the folders differ; new: %v", err)
	}
}

func TestRestoreHarmsNothingInItsWay(t *testing.T) {
	for name, block := range map[string]func(p *project){
		"a link":          func(p *project) { p.must(os.Symlink("other", p.clear("d"))) },
		"an ignored file": func(p *project) { p.write("d/f/a.log", "") },
	} {
		p := newProject(t, map[string]string{".gitignore": "*.log", "d/f": "1", "other/x": ""})
		before := p.take()
		block(p)
		files := p.permissions()
		err := p.store.Restore(p.root, before, p.diff(p.take(), before).Where(func(c Change) bool { return c.Path == "d/f" }))
		if err == nil || !maps.Equal(files, p.permissions()) {
			t.Errorf("with %s in the way: %v", name, err)
		}
	}
}
