package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// walk is one pass over the working files.
type walk struct {
	*Scanner
	pack    *pack
	started time.Time
	hookDir string
	spare   chan struct{} // a token for each further folder that may be read at once

	touchedMu sync.Mutex
	touched   []string
}

func newWalk(s *Scanner) *walk {
	return &walk{
		Scanner: s, pack: &pack{store: s.store}, started: time.Now(), hookDir: s.hooksInTree(),
		spare: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
}

// scope is what a folder inherits from those above it.
type scope struct {
	dir      string // with a closing slash; "" at the top
	patterns patterns
	ignored  bool
	// passedOver has the names in the folder that snapshots omit.
	passedOver []string
}

func (w *walk) run() (*node, error) {
	var stat unix.Stat_t
	if err := unix.Stat(w.root, &stat); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: w.root, Err: err}
	}
	top := &node{stamp: stampOf(&stat)}
	return top, w.folder(unix.AT_FDCWD, w.root, top, w.top, scope{})
}

// folder fills in dir, given what the last walk knew of it.
func (w *walk) folder(parent int, name string, dir, old *node, in scope) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: filepath.Join(w.root, in.dir), Err: err}
	}
	defer unix.Close(fd)

	dir.settled = dir.stamp.settledBy(w.started)
	listed := old.unchanged(dir.stamp) && old.scope != nil
	var names []string
	if listed {
		dir.scope, dir.empty = old.scope, old.empty
		for i := range old.kids {
			names = append(names, old.kids[i].name)
		}
	} else {
		if names, err = listFolder(fd); err != nil {
			return &fs.PathError{Op: "list", Path: filepath.Join(w.root, in.dir), Err: err}
		}
		dir.scope, dir.empty = w.enter(in, names), len(names) == 0
	}

	dir.kids = make([]node, len(names))
	var subfolders errgroup.Group
	for i, name := range names {
		if err = w.entry(fd, name, &dir.kids[i], old.kid(i, name), dir.scope, listed, &subfolders); err != nil {
			break
		}
	}
	if err := errors.Join(err, subfolders.Wait()); err != nil {
		return err
	}
	dir.kids = slices.DeleteFunc(dir.kids, func(kid node) bool {
		// Its permissions may change again, and this folder's stamp would not show it.
		dir.settled = dir.settled && !kid.unreadable
		return kid.name == "" || kid.unreadable
	})
	if old != nil && old.isFolder() && slices.EqualFunc(dir.kids, old.kids, sameEntry) {
		dir.id = old.id
		return nil
	}
	tree := encodeTree(dir.entries())
	dir.id = hashObject(treeObject, tree)
	return w.pack.add(dir.id, treeObject, tree)
}

