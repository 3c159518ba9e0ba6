package git

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// URL is the address of a remote repository. It may hold credentials.
type URL string

// RemoteName stands for the URL in the arguments of Contact, so that no command line shows it.
const RemoteName = "farm"

// Contact runs git against a remote, with no way to ask a question. An Error has no credentials in it.
func (r Runner) Contact(ctx context.Context, remote URL, args ...string) (string, error) {
	r.Env = slices.Concat(r.Env, []string{"FARM_REMOTE_URL=" + string(remote), "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never"})
	cmd := r.Command(append([]string{"--config-env=remote." + RemoteName + ".url=FARM_REMOTE_URL"}, args...)...)
	var stdout, stderr strings.Builder
	// In a session of its own, ssh finds no terminal to prompt on. Its control master may keep stderr open.
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = &stdout, &stderr, &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return "", err
	}
	stop := context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // It may just have ended.
	defer stop()
	switch err := cmd.Wait(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	return "", &Error{Command: subcommand(args), ExitCode: cmd.ProcessState.ExitCode(), Stderr: remote.Hide(strings.TrimSpace(stderr.String()))}
}

// credentials returns what may be secret in an address: all before the host, and the query.
// It does not parse, as a mistyped URL must not be printed either.
func (u URL) credentials() (user, query string) {
	_, rest, isURL := strings.Cut(string(u), "://")
	if !isURL {
		return "", ""
	}
	user = rest[:strings.LastIndexByte(rest, '@')+1]
	if start := strings.IndexByte(rest[len(user):], '?'); start >= 0 {
		query = rest[len(user)+start:]
	}
	return user, query
}

// String is the address without its credentials.
func (u URL) String() string {
	user, query := u.credentials()
	return strings.TrimSuffix(strings.Replace(string(u), user, "", 1), query)
}

// Hide covers the URL's credentials in a text. A long user name may be a token.
func (u URL) Hide(s string) string {
	user, query := u.credentials()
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
