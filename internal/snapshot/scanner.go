package snapshot

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"farm/internal/git"
)

// Guard says which ignored files are judged besides .env files and git hooks.
type Guard interface {
	Forbids(path string) bool
	ForbidsBelow(dir string) bool
}

// Scanner takes snapshots of one folder, all under the same ignore rules. It
// remembers each file's stat data, so that a later snapshot reads only what changed.
type Scanner struct {
	store *Store
	root  string
	guard Guard
	skip  string // farm's own state, should it lie inside the folder

	mu       sync.RWMutex // guards rules and tracked while learning
	rules    Rules
	tracked  map[string]bool // judged whatever the rules say; folders end in a slash
	learning bool            // the next snapshot is the first, and collects the rules

	inStore map[objectID]bool // some of the files that need not be stored again
	top     *node
	touched []string
	unsaved bool
}

// NewScanner returns a scanner that freezes the rules which its first snapshot finds.
func (s *Store) NewScanner(root, skip string, guard Guard) *Scanner {
	return &Scanner{
		store: s, root: root, skip: skip, guard: guard, learning: true,
		rules: Rules{Files: map[string]string{}, Repos: map[string]string{}},
	}
}

// Follow makes a new scanner go on under the rules that base was taken under.
func (s *Scanner) Follow(rules Rules, base Snapshot) error {
	s.rules, s.learning = rules, false
	if _, err := os.Stat(s.cacheFile()); err == nil {
		paths, err := s.store.Paths(base.Tree)
		s.track("", paths)
		return err
	}
	// Every file will be read, as in a new copy. Most are in the store already.
	records, err := s.store.git.Records("ls-tree", "-r", "-z", base.Tree)
	s.inStore = make(map[objectID]bool, len(records))
	for i, record := range records {
		var entry string
		entry, records[i], _ = strings.Cut(record, "\t")
		id, _ := parseID(entry[strings.LastIndexByte(entry, ' ')+1:]) // git wrote it.
		s.inStore[id] = true
	}
	s.track("", records)
	return err
}

// Rules returns the frozen rules.
func (s *Scanner) Rules() Rules { return s.rules }

// Touched lists the files that were written between the last two snapshots,
// also those that got the content they already had.
func (s *Scanner) Touched() []string { return s.touched }

// Unstored lists the files and folders that the last snapshot met, and left out of its tree.
func (s *Scanner) Unstored() []string { return s.top.unstored(nil) }

func (s *Scanner) track(dir string, paths []string) {
	if len(s.tracked) == 0 {
		s.tracked = make(map[string]bool, len(paths)+len(paths)/8)
	}
	for _, path := range paths {
		path = dir + path
		for path != "" && !s.tracked[path] {
			s.tracked[path] = true
			path = path[:strings.LastIndexByte(path[:len(path)-1], '/')+1]
		}
	}
}

func (s *Scanner) isTracked(path string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tracked[path]
}

// learnRepo records what the checkout at dir tracks and excludes.
func (s *Scanner) learnRepo(dir string) error {
	root := filepath.Join(s.root, dir)
	var paths []string
	var listing errgroup.Group
	listing.Go(func() (err error) { paths, err = git.Repo{Root: root}.Tracked(); return err })
	repo, excludes, foldCase, err := git.Excludes(root)
	if err := errors.Join(err, listing.Wait()); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.track(dir, paths)
	s.rules.Repos[dir] = excludes
	if dir == "" {
		s.rules.FoldCase, s.rules.Hooks = foldCase, repo.Hooks
	}
	return nil
}

// Take records the working files as they are now.
func (s *Scanner) Take() (Snapshot, error) {
	var learning errgroup.Group
	if s.learning && git.IsRoot(s.root) {
		learning.Go(func() error { return s.learnRepo("") })
	}
	if s.top == nil {
		s.top = s.loadCache()
	}
	if err := learning.Wait(); err != nil {
		return Snapshot{}, err
	}
	w := newWalk(s)
	top, err := w.run()
	var shot Snapshot
	if err == nil {
		shot, err = s.describe(top, w.pack)
	}
	if err := w.pack.finish(err); err != nil {
		return Snapshot{}, err
	}
	s.top, s.touched, s.learning = top, w.touched, false
	s.unsaved = s.unsaved || len(w.touched) > 0 || w.pack.file != nil
	return shot, nil
}

// describe adds to the tree of the files what lies beside it.
func (s *Scanner) describe(top *node, out *pack) (Snapshot, error) {
	guarded, err := s.hooks()
	if err != nil {
		return Snapshot{}, err
	}
	modes := map[string]fs.FileMode{}
	top.collect("", guarded, modes)
	shot := Snapshot{Tree: top.id.String()}
	if shot.Guarded, err = patchTree(&objectReader{store: s.store}, out, EmptyTree, guarded); err != nil || len(modes) == 0 {
		return shot, err
	}
	encoded, err := json.Marshal(modes)
	if err != nil {
		return Snapshot{}, err
	}
	id, err := out.addOnce(blobObject, encoded)
	shot.Modes = id.String()
	return shot, err
}

// hooks hashes the git hooks. They go by their usual path wherever they lie,
// unless that is among the working files, where the walk finds them.
func (s *Scanner) hooks() (map[string]Version, error) {
	hooks := map[string]Version{}
	if s.rules.Hooks == "" || s.hooksInTree() != "" {
		return hooks, nil
	}
	entries, _ := os.ReadDir(s.rules.Hooks) // Git runs no hook from a folder that it cannot list.
	for _, entry := range entries {
		path := filepath.Join(s.rules.Hooks, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || strings.HasSuffix(path, ".sample") {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		hooks[".git/hooks/"+entry.Name()] = Version{Mode: fileMode(uint32(info.Mode().Perm())), ID: hashObject(blobObject, content).String()}
	}
	return hooks, nil
}

// hooksInTree is the hooks' folder, with a closing slash, if it lies among the working files.
func (s *Scanner) hooksInTree() string {
	dir, inside := strings.CutPrefix(s.rules.Hooks+"/", s.root+"/")
	if !inside || strings.HasPrefix(dir, ".git/") {
		return ""
	}
	return dir
}
