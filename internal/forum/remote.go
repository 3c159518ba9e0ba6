package forum

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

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
		"forum", "+refs/heads/*:"+fetchedRefs+"*")
}

func (f *Forum) push(ctx context.Context, commit string) error {
	return f.contact(ctx, "push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "forum", commit+":refs/heads/"+branch)
}

// contact runs git against the remote, with no way to ask a question.
func (f *Forum) contact(ctx context.Context, args ...string) error {
	runner := f.git()
	runner.Env = append(runner.Env, "FARM_FORUM_URL="+f.settings.URL, "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	cmd := runner.Command(append([]string{"--config-env=remote.forum.url=FARM_FORUM_URL"}, args...)...)
	var stderr strings.Builder
	// In a session of its own, ssh finds no terminal to prompt on. Its control master may keep stderr open.
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = &stderr, &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // It may just have ended.
	defer stop()
	err := cmd.Wait()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return outOfTime(ctx)
	}
	return f.diagnose(args[0], stderr.String())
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
	cause := fault.New("git %s with %s failed: %s", command, f.URL, text.Line(f.hideCredentials(stderr), 400))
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

// credentials returns what may be secret in an address: all before the host, and the query.
// It does not parse, as a mistyped URL must not be printed either.
func credentials(address string) (user, query string) {
	_, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return "", ""
	}
	user = rest[:strings.LastIndexByte(rest, '@')+1]
	if start := strings.IndexByte(rest[len(user):], '?'); start >= 0 {
		query = rest[len(user)+start:]
	}
	return user, query
}

// WithoutCredentials returns a URL as it may be printed, and any other word as it is.
func WithoutCredentials(address string) string {
	user, query := credentials(address)
	return strings.TrimSuffix(strings.Replace(address, user, "", 1), query)
}

// hideCredentials covers those of the forum's URL. A long user name may be a token.
func (f *Forum) hideCredentials(s string) string {
	user, query := credentials(f.settings.URL)
	name, password, _ := strings.Cut(strings.TrimSuffix(user, "@"), ":")
	s = strings.ReplaceAll(s, "://"+user, "://")
	secrets := []string{query}
	for _, part := range []string{password, name} {
		if len(part) >= 16 || part == password && len(part) >= 6 { // Shorter ones would blot out ordinary words.
			decoded, _ := url.PathUnescape(part) // If it is not encoded, there is no second form.
			secrets = append(secrets, part, decoded)
		}
	}
	for _, secret := range secrets {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, "[masked]")
		}
	}
	return s
}
