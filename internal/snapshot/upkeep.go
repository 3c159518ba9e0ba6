package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"farm/internal/proc"
)

// background is work that any goroutine may add to, or wait for.
type background struct {
	mu      sync.Mutex
	pending []func() error
}

func (b *background) Go(work func() error) {
	result := sync.OnceValue(work)
	go result() //nolint:errcheck // Wait gets the same result.
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, result)
}

func (b *background) Wait() (err error) {
	b.mu.Lock()
	pending := slices.Clone(b.pending)
	b.mu.Unlock()
	for _, result := range pending {
		err = errors.Join(err, result())
	}
	return err
}

// maxPacks bounds the index files that each git command has to open.
const maxPacks = 40

func (s *Store) joinPacks() error {
	files, err := os.ReadDir(s.packDir())
	if err != nil || len(files) < 2*maxPacks {
		return err
	}
	lock, err := proc.TryLock(filepath.Join(s.dir, "repack.lock"))
	if errors.Is(err, proc.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	// A geometric repack joins packs without asking what is reachable, which here is nothing.
	_, err = s.git.Output("repack", "--geometric=2", "-d", "-n", "--quiet", "--window=0")
	return err
}

// Prune rewrites the store in dir, compressed, with only the snapshots that are
// needed. It does nothing while the store is open anywhere.
func Prune(dir string, needed func() ([]Snapshot, error)) error {
	s := newStore(dir)
	lock, err := proc.Seize(s.lockFile())
	if errors.Is(err, proc.ErrLocked) || errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	shots, err := needed()
	if err != nil {
		return err
	}
	var roots []string
	for _, shot := range shots {
		roots = append(roots, shot.Tree, shot.Guarded, shot.Modes)
	}
	roots = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(roots))), func(id string) bool { return id == "" })
	// The blobs of a guarded tree are absent by design.
	name, err := s.git.Feed(strings.NewReader(strings.Join(append(roots, EmptyTree), "\n")+"\n"), "-c", "core.fsync=pack,pack-metadata", "pack-objects",
		"--revs", "--missing=allow-any", "--no-reuse-object", "--compression=1", "--quiet", filepath.Join(s.packDir(), "pack"))
	if err != nil {
		return err
	}
	// The stat caches go first, as they vouch for objects.
	for _, pattern := range []string{"stat-*", "objects/pack/*", "objects/??"} {
		files, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are valid.
		for _, file := range files {
			if err == nil && !strings.Contains(file, strings.TrimSpace(name)) {
				err = os.RemoveAll(filepath.Join(dir, file))
			}
		}
	}
	return err
}
