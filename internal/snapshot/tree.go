package snapshot

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Mode is what a git tree knows of a file's type and permissions.
type Mode uint32

// The modes of tree entries.
const (
	Absent     Mode = 0
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	folder     Mode = 0o40000
)

// EmptyTree is the tree with no files, which git knows without being given it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Version is one state of a file. The zero Version says that it does not exist.
type Version struct {
	Mode Mode   `json:"mode"`
	ID   string `json:"id"`
}

// Exists reports whether there is a file.
func (v Version) Exists() bool { return v.Mode != Absent }

type treeEntry struct {
	name string
	mode Mode
	id   objectID
}

// sortName is the name by which git orders an entry.
func (e treeEntry) sortName() string {
	if e.mode == folder {
		return e.name + "/"
	}
	return e.name
}

func encodeTree(entries []treeEntry) []byte {
	slices.SortFunc(entries, func(a, b treeEntry) int { return strings.Compare(a.sortName(), b.sortName()) })
	var tree []byte
	for _, entry := range entries {
		tree = append(strconv.AppendUint(tree, uint64(entry.mode), 8), ' ')
		tree = append(append(append(tree, entry.name...), 0), entry.id[:]...)
	}
	return tree
}

func (r *objectReader) readTree(id string) (map[string]treeEntry, error) {
	entries := map[string]treeEntry{}
	if id == EmptyTree {
		return entries, nil
	}
	tree, err := r.read(id)
	for err == nil && tree != "" {
		header, rest, _ := strings.Cut(tree, "\x00")
		mode, name, _ := strings.Cut(header, " ")
		var bits uint64
		bits, err = strconv.ParseUint(mode, 8, 32)
		entry := treeEntry{name: name, mode: Mode(bits)}
		tree = rest[copy(entry.id[:], rest):]
		entries[name] = entry
	}
	return entries, err
}

// patchTree returns tree with the given files set to the given versions.
func patchTree(reader *objectReader, out *pack, tree string, files map[string]Version) (string, error) {
	if len(files) == 0 {
		return tree, nil
	}
	entries, err := reader.readTree(tree)
	if err != nil {
		return "", err
	}
	below := map[string]map[string]Version{}
	for path, version := range files {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case nested:
			if below[name] == nil {
				below[name] = map[string]Version{}
			}
			below[name][rest] = version
		case version.Exists():
			id, err := parseID(version.ID)
			if err != nil {
				return "", err
			}
			entries[name] = treeEntry{name: name, mode: version.Mode, id: id}
		case entries[name].mode != folder:
			delete(entries, name)
		}
	}
	for name, nested := range below {
		old := EmptyTree
		if entries[name].mode == folder {
			old = entries[name].id.String()
			delete(entries, name)
		}
		patched, err := patchTree(reader, out, old, nested)
		if err != nil {
			return "", err
		}
		if patched != EmptyTree {
			id, _ := parseID(patched)
			entries[name] = treeEntry{name: name, mode: folder, id: id}
		}
	}
	id, err := out.addOnce(treeObject, encodeTree(slices.Collect(maps.Values(entries))))
	return id.String(), err
}

// Apply returns the snapshot that from becomes when each of the changes is made.
func (s *Store) Apply(from Snapshot, changes []Change) (Snapshot, error) {
	reader := &objectReader{store: s}
	defer reader.close()
	return s.apply(reader, from, changes)
}

func (s *Store) apply(reader *objectReader, from Snapshot, changes []Change) (Snapshot, error) {
	files, guarded := map[string]Version{}, map[string]Version{}
	for _, change := range changes {
		if change.Guarded {
			guarded[change.Path] = change.New
		} else {
			files[change.Path] = change.New
		}
	}
	out := &pack{store: s}
	var err error
	if from.Tree, err = patchTree(reader, out, from.Tree, files); err == nil {
		from.Guarded, err = patchTree(reader, out, from.Guarded, guarded)
	}
	return from, out.finish(err)
}
