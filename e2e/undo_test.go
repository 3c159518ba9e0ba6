package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"farm/internal/text"
)

// randomEdits returns bash that changes a small tree in every way that a tree can change.
func randomEdits(random *rand.Rand, count int) string {
	names := []string{"a", "b c", "中", "[id]", "x\ny", "-n"}
	path := func() string {
		parts := []string{"."}
		for range 1 + random.IntN(3) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		return text.ShellWords(strings.Join(parts, "/"))
	}
	edits := []string{
		`mkdir -p "$(dirname P)" && printf 'N\r\n\0' > P`, `mkdir -p "$(dirname P)" && printf N > P`, `test -f P && echo N >> P`,
		`rm -rf P`, `rm -rf P && echo N > P`, `mv -T P Q`, `test -f P && chmod u+x P`, `rm -rf P && ln -s missing/N P`,
		`git add -A`, `git commit -qam N`, `git stash -qu`, `git reset -q --hard`, `git clean -fdq`,
	}
	var script strings.Builder
	for range count {
		fill := strings.NewReplacer("P", path(), "Q", path(), "N", fmt.Sprint(random.IntN(9)))
		fmt.Fprintf(&script, "{ %s; } 2>/dev/null\n", fill.Replace(edits[random.IntN(len(edits))]))
	}
	return script.String() + "true"
}

// files describes each file and link under root by its mode and bytes.
func files(t *testing.T, root string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if entry.Name() == ".git" || entry.Name() == ".farm" {
				return fs.SkipDir
			}
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		found[path] = fmt.Sprintf("%v %q %q", info.Mode()&(fs.ModeSymlink|0o100), content, target)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestUndoRestoresAnyTree(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, root, home := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.TempDir()
			if err := writeHome(home); err != nil {
				t.Fatal(err)
			}
			run := func(script string) {
				t.Helper()
				cmd := exec.Command("bash", "-c", script)
				cmd.Dir, cmd.Env = root, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "DO=" + randomEdits(random, 15)}
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", script, err, out)
				}
			}
			run("git init -q; git config core.autocrlf input; git commit -qm start --allow-empty\n" + randomEdits(random, 40))
			before := files(t, root)
			run("farm dispatch t --goal g --allow '**' --accept true; test $? != 2")
			after := files(t, root)
			run("farm undo t")
			if now := files(t, root); !maps.Equal(now, before) {
				t.Fatalf("after undo:\n%v\nwant:\n%v", now, before)
			}
			if maps.Equal(before, after) {
				return
			}
			run("farm undo t --redo")
			if now := files(t, root); !maps.Equal(now, after) {
				t.Fatalf("after redo:\n%v\nwant:\n%v", now, after)
			}
		})
	}
}
