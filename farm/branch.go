package farm

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// Branch is a branch that farm has made on request.
type Branch struct {
	Branch  string `json:"branch"`
	Commits int    `json:"commits"`
	Head    string `json:"head"`
}

// ExportBranch makes a commit for each merged task, on top of the commit that the work started from.
// It runs no hook, signs nothing, and touches neither the index nor the working files.
func (p Project) ExportBranch(q LandRequest) (Branch, error) {
	r, err := p.toLand(q)
	if err != nil {
		return Branch{}, err
	}
	index := r.file(fmt.Sprint("export-", os.Getpid()))
	defer os.Remove(index)
	e := exporter{repo: git.Runner{Dir: p.Root, Env: []string{"GIT_INDEX_FILE=" + index}}, Branch: Branch{Branch: q.Branch, Head: r.origin.Heads[""]}}
	if _, err := e.repo.Output("check-ref-format", "refs/heads/"+q.Branch); err != nil || !git.IsRoot(p.Root) {
		return Branch{}, fault.New("a branch named %q cannot be made here", q.Branch).WithHint("it takes a git repository, and a name such as farm/logger")
	}
	if taken, _ := e.repo.Lookup("rev-parse", "--quiet", "--verify", "refs/heads/"+q.Branch); taken != "" {
		return Branch{}, fault.New("the branch %s exists", q.Branch).WithHint("choose another name")
	}
	if err := r.withStore(func(store *snapshot.Store) error { return e.export(store, r) }); err != nil {
		return Branch{}, err
	}
	_, err = e.repo.Output("-c", "core.hooksPath=/dev/null", "update-ref", "refs/heads/"+q.Branch, e.Head, "")
	return e.Branch, err
}

type exporter struct {
	Branch
	repo git.Runner
	tree string
}

func (e *exporter) export(store *snapshot.Store, r *Run) (err error) {
	if e.Head != "" {
		if _, err := e.repo.Output("read-tree", e.Head); err != nil {
			return err
		}
	}
	if e.tree, err = e.repo.Lookup("write-tree"); err != nil {
		return err
	}
	for _, landed := range r.earlier {
		if e.holds(store, landed) {
			continue
		}
		// Of a file that has changed since it landed, only its present state counts.
		moved, err := store.Diff(landed.To(), r.ready.From)
		if err == nil {
			err = e.exportSteps(store, r, landed, moved.ByPath())
		}
		if err != nil {
			return err
		}
	}
	return e.exportSteps(store, r, *r.ready, nil)
}

func (e *exporter) exportSteps(store *snapshot.Store, r *Run, work Ready, moved map[string]snapshot.Change) error {
	all, err := store.Diff(work.From, work.To())
	if err != nil {
		return err
	}
	for dir := range r.origin.Heads {
		if inside := all.Where(func(c snapshot.Change) bool { return dir != "" && strings.HasPrefix(c.Path, dir) }); len(inside) > 0 {
			return fault.New("%s lies in a repository of its own, so no commit here can hold it", inside[0].Path).WithHint("land it without --branch")
		}
	}
	// Where a task built on the user's uncommitted edit, that edit is no part of the task's commit.
	users := all.Stored().Reversed()
	for i, change := range users {
		if since, ok := moved[change.Path]; ok {
			users[i] = since
		}
	}
	if err := e.commit(store, users, "Uncommitted work that the tasks built on"); err != nil {
		return err
	}
	from := work.From
	for _, step := range work.Steps {
		changes, err := store.Diff(from, step.Tree)
		if err != nil {
			return err
		}
		changes = changes.Stored().Where(func(c snapshot.Change) bool { _, ok := moved[c.Path]; return !ok })
		if err := e.commit(store, changes, fmt.Sprintf("%s: %s\n\n%s\n", step.Task, text.Line(step.Goal, 60), step.Goal)); err != nil {
			return err
		}
		from = step.Tree
	}
	return nil
}

// holds reports whether the user has committed work since it landed.
func (e *exporter) holds(store *snapshot.Store, work Ready) bool {
	changes, err := store.Diff(work.From, work.To())
	if err != nil || e.Head == "" {
		return false
	}
	committed, err := e.repo.IDs(e.Head, changes.Stored().Paths())
	return err == nil && !slices.ContainsFunc(changes.Stored(), func(c snapshot.Change) bool { return committed[c.Path] != c.New.ID })
}

// commit commits the new side of changes, if that changes anything.
func (e *exporter) commit(store *snapshot.Store, changes snapshot.Changes, message string) error {
	var entries strings.Builder
	for _, change := range changes {
		id := strings.Repeat("0", len(e.tree))
		if change.New.Exists() {
			content, err := store.ReadBlob(change.New.ID)
			filters := "--path=" + change.Path
			if change.New.Mode == snapshot.Symlink {
				filters = "--no-filters"
			}
			if err == nil {
				id, err = e.repo.Feed(strings.NewReader(content), "hash-object", "-w", "--stdin", filters)
			}
			if err != nil {
				return err
			}
		}
		fmt.Fprintf(&entries, "%o %s\t%s\x00", change.New.Mode, strings.TrimSpace(id), change.Path)
	}
	if _, err := e.repo.Feed(strings.NewReader(entries.String()), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	tree, err := e.repo.Lookup("write-tree")
	if err != nil || tree == e.tree {
		return err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if e.Head != "" {
		args = append(args, "-p", e.Head)
	}
	head, err := e.repo.Feed(strings.NewReader(message), args...)
	e.Head, e.tree, e.Commits = strings.TrimSpace(head), tree, e.Commits+1
	return err
}