func listFolder(fd int) ([]string, error) {
	var names []string
	var buffer [8 << 10]byte
	for {
		n, err := unix.ReadDirent(fd, buffer[:])
		if n <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// enter adds a folder's own ignore rules to those that it inherits.
func (w *walk) enter(in scope, names []string) *scope {
	if w.learning {
		// Of the checkouts in ignored folders, only submodules belong to the project.
		if in.dir != "" && slices.Contains(names, ".git") && (!in.ignored || w.isTracked(strings.TrimSuffix(in.dir, "/"))) {
			_ = w.learnRepo(in.dir) // A broken checkout inside the project is a folder like any other.
		}
		if slices.Contains(names, ".gitignore") {
			// Git passes over an ignore file that is a link or cannot be read.
			if file, err := os.OpenFile(filepath.Join(w.root, in.dir, ".gitignore"), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
				content, _ := io.ReadAll(file)
				file.Close()
				w.mu.Lock()
				w.rules.Files[in.dir] = string(content)
				w.mu.Unlock()
			}
		}
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	in.patterns = w.rules.enter(in.patterns, in.dir)
	return &in
}

// entry fills in kid, or leaves it without a name if the snapshot omits it.
func (w *walk) entry(dir int, name string, kid, old *node, in *scope, listed bool, subfolders *errgroup.Group) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return kid.passOver(&fs.PathError{Op: "stat", Path: in.dir + name, Err: err})
	}
	kid.stamp = stampOf(&stat)
	if listed && old.stamp.Mode&unix.S_IFMT == kid.stamp.Mode&unix.S_IFMT {
		kid.standing = old.standing
	} else {
		kid.standing = w.classify(in, name, kid)
	}
	if kid.standing == omitted {
		in.passedOver = append(in.passedOver, name)
		return nil
	}
	kid.name = name
	if !kid.isFolder() {
		return kid.passOver(w.file(dir, in.dir, kid, old))
	}
	inner := scope{dir: in.dir + name + "/", patterns: in.patterns, ignored: kid.standing == ignored}
	select {
	case w.spare <- struct{}{}:
		subfolders.Go(func() error {
			defer func() { <-w.spare }()
			return kid.passOver(w.folder(dir, name, kid, old, inner))
		})
		return nil
	default:
		return kid.passOver(w.folder(dir, name, kid, old, inner))
	}
}

const (
	ownFolder = ".farm/"
	// ConfigFile is the one file under .farm/ that snapshots cover.
	ConfigFile = ownFolder + "config.toml"
)

// classify decides how the snapshot treats a file or folder.
func (w *walk) classify(in *scope, name string, kid *node) standing {
	path := in.dir + name
	key := path
	if kid.isFolder() {
		key += "/"
	}
	if isOmitted(in.dir, name) || kid.mode() == Absent || kid.isFolder() && w.root+"/"+path == w.skip {
		return omitted
	}
	tracked := w.isTracked(key) || kid.isFolder() && w.isTracked(path) // a submodule is tracked like a file
	switch {
	case tracked && !kid.isFolder():
		return stored
	case !tracked && isLitter(name):
		return omitted
	case !in.ignored && !isLitter(name) && !in.patterns.ignore(path, name, kid.isFolder(), w.rules.FoldCase):
		return stored
	case kid.isFolder() && (tracked || key == ownFolder || strings.HasPrefix(w.hookDir, key) || w.guard.ForbidsBelow(path)):
		return ignored
	case !kid.isFolder() && (IsEnvFile(name) || path == ConfigFile || in.dir == w.hookDir && in.dir != "" || w.guard.Forbids(path)):
		return ignored
	}
	return omitted
}

// file finds a file's id, and reads the file only if its stamp has changed.
func (w *walk) file(dir int, dirPath string, kid, old *node) error {
	kid.settled = kid.stamp.settledBy(w.started)
	var known objectID // an id under which the store has content, or needs none
	if old != nil && !old.isFolder() && old.standing == kid.standing {
		if known = old.id; old.unchanged(kid.stamp) {
			kid.id = old.id
			return nil
		}
	}
	if err := w.read(dir, kid, known); err != nil {
		return fmt.Errorf("snapshot %s: %w", dirPath+kid.name, err)
	}
	if kid.id != known || kid.stamp != old.stamp {
		w.touchedMu.Lock()
		w.touched = append(w.touched, dirPath+kid.name)
		w.touchedMu.Unlock()
	}
	return nil
}

// largeFile is the size from which a file is streamed.
const largeFile = 1 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (w *walk) read(dir int, kid *node, known objectID) error {
	content, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(content)
	content.Reset()
	if kid.mode() == Symlink {
		var target [unix.PathMax]byte
		n, err := unix.Readlinkat(dir, kid.name, target[:])
		if err != nil {
			return err
		}
		content.Write(target[:n])
	} else {
		// Without O_NONBLOCK, a file that has just become a pipe would hang the walk.
		fd, err := unix.Openat(dir, kid.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if kid.stamp.Size >= largeFile {
			return w.readLarge(descriptor(fd), kid, known)
		}
		if _, err := content.ReadFrom(io.LimitReader(descriptor(fd), kid.stamp.Size)); err != nil {
			return err
		}
	}
	if kid.id = hashObject(blobObject, content.Bytes()); w.needsNoCopy(kid, known) {
		return nil
	}
	return w.pack.add(kid.id, blobObject, content.Bytes())
}

func (w *walk) needsNoCopy(kid *node, known objectID) bool {
	return kid.id == known || kid.standing == ignored || w.inStore[kid.id]
}

func (w *walk) readLarge(file descriptor, kid *node, known objectID) (err error) {
	if kid.standing == ignored || known != (objectID{}) || w.inStore != nil {
		sum := newObjectHash(blobObject, kid.stamp.Size)
		if _, err := io.Copy(sum, io.LimitReader(file, kid.stamp.Size)); err != nil {
			return err
		}
		if kid.id = objectID(sum.Sum(nil)); w.needsNoCopy(kid, known) {
			return nil
		}
		if _, err := unix.Seek(int(file), 0, io.SeekStart); err != nil {
			return err
		}
	}
	kid.id, err = w.pack.addLarge(file, kid.stamp.Size)
	return err
}

// descriptor reads a file without the system calls that os.NewFile adds to each.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}
