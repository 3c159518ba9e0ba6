package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Restore makes each of the changes in the working files under root. Their new
// versions come from target. The caller has saved what is there now.
func (s *Store) Restore(root string, target Snapshot, changes Changes) error {
	if len(changes) == 0 {
		return nil
	}
	r := restorer{root: root, objects: &objectReader{store: s}}
	defer r.objects.close()
	if target.Modes != "" {
		encoded, err := r.objects.read(target.Modes)
		if err == nil {
			err = json.Unmarshal([]byte(encoded), &r.modes)
		}
		if err != nil {
			return err
		}
	}
	// Removals go first: a file may have to make way for a folder, or the reverse.
	for _, change := range changes {
		if !change.New.Exists() {
			if err := r.remove(change.Path); err != nil {
				return err
			}
		}
	}
	for _, change := range changes {
		if change.New.Exists() {
			if err := r.write(change.Path, change.New); err != nil {
				return fmt.Errorf("restore %s: %w", change.Path, err)
			}
		}
	}
	return nil
}

// pendingName is that of a file while it is being written. It is always the same,
// so that a restore which was cut short leaves nothing once it is finished.
const pendingName = ".farm-pending"

type restorer struct {
	root    string
	objects *objectReader
	modes   map[string]fs.FileMode
}

// remove deletes a file, and the folders that existed only for its sake.
func (r restorer) remove(file string) error {
	if err := os.Remove(filepath.Join(r.root, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if _, existed := r.modes[dir+"/"]; existed || os.Remove(filepath.Join(r.root, dir)) != nil {
			break
		}
	}
	return nil //nolint:nilerr // A folder that holds other files is to stay.
}

// makeFolders creates the folders above a file, and follows no link on the way.
func (r restorer) makeFolders(file string) error {
	dir := ""
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		dir = path.Join(dir, name)
		info, err := os.Lstat(filepath.Join(r.root, dir))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = os.Mkdir(filepath.Join(r.root, dir), r.permissions(dir+"/", 0o777))
		case err == nil && !info.IsDir():
			err = fmt.Errorf("%s is in the way: it is no folder", dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r restorer) permissions(key string, usual fs.FileMode) fs.FileMode {
	if recorded, ok := r.modes[key]; ok {
		return recorded
	}
	return usual
}

func (r restorer) write(file string, version Version) error {
	if err := r.makeFolders(file); err != nil {
		return err
	}
	target := filepath.Join(r.root, file)
	if info, err := os.Lstat(target); err == nil && info.IsDir() {
		if err := removeEmptyFolders(target); err != nil {
			return fmt.Errorf("a folder with other files is in the way: %w", err)
		}
	}
	pending := filepath.Join(filepath.Dir(target), pendingName)
	os.Remove(pending)
	err := r.create(pending, file, version)
	if err == nil {
		err = os.Rename(pending, target)
	}
	if err != nil {
		os.Remove(pending)
	}
	return err
}

// create writes a version of file under another name.
func (r restorer) create(name, file string, version Version) error {
	if version.Mode == Symlink {
		link, err := r.objects.read(version.ID)
		if err != nil {
			return err
		}
		return os.Symlink(link, name)
	}
	// The version says whether it is executable: Apply may have changed that since the modes were recorded.
	permissions := r.permissions(file, 0o666) &^ 0o111
	if version.Mode == Executable {
		permissions |= 0o100 | permissions&0o044>>2
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	// No sync: the store has the content, and a sync for each of many files takes seconds.
	return errors.Join(r.objects.copyTo(out, version.ID), out.Close())
}

func removeEmptyFolders(dir string) error {
	entries, _ := os.ReadDir(dir) // Remove says what is wrong.
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeEmptyFolders(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
