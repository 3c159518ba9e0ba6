package worktree

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/pairs"
)

// searchPaths are the variables through which a program finds code.
var searchPaths = []string{"PATH", "PYTHONPATH", "NODE_PATH"}

// Env returns env with nothing in it that leads a program into the main checkout.
func (c Copy) Env(env []string) []string {
	var mapped []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if name == "VIRTUAL_ENV" {
			continue
		}
		if slices.Contains(searchPaths, name) {
			dirs := filepath.SplitList(value)
			for i, dir := range dirs {
				dirs[i] = c.translate(dir)
			}
			if venv := c.venv(); name == "PATH" && venv != "" {
				dirs = slices.Insert(dirs, 0, filepath.Join(venv, "bin"))
			}
			entry = name + "=" + strings.Join(dirs, string(filepath.ListSeparator))
		}
		mapped = append(mapped, entry)
	}
	return mapped
}

// translate gives a path in the main checkout, by whichever link it is named, its place in the copy.
func (c Copy) translate(path string) string {
	resolved, _ := filepath.EvalSymlinks(path) // A path that does not exist is taken as it is written.
	for _, candidate := range []string{path, resolved} {
		if rest, inside := strings.CutPrefix(candidate+"/", c.Main+"/"); inside && filepath.IsAbs(path) && !strings.HasPrefix(candidate, c.Dir) {
			return filepath.Join(c.Dir, rest)
		}
	}
	return path
}

// Retarget makes a text that names the main checkout by its absolute path name the copy.
func (c Copy) Retarget(text string) string {
	if !strings.Contains(text, c.Main) {
		return text
	}
	whole := regexp.MustCompile(regexp.QuoteMeta(c.Main) + `($|[^\w.-])`)
	return whole.ReplaceAllString(text, strings.ReplaceAll(c.Dir, "$", "$$")+"${1}")
}

var venvNames = []string{".venv", "venv", "env"}

func (c Copy) venv() string {
	for _, name := range venvNames {
		if exists(filepath.Join(c.Dir, name, "pyvenv.cfg")) {
			return filepath.Join(c.Dir, name)
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// findsMain is a Python program that prints each way by which its interpreter would import from a folder.
const findsMain = `
import importlib.metadata, json, os, sys, urllib.parse
places = sys.path[1:]
for dist in importlib.metadata.distributions():
    origin = json.loads(dist.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        places.append(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
main, copy = sys.argv[1] + "/", sys.argv[2] + "/"
print(*[p for p in (os.path.realpath(p) + "/" for p in places) if p.startswith(main) and not p.startswith(copy)])
`

// checkPython refuses a copy whose Python would import the main checkout's code,
// and so pass a broken change.
func (c Copy) checkPython(ctx context.Context) error { return importsFrom(ctx, c, c.Dir) }

// importsFrom makes that check for a project whose files are in dir.
func importsFrom(ctx context.Context, c Copy, dir string) error {
	if !slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg"}, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", "python3", "-c", findsMain, c.Main, c.Dir)
	cmd.Dir, cmd.Env = dir, c.Env(os.Environ())
	found, _ := cmd.Output() // Where there is no Python, nothing is imported.
	if places := strings.TrimSpace(string(found)); places != "" {
		return needsSetup(c.Main, "Python would import the main checkout's code from "+places)
	}
	return nil
}

func needsSetup(root, why string) error {
	return fault.New("a private copy of the project cannot be tested: %s", why).
		WithHint("add this to .farm/config.toml:\n[worktree]\nsetup = %q", pairs.SetupFor(root))
}
