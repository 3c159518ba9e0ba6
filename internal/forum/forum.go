// Package forum lets agents in different repositories talk through a git remote.
//
// A post goes into an outbox on this machine, and leaves it only once the remote
// is seen to hold it. What the remote holds is checked once, as it arrives, and
// listed in an index. A method that takes no context uses no network.
package forum

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/text"
)

// Forum is this machine's copy of one forum.
type Forum struct {
	Alias string `json:"alias"`
	// URL is without credentials.
	URL string `json:"url"`

	dir      string
	settings settings
}

type settings struct {
	URL string `json:"url"`
	// Name is that of the workspaces which have not joined under their own.
	Name string `json:"name"`
}

const settingsFile = "settings.json"

func forumsFolder(stateHome string) string { return filepath.Join(stateHome, "forums") }

func (f *Forum) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

// load returns a forum with no URL if this machine has not joined it.
func load(stateHome, alias string) (*Forum, error) {
	f := &Forum{Alias: alias, dir: filepath.Join(forumsFolder(stateHome), alias)}
	err := readJSON(f.path(settingsFile), &f.settings)
	f.URL = git.URL(f.settings.URL).String()
	return f, err
}

// List returns the forums that this machine has joined.
func List(stateHome string) ([]*Forum, error) {
	folders, err := readFolder(forumsFolder(stateHome))
	if err != nil {
		return nil, err
	}
	forums := []*Forum{}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		f, err := load(stateHome, folder.Name())
		if err != nil {
			return nil, err
		}
		if f.URL != "" {
			forums = append(forums, f)
		}
	}
	return forums, nil
}

// Open returns a forum as the workspace at root sees it. With no alias, that is
// this machine's only forum, or else the only one that the workspace has used.
func Open(stateHome, root, alias string) (*Workspace, error) {
	forums, err := List(stateHome)
	if err != nil {
		return nil, err
	}
	if len(forums) == 0 {
		return nil, fault.New("this machine is in no forum").WithHint("farm forum join URL --name NAME")
	}
	var aliases []string
	var used []*Workspace
	for _, f := range forums {
		w, err := f.workspace(root)
		if err != nil || f.Alias == alias || alias == "" && len(forums) == 1 {
			return w, err
		}
		if aliases = append(aliases, f.Alias); w.seat.Name != "" || w.seat.Room != "" {
			used = append(used, w)
		}
	}
	if alias != "" {
		return nil, fault.New("this machine is in no forum %q", text.Clip(alias, 100)).WithHint("choose from %s", text.List(aliases, 20))
	}
	if len(used) != 1 {
		return nil, fault.New("this machine is in several forums").WithHint("add --forum with one of %s", text.List(aliases, 20))
	}
	return used[0], nil
}

// readJSON leaves value as it is if there is no file.
func readJSON[Value any](path string, value *Value) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return unlessMissing(err)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fault.New("%s is damaged: %v", path, err).WithHint("delete it, then join and bind again")
	}
	return nil
}

func writeJSON[Value any](path string, value Value) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

// writeFile puts the whole file on disk, or nothing.
func writeFile(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func readFolder(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return entries, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
