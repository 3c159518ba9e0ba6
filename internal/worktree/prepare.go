package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/pairs"
)

// manifests are the files whose change calls for a new setup.
var manifests = []string{
	"package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "pyproject.toml", "setup.py", "setup.cfg",
	"uv.lock", "poetry.lock", "requirements.txt", "requirements-dev.txt", "Gemfile.lock", "composer.lock", "go.sum", "Cargo.lock",
}

// Files in the copy's .git folder that say how it was prepared.
const (
	stampFile    = "farm-prepared"
	providedFile = "farm-provided"
)

// Supplies are what a copy needs beyond its tree.
type Supplies struct {
	pairs.Worktree
	// Mirror takes the main checkout's dependencies where there is no setup command.
	// They are shared by hard links, so it is for a copy in which no worker works.
	Mirror   bool
	Runner   gate.Runner
	Progress func(line string)
}

// Prepare gives a checked-out copy the files and dependencies that git does not hold.
func (c Copy) Prepare(ctx context.Context, supplies Supplies) error {
	if err := c.copyFiles(supplies.Copy); err != nil {
		return err
	}
	var folders []string
	if supplies.Mirror && supplies.Setup == "" {
		folders = dependencyFolders(c.Main)
	}
	stamp := c.gitFile(stampFile)
	if done, _ := os.ReadFile(stamp); bytes.Equal(done, c.describeNeeds(supplies.Setup, folders)) &&
		!slices.ContainsFunc(folders, func(folder string) bool { return !exists(filepath.Join(c.Dir, folder)) }) {
		if supplies.Mirror {
			return c.checkPython(ctx)
		}
		return nil
	}
	needs := c.describeNeeds(supplies.Setup, folders) // before the setup, which may write a lock file
	err := os.RemoveAll(stamp)
	for _, folder := range folders {
		err = errors.Join(err, c.mirror(folder, true))
	}
	if err == nil && supplies.Setup != "" {
		supplies.Progress("setup: " + supplies.Setup)
		err = c.provide(ctx, supplies)
	}
	if err == nil {
		err = c.checkPython(ctx)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(stamp, needs, 0o600)
}

func (c Copy) describeNeeds(setup string, mirrored []string) []byte {
	sum := sha256.New()
	fmt.Fprint(sum, setup, mirrored)
	provided := c.provided()
	for _, name := range manifests {
		if content, err := os.ReadFile(filepath.Join(c.Dir, name)); err == nil && setup != "" && !slices.Contains(provided, name) {
			sum.Write(content)
		}
	}
	for _, folder := range mirrored {
		describeFolder(sum, filepath.Join(c.Main, folder))
	}
	return sum.Sum(nil)
}

// provide runs the setup command, and notes what it has made.
func (c Copy) provide(ctx context.Context, supplies Supplies) error {
	provided := c.provided()
	before, err := c.untracked()
	if err != nil {
		return err
	}
	if err := c.setUp(ctx, supplies.Setup, supplies.Runner); err != nil {
		return err
	}
	after, err := c.untracked()
	made := slices.DeleteFunc(after, func(file string) bool { return slices.Contains(before, file) && !slices.Contains(provided, file) })
	return errors.Join(err, os.WriteFile(c.gitFile(providedFile), []byte(strings.Join(made, "\x00")), 0o600))
}

// CheckSupplies refuses a project whose gates could not run in a pooled copy, or would test the main checkout from there.
func CheckSupplies(ctx context.Context, root string, settings pairs.Worktree, commands string) error {
	if settings.Setup != "" {
		return nil
	}
	for _, folder := range append([]string{"node_modules"}, venvNames...) {
		installed := folder == "node_modules" && exists(filepath.Join(root, folder)) || exists(filepath.Join(root, folder, "pyvenv.cfg"))
		if installed && slices.Contains(dependencyFolders(root), folder) {
			return needsSetup(root, "it has its dependencies in "+folder+", which git does not hold, and no setup command")
		}
	}
	manifest, _ := os.ReadFile(filepath.Join(root, "package.json")) // Most projects have none.
	if gjson.GetBytes(manifest, "[dependencies,devDependencies,workspaces]").Raw != "[]" && len(manifest) > 0 &&
		regexp.MustCompile(`\b(npm|npx|node|pnpm|yarn|bun)\b`).MatchString(commands) && !exists(filepath.Join(root, "node_modules")) {
		return needsSetup(root, "package.json has dependencies, and there is no setup command")
	}
	return importsFrom(ctx, Copy{Main: root, Dir: "/nowhere"}, root)
}

func (c Copy) setUp(ctx context.Context, command string, runner gate.Runner) error {
	script, err := gate.Parse(command)
	if err != nil {
		return fmt.Errorf("[worktree] setup: %w", err)
	}
	runner.Dir, runner.Env = c.Dir, c.Env(runner.Env)
	result, err := runner.Run(ctx, script)
	if err == nil && result.ExitCode != 0 {
		err = fault.New("the setup command `%s` exited %d:\n%s", command, result.ExitCode, result.Output).
			WithHint("correct setup under [worktree] in .farm/config.toml; it ran in %s", c.Dir)
	}
	return err
}

// copyFiles brings the files that [worktree] copy names. One that is missing is optional.
func (c Copy) copyFiles(patterns []string) error {
	for _, pattern := range patterns {
		matches, err := doublestar.Glob(os.DirFS(c.Main), path.Clean(pattern), doublestar.WithNoFollow())
		for _, match := range matches {
			// A cloned repository could point a link at the user's keys.
			if target, _ := filepath.EvalSymlinks(filepath.Join(c.Main, match)); !strings.HasPrefix(target, c.Main+"/") {
				return fault.New("[worktree] copy: %s leads out of the project", match).WithHint("take it off the list, and make it in setup")
			}
			err = errors.Join(err, c.mirror(match, false))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dependencyFolders lists the ignored folders of root that hold installed packages.
func dependencyFolders(root string) []string {
	ignored, _ := git.Runner{Dir: root}.Records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") // A folder outside git has none.
	for i := range ignored {
		ignored[i] = strings.TrimSuffix(ignored[i], "/")
	}
	return slices.DeleteFunc(ignored, func(folder string) bool {
		return path.Base(folder) != "node_modules" && !exists(filepath.Join(root, folder, "pyvenv.cfg"))
	})
}

// describeFolder writes what changes when a package is installed or removed.
func describeFolder(w io.Writer, folder string) {
	marks, _ := doublestar.Glob(os.DirFS(folder), "{*,lib/*/site-packages}")
	for _, mark := range marks {
		if info, err := os.Stat(filepath.Join(folder, mark)); err == nil && !strings.HasPrefix(mark, ".vite") && mark != ".cache" {
			fmt.Fprint(w, mark, info.ModTime().UnixNano())
		}
	}
}

// mirror replaces a file or folder of the copy by the main checkout's, with all
// that names the main checkout made to name the copy. With share set, the other files are hard links.
func (c Copy) mirror(name string, share bool) error {
	from, err := filepath.EvalSymlinks(filepath.Join(c.Main, name))
	if err != nil {
		return err
	}
	inCopy, err := os.OpenRoot(c.Dir) // The checked-out tree may have links on the way.
	if err != nil {
		return err
	}
	defer inCopy.Close()
	if err := errors.Join(inCopy.RemoveAll(name), inCopy.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		target := filepath.Join(c.Dir, name, source[len(from):])
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			if err != nil {
				return err
			}
			// A relative link that leaves the project would find nothing from the copy.
			if resolved := filepath.Join(filepath.Dir(source), link); !filepath.IsAbs(link) && !strings.HasPrefix(resolved, c.Main+"/") {
				link = resolved
			}
			return os.Symlink(c.Retarget(link), target)
		case !entry.Type().IsRegular(), share && !mayNameMain(source) && os.Link(source, target) == nil:
			return nil
		}
		return c.copyFile(source, target)
	})
}

// mayNameMain picks the files in which installers write absolute paths: launchers and editable installs.
func mayNameMain(file string) bool {
	return slices.Contains([]string{"bin", ".bin", "site-packages"}, filepath.Base(filepath.Dir(file))) || filepath.Base(file) == "direct_url.json"
}

func (c Copy) copyFile(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if mayNameMain(source) && !bytes.Contains(content, []byte{0}) {
		content = []byte(c.Retarget(string(content)))
	}
	return os.WriteFile(target, content, info.Mode().Perm())
}
