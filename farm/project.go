// Package farm is the life of a task: its dispatch, the loop of worker turns
// and gates under a supervisor, and its verdict.
package farm

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/secret"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// ownFolder holds, inside the project, what people and workers read. No verdict rests on it.
const ownFolder = ".farm"

// Project is a folder that tasks work on.
type Project struct {
	Root string
	// records is the project's private folder under the user's state folder.
	records string
	past    func() ([]record, error) // nil unless the history is fixed
}

// Open finds the project that dir lies in. It writes nothing, unless the project was moved.
func Open(dir string) (Project, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Project{}, fault.New("find the project: %v", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Project{}, fault.New("%s is not a folder", dir)
	}
	state, err := StateHome()
	if err != nil {
		return Project{}, err
	}
	p := projectAt(findRoot(dir), state)
	return p, p.followMove()
}

func projectAt(root, state string) Project {
	key := fmt.Sprintf("%s-%.6x", SafeName(filepath.Base(root)), sha256.Sum256([]byte(root)))
	return Project{Root: root, records: filepath.Join(state, "projects", key)}
}

// findRoot prefers the top of a checkout, then a folder that farm has worked in.
// It stops short of the home folder, which some keep in git for its dotfiles.
func findRoot(dir string) string {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	marked := ""
	for up := dir; ; up = filepath.Dir(up) {
		if up == home && up != dir {
			break
		}
		if git.IsRoot(up) {
			return up
		}
		if _, err := os.Stat(filepath.Join(up, ownFolder)); err == nil && marked == "" {
			marked = up
		}
		if up == "/" {
			break
		}
	}
	if marked != "" {
		return marked
	}
	return dir
}

// StateHome is the folder of all that farm keeps for this user.
func StateHome() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "farm"), nil
	}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "farm"), nil
	}
	return "", fault.New("farm has no place for its records").WithHint("set HOME or XDG_STATE_HOME")
}

// SafeName turns any text into a task name.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	name = strings.TrimLeft(name, "-_")
	return cmp.Or(name[:min(len(name), 64)], "x")
}

func checkTaskName(task string) error {
	if SafeName(task) != task {
		return fault.New("%q is not a task name", text.Clip(task, 100)).
			WithHint("use up to 64 of a-z, 0-9, _ and -, starting with a letter or digit, such as %s", SafeName(task))
	}
	return nil
}

func (p Project) record(parts ...string) string {
	return filepath.Join(p.records, filepath.Join(parts...))
}

func (p Project) makeRecords() error {
	for _, dir := range []string{"runs", "tasks", "open"} {
		if err := os.MkdirAll(p.record(dir), 0o700); err != nil {
			return cannotRecord(err)
		}
	}
	return nil
}

func (p Project) openStore() (*snapshot.Store, error) { return snapshot.Open(p.record("store")) }

// newScanner leaves farm's records out, should they lie inside the project.
func (p Project) newScanner(store *snapshot.Store, root string, guard snapshot.Guard) *snapshot.Scanner {
	state, _ := filepath.EvalSymlinks(filepath.Dir(filepath.Dir(p.records)))
	return store.NewScanner(root, state, guard)
}

// ownFile is the path, relative to the root, of a task's file for reading.
func ownFile(task, suffix string) string { return ownFolder + "/" + task + suffix }

func briefFile(task string) string  { return ownFile(task, "-brief.md") }
func reportFile(task string) string { return ownFile(task, "-report.md") }
func logFile(task string) string    { return ownFile(task, ".log") }

const ownIgnore = "*\n!config.toml\n"

// makeOwnFolder creates or mends .farm/ under root.
func makeOwnFolder(root string) error {
	dir := filepath.Join(root, ownFolder)
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A cloned repository could make it a link, and so have farm write elsewhere.
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return fault.New("%s is not a folder", dir).WithHint("move it out of the way")
	}
	if content, _ := os.ReadFile(filepath.Join(dir, ".gitignore")); len(content) > 0 {
		return nil
	}
	return replaceFile(filepath.Join(dir, ".gitignore"), strings.NewReader(ownIgnore), 0o666)
}

// writeOwnFile writes a file under .farm/, given its path relative to root.
func writeOwnFile(root, file, content string) error {
	if err := makeOwnFolder(root); err != nil {
		return err
	}
	return replaceFile(filepath.Join(root, file), strings.NewReader(content), 0o666)
}

// replaceFile never writes through a link that stands at path. Nothing that it
// writes is worth the wait for a sync.
func replaceFile(path string, content io.Reader, permissions fs.FileMode) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(permissions))
	if err != nil {
		return err
	}
	defer pending.Cleanup()
	if _, err := io.Copy(pending.File, content); err != nil {
		return err
	}
	return errors.Join(pending.Close(), os.Rename(pending.Name(), path))
}

// replaceLink makes no temporary folder, as renameio.Symlink does: removing one waits for any sync under way.
func replaceLink(target, path string) error {
	if now, _ := os.Readlink(path); now == target {
		return nil
	}
	temp := filepath.Join(filepath.Dir(path), "."+rand.Text())
	return cmp.Or(os.Symlink(target, temp), os.Rename(temp, path))
}

// Masker knows the keys in the environment, and those in the project's .env files.
func (p Project) Masker(keyVariables ...string) secret.Masker {
	env := os.Environ()
	files, _ := fs.Glob(os.DirFS(p.Root), ".env*") // The pattern is valid.
	for _, file := range files {
		content, _ := text.ReadFile(filepath.Join(p.Root, file), 1<<20) // What is no text holds no variable.
		env = append(env, secret.Variables(content)...)
	}
	return secret.FromEnv(env, keyVariables...)
}
