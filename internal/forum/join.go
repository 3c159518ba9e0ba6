package forum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/text"
)

// JoinRequest names a forum, and the workspace's part in it.
type JoinRequest struct {
	URL   string `arg:"" help:"The forum's git remote. An empty one is set up."`
	Name  string `required:"" placeholder:"NAME" help:"The name that this workspace posts under."`
	Role  string `placeholder:"ROLE" help:"What it works on, for the list of members."`
	Alias string `placeholder:"ALIAS" help:"This machine's name for the forum, if it is in several."`
	Force bool   `help:"Take the remote as it is, after a conflict or a move. Unsent posts and read marks are kept."`
}

// Join makes the workspace at root a member. A relative path for a URL is taken from root.
func Join(ctx context.Context, stateHome, root string, request JoinRequest) (*Workspace, Outcome, error) {
	alias, address := cmp.Or(request.Alias, "default"), request.URL
	if err := cmp.Or(checkName("a member's name", request.Name), checkName("an alias", alias)); err != nil {
		return nil, Outcome{}, err
	}
	if address == "" || address[0] == '-' || text.Plain(address) != address || strings.Contains(address, "\n") {
		return nil, Outcome{}, fault.New("that is not a git URL").WithHint("give what you would give to `git clone`")
	}
	if host, _, _ := strings.Cut(address, "/"); host == "" {
		address = filepath.Clean(address)
	} else if !strings.Contains(host, ":") {
		address = filepath.Join(root, address)
	}
	f, err := load(stateHome, alias)
	if err != nil {
		return nil, Outcome{}, err
	}
	if f.URL != "" && f.URL != git.URL(address).String() && !request.Force {
		return nil, Outcome{}, fault.New("the alias %s stands for %s", alias, f.URL).WithHint("choose another --alias; if the forum has moved, add --force")
	}
	f.URL, f.settings = git.URL(address).String(), settings{URL: address, Name: cmp.Or(f.settings.Name, request.Name)}
	w, err := f.workspace(root)
	if err := cmp.Or(err, os.MkdirAll(forumsFolder(stateHome), 0o700)); err != nil {
		return nil, Outcome{}, err
	}
	var outcome Outcome
	f.exchange(ctx, &outcome, func(x *exchange, ctx context.Context) error {
		if err := x.connect(ctx, request.Force); err != nil {
			return err
		}
		if err := w.enrol(Member{request.Name, text.Line(w.clean(request.Role), maxTitleBytes)}); err != nil {
			return err
		}
		return x.sync(ctx)
	})
	return w, outcome, nil
}

// connect saves the settings only once the remote has proved to be empty or a forum.
func (x *exchange) connect(ctx context.Context, afresh bool) error {
	_, err := os.Stat(x.path(settingsFile))
	isNew := err != nil
	if err = x.makeFolders(); err == nil && (afresh || isNew) { // A first join may have been killed.
		err = x.startOver(ctx)
	}
	if err == nil {
		err = x.pull(ctx)
	}
	if err == nil {
		return writeJSON(x.path(settingsFile), x.settings)
	}
	if failed, ok := errors.AsType[*undelivered](err); ok && failed.delivery == Retry {
		failed.cause.Hint = "join again; a large forum may need a longer --timeout"
	} else if ok && (failed.delivery == Local || failed.delivery == AuthFailed) {
		failed.cause.Hint = "check the URL, and that git reaches it with no prompt; then join again"
	}
	if isNew {
		return errors.Join(err, os.RemoveAll(x.path(gitFolder)), os.RemoveAll(x.path(indexFolder)))
	}
	return err
}

func (f *Forum) makeFolders() error {
	for _, folder := range []string{indexFolder, outboxFolder, workspacesFolder} {
		if err := os.MkdirAll(f.path(folder), 0o700); err != nil {
			return err
		}
	}
	_, err := f.git().Output("init", "--quiet", "--bare", "--template=")
	return err
}

// startOver has the next pull take the remote as it is, provided that it is empty or
// a forum. The history that was accepted keeps a ref, as this may be its last copy.
func (x *exchange) startOver(ctx context.Context) error {
	remote, empty, err := x.look(ctx)
	if err == nil && !empty {
		err = x.checkFormat(remote)
	}
	if err == nil && x.tip != "" {
		_, err = x.git().Feed(strings.NewReader(fmt.Sprintf("update %s%s %[2]s\ndelete %s\n", replacedRefs, x.tip, acceptedRef)), "update-ref", "--stdin")
	}
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(x.path(indexFolder)), os.Mkdir(x.path(indexFolder), 0o700))
}

// enrol keeps a member's role if no new one is given.
func (w *Workspace) enrol(member Member) error {
	members, err := w.Members()
	if err := cmp.Or(err, w.changeSeat(func(s *seat) { s.Name = member.Name })); err != nil {
		return err
	}
	if slices.ContainsFunc(members, func(known Member) bool { return known == member || known.Name == member.Name && member.Role == "" }) {
		return nil
	}
	_, err = w.enqueue(record{Header: Header{Kind: kindMember, Author: member.Name, Role: member.Role}})
	return err
}
