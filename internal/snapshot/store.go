// Package snapshot records the working files of a project as git trees, in an
// object store of farm's own.
//
// It reads the files itself, byte for byte. `git add` would consult the index,
// the attributes and the configuration, all of which a worker can edit to hide
// a change. The store borrows no object from the user's repository, so nothing
// done there can damage a snapshot.
package snapshot

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"farm/internal/git"
	"farm/internal/proc"
)

// Snapshot names the state of the working files at one moment.
type Snapshot struct {
	// Tree holds every file that is not ignored.
	Tree string `json:"tree"`
	// Guarded lists the ignored files that are judged all the same. The store
	// has their hashes, never their content.
	Guarded string `json:"guarded"`
	// Modes is a blob with what a tree cannot say: which files are private, and
	// which folders are empty.
	Modes string `json:"modes"`
}

// Store is a bare git repository without refs.
type Store struct {
	dir      string
	git      git.Runner
	held     map[objectID]bool // written by Patch or as Modes, and so not worth writing again
	lastDiff atomic.Pointer[rawDiff]
	syncing  background
	inUse    proc.Lock // shared with the store's other users, and against Prune
}

// Open opens the store in dir, and creates it if need be.
func Open(dir string) (*Store, error) {
	store := newStore(dir)
	var err error
	head := filepath.Join(dir, "HEAD")
	if info, missing := os.Stat(head); missing != nil || info.Size() == 0 {
		err = errors.Join(
			os.MkdirAll(store.packDir(), 0o700),
			os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
			os.WriteFile(filepath.Join(dir, "config"), []byte("[core]\n\tbare = true\n\tquotePath = false\n\tattributesFile = /dev/null\n"), 0o600),
			os.WriteFile(head, []byte("ref: refs/heads/none\n"), 0o600),
		)
	}
	if err == nil {
		store.inUse, err = proc.Share(store.lockFile())
	}
	return store, err
}

func newStore(dir string) *Store {
	return &Store{dir: dir, held: map[objectID]bool{}, git: git.Runner{Dir: dir, Env: []string{
		"GIT_DIR=" + dir, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_ATTR_NOSYSTEM=1",
	}}}
}

func (s *Store) packDir() string  { return filepath.Join(s.dir, "objects", "pack") }
func (s *Store) lockFile() string { return filepath.Join(s.dir, "in-use.lock") }

// Sync waits until all that was written is on disk.
func (s *Store) Sync() error { return s.syncing.Wait() }

// Close syncs, and lets go of the store.
func (s *Store) Close() error {
	defer s.inUse.Close()
	return errors.Join(s.Sync(), s.joinPacks())
}

// ReadBlob returns one file's content.
func (s *Store) ReadBlob(id string) (string, error) {
	return s.git.Output("cat-file", "blob", id)
}

// Paths lists the files of a tree.
func (s *Store) Paths(tree string) ([]string, error) {
	return s.git.Records("ls-tree", "-r", "-z", "--name-only", tree)
}

// objectReader reads many objects through one git process, started on first use.
type objectReader struct {
	store    *Store
	requests io.WriteCloser
	replies  *bufio.Reader
	wait     func() error
}

func (r *objectReader) start() error {
	cmd := r.store.git.Command("cat-file", "--batch")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.requests, r.replies = stdin, bufio.NewReader(stdout)
	r.wait = func() error { stdout.Close(); return cmd.Wait() }
	return nil
}

func (r *objectReader) copyTo(w io.Writer, id string) error {
	if r.requests == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprintln(r.requests, id); err != nil {
		return err
	}
	header, err := r.replies.ReadString('\n')
	if err != nil {
		return err
	}
	var echoed, kind string
	var size int64
	if _, err := fmt.Sscan(header, &echoed, &kind, &size); err != nil {
		return fmt.Errorf("the snapshot store %s lacks object %s", r.store.dir, id)
	}
	if _, err := io.CopyN(w, r.replies, size); err != nil {
		return err
	}
	_, err = r.replies.Discard(1)
	return err
}

func (r *objectReader) read(id string) (string, error) {
	var content strings.Builder
	err := r.copyTo(&content, id)
	return content.String(), err
}

func (r *objectReader) close() {
	if r.requests != nil {
		r.requests.Close()
		_ = r.wait() // Every reply was checked as it came.
	}
}
