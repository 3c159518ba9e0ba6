package forum

import (
	"context"
	"errors"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/text"
)

const (
	gitFolder = "git"
	branch    = "main"

	// fetchedRefs mirror the remote's branches, whatever they hold.
	fetchedRefs = "refs/farm/fetched/"
	// acceptedRef is the last commit that was checked and indexed.
	acceptedRef = "refs/farm/accepted"
	// replacedRefs are what `join --force` has taken out of acceptedRef.
	replacedRefs = "refs/farm/replaced/"
)

func (f *Forum) git() git.Runner {
	return git.Runner{Dir: f.dir, Env: []string{"GIT_DIR=" + f.path(gitFolder)}}
}

// fetch takes all branches, as only that tells an empty remote from one that holds something else.
func (f *Forum) fetch(ctx context.Context) error {
	return f.contact(ctx, "fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		git.RemoteName, "+refs/heads/*:"+fetchedRefs+"*")
}

func (f *Forum) push(ctx context.Context, commit string) error {
	return f.contact(ctx, "push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", git.RemoteName, commit+":refs/heads/"+branch)
}

func (f *Forum) contact(ctx context.Context, args ...string) error {
	_, err := f.git().Contact(ctx, git.URL(f.settings.URL), args...)
	if failed, ok := errors.AsType[*git.Error](err); ok {
		return f.diagnose(args[0], failed.Stderr)
	}
	if err != nil && ctx.Err() != nil {
		return outOfTime(ctx)
	}
	return err
}

func outOfTime(ctx context.Context) error {
	return &undelivered{Retry, fault.New("gave up waiting for the forum: %v", context.Cause(ctx)).
		WithHint("try `farm forum sync` later, or with a longer --timeout")}
}

var errLostRace = errors.New("another push came first")

// diagnose goes by git's words, in the C locale, as its exit status is the same for all of these.
func (f *Forum) diagnose(command, stderr string) error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
	}
	cause := fault.New("git %s with %s failed: %s", command, f.URL, text.Line(stderr, 400))
	switch {
	case says("Authentication failed", "could not read Username", "could not read Password", "error: 401", "error: 403", "HTTP 401", "HTTP 403",
		"Permission denied", "Permission to", "Host key verification failed", "access denied", "hook declined", "not allowed to", "read only"):
		return &undelivered{AuthFailed, cause.WithHint("give git access that needs no prompt (a credential helper or an ssh agent), then run `farm forum sync`")}
	case command == "push" && says("[rejected]", "cannot lock ref", "failed to update ref", "incorrect old value", "reference already exists"):
		return errLostRace
	case says("error: 5", "error: 429", "HTTP 5", "HTTP 429", "[remote rejected]", "hung up unexpectedly"):
		return &undelivered{Retry, cause.WithHint("try `farm forum sync` later")}
	}
	return &undelivered{Local, cause.WithHint("run `farm forum sync` once the remote can be reached")}
}
