package snapshot

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// stamp is the stat data that any write to a file changes. A program can set
// the modification time back, but not the change time.
type stamp struct {
	Changed, Modified, Size int64
	Inode                   uint64
	Mode                    uint32
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{
		Changed: stat.Ctim.Nano(), Modified: stat.Mtim.Nano(), Size: stat.Size, Inode: stat.Ino,
		Mode: uint32(stat.Mode), //nolint:unconvert // It has 16 bits on macOS.
	}
}

// settledBy reports whether any write after now is sure to change the stamp. A
// write within the same tick of the file system's clock would not.
func (s stamp) settledBy(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 { // HFS+, FAT and some network file systems
		tick = 2 * time.Second
	}
	return s.Changed < now.Add(-tick).UnixNano()
}

// standing is how a snapshot treats a file or folder.
type standing byte

const (
	omitted standing = iota
	stored
	ignored // but guarded, or a folder that may hold guarded or tracked files
)

// node is what a walk found at one path.
type node struct {
	name       string
	stamp      stamp
	id         objectID
	standing   standing
	settled    bool
	unreadable bool

	// Folders only.
	empty bool
	kids  []node // in the order of their names
	scope *scope // nil if read from the cache, whose rules may have been others
}

func (n *node) isFolder() bool { return n.stamp.Mode&unix.S_IFMT == unix.S_IFDIR }

func (n *node) unchanged(now stamp) bool { return n != nil && n.settled && n.stamp == now }

func fileMode(permissions uint32) Mode {
	if permissions&0o100 != 0 {
		return Executable
	}
	return Regular
}

// mode is Absent for pipes, sockets and devices, which no tree can hold.
func (n *node) mode() Mode {
	switch n.stamp.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return folder
	case unix.S_IFLNK:
		return Symlink
	case unix.S_IFREG:
		return fileMode(n.stamp.Mode)
	}
	return Absent
}

// kid finds an entry by its name, and tries the place where it is expected first.
func (n *node) kid(expected int, name string) *node {
	if n == nil {
		return nil
	}
	if expected < len(n.kids) && n.kids[expected].name == name {
		return &n.kids[expected]
	}
	i, found := slices.BinarySearchFunc(n.kids, name, func(kid node, name string) int { return strings.Compare(kid.name, name) })
	if !found {
		return nil
	}
	return &n.kids[i]
}

// passOver leaves out a path that vanished during the walk or may not be read,
// as git does. If an earlier snapshot has it, it shows as deleted.
func (n *node) passOver(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		n.unreadable = true
		return nil
	}
	return err
}

func sameEntry(a, b node) bool {
	return a.id == b.id && a.name == b.name && a.standing == b.standing && a.mode() == b.mode()
}

var emptyTreeID = hashObject(treeObject, nil)

// entries lists what a folder's tree holds.
func (n *node) entries() []treeEntry {
	entries := make([]treeEntry, 0, len(n.kids))
	for i := range n.kids {
		kid := &n.kids[i]
		if kid.isFolder() && kid.id != emptyTreeID || !kid.isFolder() && kid.standing == stored {
			entries = append(entries, treeEntry{name: kid.name, mode: kid.mode(), id: kid.id})
		}
	}
	return entries
}

// collect gathers, below a folder, the guarded files, and the permissions of
// empty folders and of all that others may not read.
func (n *node) collect(dir string, guarded map[string]Version, modes map[string]fs.FileMode) {
	for i := range n.kids {
		kid := &n.kids[i]
		permissions := fs.FileMode(kid.stamp.Mode).Perm()
		private := permissions&0o044 != 0o044 && kid.standing == stored
		switch {
		case kid.isFolder():
			path := dir + kid.name + "/"
			if (private || kid.empty) && path != ownFolder {
				modes[path] = permissions
			}
			kid.collect(path, guarded, modes)
		case kid.standing == ignored:
			guarded[dir+kid.name] = Version{Mode: kid.mode(), ID: kid.id.String()}
		case private:
			modes[dir+kid.name] = permissions
		}
	}
}

// unstored appends what lies in and below a folder without being part of its tree.
func (n *node) unstored(paths []string) []string {
	for _, name := range n.scope.passedOver {
		paths = append(paths, n.scope.dir+name)
	}
	for i := range n.kids {
		if kid := &n.kids[i]; kid.isFolder() {
			paths = kid.unstored(paths)
		} else if kid.standing == ignored {
			paths = append(paths, n.scope.dir+kid.name)
		}
	}
	return paths
}
