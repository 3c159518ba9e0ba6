package snapshot

import (
	"context"
	"fmt"
	"strings"

	"farm/internal/git"
)

// Remote is a git repository through which stores exchange commits.
type Remote struct {
	store *Store
	url   git.URL
}

// Remote returns the store's way to the repository at url.
func (s *Store) Remote(url git.URL) Remote { return Remote{s, url} }

// contact has the user's git settings, unlike the store's other calls, as they hold the way to log in.
func (r Remote) contact(ctx context.Context, args ...string) (string, error) {
	return git.Runner{Dir: r.store.dir, Env: []string{"GIT_DIR=" + r.store.dir}}.Contact(ctx, r.url, args...)
}

func (r Remote) push(ctx context.Context, refspecs ...string) error {
	_, err := r.contact(ctx, append([]string{"push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--no-recurse-submodules", git.RemoteName}, refspecs...)...)
	return err
}

// Put makes a ref of the remote name a commit.
func (r Remote) Put(ctx context.Context, ref, commit string) error {
	return r.push(ctx, "+"+commit+":"+ref)
}

// Delete removes refs, also where some are gone already.
func (r Remote) Delete(ctx context.Context, refs ...string) error {
	refspecs := make([]string, len(refs))
	for i, ref := range refs {
		refspecs[i] = ":" + ref
	}
	return r.push(ctx, refspecs...)
}

// List returns the refs that start with prefix.
func (r Remote) List(ctx context.Context, prefix string) (refs []string, err error) {
	out, err := r.contact(ctx, "ls-remote", "--refs", git.RemoteName, prefix+"*")
	for line := range strings.Lines(out) {
		if _, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(ref, prefix) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// Fetch brings what a ref names into the store, but for what the commit known has, if the store holds that.
// With check set, git refuses malformed objects, such as a tree with an entry named .. or .git.
func (r Remote) Fetch(ctx context.Context, ref, known string, check bool) error {
	// One pack arrives whole or not at all. Git's upkeep would throw away all that no ref holds, which here is everything.
	args := []string{
		"-c", "fetch.unpackLimit=1", "-c", fmt.Sprint("fetch.fsckObjects=", check), "-c", "fetch.writeCommitGraph=false", "fetch", "--quiet",
		"--no-auto-maintenance", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
	}
	if r.store.Has(known) {
		args = append(args, "--negotiation-tip="+known)
	}
	_, err := r.contact(ctx, append(args, "--", git.RemoteName, ref)...)
	return err
}

// Has reports whether the store holds an object.
func (s *Store) Has(id string) bool {
	_, err := s.git.Output("cat-file", "-e", "--end-of-options", id)
	return err == nil
}

// ReadCommit returns what Commit was given.
func (s *Store) ReadCommit(id string) (tree, message string, err error) {
	commit, err := s.git.Output("cat-file", "commit", "--end-of-options", id)
	header, message, _ := strings.Cut(commit, "\n\n")
	first, _, _ := strings.Cut(header, "\n")
	return strings.TrimPrefix(first, "tree "), message, err
}
