package git

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Stage is the index that is about to be committed.
type Stage struct {
	git Runner
	// Tree is the tree that the commit will have.
	Tree string
	// Touched has the staged id of each path that the commit changes, and "" for a deletion.
	Touched map[string]string
	// File is the staged content of the file that ReadStage was asked for, or nil if that is not tracked.
	File *string
}

// ReadStage reads the index of the checkout at root. Inside a hook that is the
// one which git names: `commit -a` and `commit PATH` each build their own.
func ReadStage(root, file string) (Stage, error) {
	stage := Stage{git: Runner{Dir: root}, Touched: map[string]string{}}
	if index := os.Getenv("GIT_INDEX_FILE"); index != "" {
		stage.git.Env = []string{"GIT_INDEX_FILE=" + index}
	}
	read := func(object string) {
		if content, missing := stage.git.Output("cat-file", "blob", object); missing == nil {
			stage.File = &content
		}
	}
	var writing errgroup.Group
	writing.Go(func() (err error) { stage.Tree, err = stage.git.Lookup("write-tree"); return err })
	writing.Go(func() error { read("HEAD:" + file); return nil }) // Few commits touch it, and this need not wait for the tree.
	// Unlike diff-index, this also works before the first commit.
	records, err := stage.git.Records("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
	if err := errors.Join(writing.Wait(), err); err != nil {
		return Stage{}, err
	}
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(pair[0])
		if stage.Touched[pair[1]] = fields[3]; fields[4] == "D" {
			stage.Touched[pair[1]] = ""
		}
	}
	if _, touched := stage.Touched[file]; touched {
		stage.File = nil
		read(stage.Tree + ":" + file)
	}
	return stage, nil
}

// Edited lists the tracked files that differ from the index.
func (s Stage) Edited() ([]string, error) {
	return s.git.Records("-c", "core.trustctime=true", "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=none")
}

// MatchesFiles reports whether the working files, ignored ones aside, are exactly what is staged.
func (s Stage) MatchesFiles() (bool, error) {
	var edited []string
	var comparing errgroup.Group
	comparing.Go(func() (err error) { edited, err = s.Edited(); return err })
	listed, err := s.git.Records("ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
	if err := errors.Join(comparing.Wait(), err); err != nil || len(edited) > 0 {
		return false, err
	}
	return !slices.ContainsFunc(listed, func(record string) bool {
		switch tag, path := record[0], record[2:]; {
		case tag == 'H', tag == '?' && strings.HasPrefix(path, ".farm/"):
			return false
		case tag == 'S': // Absent, it lies outside a sparse checkout. Present, git does not look at it.
			_, err := os.Lstat(filepath.Join(s.git.Dir, path))
			return err == nil
		}
		return true
	}), nil
}

// PathsPerCommand keeps a command line below the system's limit.
const PathsPerCommand = 500

// IDs returns the id that each of paths has in a tree or commit, if it is there.
func (r Runner) IDs(tree string, paths []string) (map[string]string, error) {
	ids := map[string]string{}
	for some := range slices.Chunk(paths, PathsPerCommand) {
		records, err := r.Records(append([]string{"--no-replace-objects", "ls-tree", "-r", "-z", tree, "--"}, some...)...)
		if err != nil {
			return ids, err
		}
		for _, record := range records {
			entry, path, _ := strings.Cut(record, "\t")
			ids[path] = entry[strings.LastIndexByte(entry, ' ')+1:]
		}
	}
	return ids, nil
}

// IDAfterFilters returns the id that `git add` would give a file with this path and content.
func (r Runner) IDAfterFilters(path, content string) (string, error) {
	id, err := r.Feed(strings.NewReader(content), "hash-object", "--stdin", "--path="+path)
	return strings.TrimSpace(id), err
}
