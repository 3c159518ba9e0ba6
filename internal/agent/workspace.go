package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/brief"
)

// workspace decides which files the tools may touch. Its paths are absolute and
// free of symbolic links, so a link cannot lend a file another name.
type workspace struct {
	root, brief, report string
	protected           []string
	boundary            brief.Boundary
	readOnly            bool
	keyVariable         string
}

func newWorkspace(job Job) (*workspace, error) {
	w := &workspace{boundary: job.Boundary, readOnly: job.ReadOnly, keyVariable: job.APIKeyEnv}
	var err error
	if w.root, err = filepath.EvalSymlinks(job.Root); err != nil {
		return nil, fmt.Errorf("open the project: %w", err)
	}
	if w.brief, err = w.resolve(job.Brief); err != nil {
		return nil, fmt.Errorf("find the brief: %w", err)
	}
	if w.report, err = w.resolve(job.Report); err != nil {
		return nil, fmt.Errorf("find the report: %w", err)
	}
	for _, path := range job.Protected {
		// What cannot be resolved cannot be written either.
		if resolved, err := w.resolve(path); err == nil {
			w.protected = append(w.protected, resolved)
		}
	}
	return w, nil
}

// place is a file as a name inside a folder. Opening it through os.Root keeps
// it there, even if a background command swaps in a link after the check.
type place struct {
	folder, name string
}

func (w *workspace) readable(path string) (place, error) {
	resolved, err := w.resolve(path)
	if err != nil {
		return place{}, err
	}
	if resolved == w.brief || resolved == w.report {
		return place{filepath.Dir(resolved), filepath.Base(resolved)}, nil
	}
	name, err := filepath.Rel(w.root, resolved)
	if err != nil || !filepath.IsLocal(name) {
		return place{}, fmt.Errorf("%s leads outside the project, which is %s", path, w.root)
	}
	return place{w.root, name}, nil
}

func (w *workspace) writable(path string) (place, error) {
	p, err := w.readable(path)
	if err != nil {
		return place{}, err
	}
	if reason := w.whyNotWritable(p); reason != "" {
		return place{}, fmt.Errorf("%s may not be changed: %s. If the task needs this change, stop and report \"Status: blocked\"", p.name, reason)
	}
	return p, nil
}

func (w *workspace) whyNotWritable(p place) string {
	// macOS ignores case in file names.
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	full := filepath.Join(p.folder, p.name)
	isThis := func(path string) bool { return strings.EqualFold(path, full) }
	switch {
	case full == w.report:
		return ""
	case full == w.brief:
		return "it is the brief"
	case w.readOnly:
		return "this task is read-only, and only its report may be written"
	case slices.ContainsFunc(strings.Split(p.name, "/"), isGit):
		return "it belongs to git"
	case slices.ContainsFunc(w.protected, isThis):
		return "it is protected, because the work is judged with it"
	case w.boundary.Forbids(p.name):
		return "the brief forbids it"
	case !w.boundary.Permits(p.name):
		return "the brief allows only " + strings.Join(w.boundary.Allow, ", ")
	}
	return ""
}

// resolve returns the absolute path without links. Its end need not exist.
func (w *workspace) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.root, path)
	}
	path = filepath.Clean(path)
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if target, err := os.Readlink(path); err == nil {
		return "", fmt.Errorf("%s is a link to %s, which does not exist", path, target)
	}
	parent, err := w.resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
