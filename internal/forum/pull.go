package forum

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/git"
)

const (
	markerFile    = "forum.json"
	formatName    = "farm-forum"
	formatVersion = 1
)

// pull follows the remote, provided that it has only grown.
func (x *exchange) pull(ctx context.Context) error {
	remote, empty, err := x.look(ctx)
	switch {
	case err != nil:
		return err
	case x.tip == remote && (empty || remote != ""):
		return nil
	case x.tip == "":
		err = x.checkFormat(remote)
	default:
		err = x.checkOnlyGrown(remote)
	}
	if err != nil {
		return err
	}
	return x.accept(remote)
}

// look fetches, and sets the tip. It returns the commit of the remote's forum
// branch, if it has that, and whether it has no branch at all.
func (x *exchange) look(ctx context.Context) (remote string, empty bool, err error) {
	if err := x.fetch(ctx); err != nil {
		return "", false, err
	}
	listing, err := x.git().Output("for-each-ref", "--format=%(refname) %(objectname)", acceptedRef, fetchedRefs)
	refs := map[string]string{}
	for line := range strings.Lines(listing) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = commit
	}
	x.tip = refs[acceptedRef]
	delete(refs, acceptedRef)
	return refs[fetchedRefs+branch], len(refs) == 0, err
}

func (x *exchange) checkFormat(commit string) error {
	var marker struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if commit != "" {
		// A file that is missing or is no JSON leaves the format empty.
		err := x.readBlobs([]string{commit + ":" + markerFile}, func(_ int, content []byte, _ error) { _ = json.Unmarshal(content, &marker) })
		if err != nil {
			return err
		}
	}
	if marker.Format != formatName {
		return &undelivered{Invalid, fault.New("%s holds something other than a forum", x.URL).WithHint("create an empty repository for the forum")}
	}
	if marker.Version != formatVersion {
		return &undelivered{Invalid, fault.New("the forum has format version %d, and this farm reads version %d", marker.Version, formatVersion).
			WithHint("update farm")}
	}
	return nil
}

func (x *exchange) checkOnlyGrown(remote string) error {
	const orAccept = ", or take the remote as it is with `farm forum join URL --name NAME --force`"
	rewritten := &undelivered{Conflict, fault.New("the history of %s was rewritten: it no longer has commit %.12s", x.URL, x.tip).
		WithHint("have that commit restored on %s"+orAccept, branch)}
	if remote == "" {
		return rewritten
	}
	_, err := x.git().Output("merge-base", "--is-ancestor", x.tip, remote)
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.ExitCode == 1 {
		return rewritten
	} else if err != nil {
		return err
	}
	changed, err := x.git().Records("diff-tree", "-r", "-z", "--name-only", "--diff-filter=DMT", x.tip, remote)
	for _, file := range changed {
		if isRecordPath(file) || file == markerFile {
			return &undelivered{Conflict, fault.New("%s was edited or deleted in %s, whose files never change", file, x.URL).
				WithHint("have that change reverted" + orAccept)}
		}
	}
	return err
}

// A file is one that a commit has added.
type file struct {
	path, blob string
	commit     int // counted from the tip
}

// added lists the record files between the tip and commit, oldest first, each as it was first written.
func (x *exchange) added(commit string) ([]file, error) {
	span := commit
	if x.tip != "" {
		span = x.tip + ".." + commit
	}
	commits, err := x.git().Output("rev-list", "--reverse", "--topo-order", span)
	if err != nil {
		return nil, err
	}
	// No pathspec: matching one costs more than the few other files do.
	changes, err := x.git().Feed(strings.NewReader(commits), "diff-tree", "--stdin", "--root", "-r", "-z")
	if err != nil {
		return nil, err
	}
	var files []file
	seen, position := map[string]bool{}, 0
	for fields := strings.Split(changes, "\x00"); len(fields) > 2; fields = fields[2:] {
		if !strings.HasPrefix(fields[0], ":") { // A commit's id comes before its changes.
			fields, position = fields[1:], position+1
		}
		change, path := strings.Fields(fields[0]), fields[1]
		mode, blob, status := change[1], change[3], change[4]
		switch {
		case !strings.HasPrefix(path, recordsFolder+"/"):
		case status != "A" || seen[path]:
			x.skip(path, errors.New("it was changed later, and only its first version counts"))
		case !strings.HasPrefix(mode, "100"):
			x.skip(path, errors.New("it is a link, not a file"))
		case !isRecordPath(path):
			x.skip(path, errors.New("its path is not that of an id"))
		default:
			files = append(files, file{path, blob, position})
		}
		seen[path] = true
	}
	return files, nil
}

// accept indexes what commit adds. The ref moves last, so a killed accept is done again.
func (x *exchange) accept(commit string) error {
	files, err := x.added(commit)
	if err != nil {
		return err
	}
	blobs := make([]string, len(files))
	for i, file := range files {
		blobs[i] = file.blob
	}
	var entries []entry
	commitOf := map[string]int{}
	err = x.readRecords(blobs, func(i int, r record, err error) {
		if err == nil && recordPath(r.ID) != files[i].path {
			err = errors.New("its id is not that of its path")
		}
		if err != nil {
			x.skip(files[i].path, err)
			return
		}
		entries = append(entries, entry{Header: r.Header, Blob: blobs[i]})
		commitOf[r.ID] = files[i].commit
	})
	if err != nil {
		return err
	}
	// Clocks count only where history gives no order, as in a forum copied by one commit.
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(commitOf[a.ID], commitOf[b.ID]), a.Time.Compare(b.Time))
	})
	if err := x.addToIndex(entries); err != nil {
		return err
	}
	if err := x.clearOutbox(entries); err != nil {
		return err
	}
	x.tip = commit
	_, err = x.git().Output("update-ref", acceptedRef, commit)
	return err
}

func (x *exchange) clearOutbox(arrived []entry) error {
	waiting, err := x.outbox()
	x.Received += len(arrived)
	for _, r := range waiting {
		if slices.ContainsFunc(arrived, func(e entry) bool { return e.ID == r.ID }) {
			x.Sent, x.Received = x.Sent+1, x.Received-1
			err = errors.Join(err, os.Remove(x.outboxFile(r.ID)))
		}
	}
	return err
}
