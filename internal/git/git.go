// Package git is farm's one door to the git program.
package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"farm/internal/fault"
)

// Runner runs git in one folder.
type Runner struct {
	Dir string
	Env []string // added to the cleaned environment
}

// Error is a git command that ran and failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s exited %d: %s", e.Command, e.ExitCode, e.Stderr)
}

// Command prepares git, for a caller that streams its input or output.
func (r Runner) Command(args ...string) *exec.Cmd {
	// A file system monitor would be a daemon started, or a hook run, by farm.
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(WithoutRepoVars(os.Environ()),
		[]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C"}, r.Env)
	return cmd
}

// Output returns what git prints.
func (r Runner) Output(args ...string) (string, error) { return r.Feed(nil, args...) }

// Feed returns what git prints, given stdin.
func (r Runner) Feed(stdin io.Reader, args ...string) (string, error) {
	var stdout strings.Builder
	err := r.Stream(stdin, &stdout, args...)
	return stdout.String(), err
}

// Stream connects git to stdin and stdout.
func (r Runner) Stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := r.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: subcommand(args), ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return fault.New("git is not on PATH").WithHint("install git 2.39 or later")
	}
	return err
}

func subcommand(args []string) string {
	return args[max(0, slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") }))]
}

// Records returns the NUL-ended records that git prints under -z.
func (r Runner) Records(args ...string) ([]string, error) {
	out, err := r.Output(args...)
	if err != nil || out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// Lookup is Output for the commands that exit 1 to say "there is none".
func (r Runner) Lookup(args ...string) (string, error) {
	out, err := r.Output(args...)
	if failed, ok := errors.AsType[*Error](err); ok && failed.ExitCode == 1 {
		return "", nil
	}
	return strings.TrimSuffix(out, "\n"), err
}

// repoVars are the variables of `git rev-parse --local-env-vars` that point git
// at one repository. GIT_CONFIG_COUNT is not among them: it is how users and CI
// jobs configure git for all repositories.
var repoVars = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_DIR",
	"GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX",
	"GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE",
	"GIT_WORK_TREE",
}

// WithoutRepoVars drops what a hook inherits from git. A test suite that calls
// git with those variables set writes into the repository being committed to.
func WithoutRepoVars(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repoVars, name)
	})
}

// LeaveHook takes out of this process's environment all that git gives to a hook.
func LeaveHook() error {
	var err error
	if path, found := strings.CutPrefix(os.Getenv("PATH"), os.Getenv("GIT_EXEC_PATH")+":"); found {
		err = os.Setenv("PATH", path)
	}
	for _, name := range append([]string{
		"GIT_AUTHOR_DATE", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_NAME", "GIT_EDITOR", "GIT_EXEC_PATH", "GIT_REFLOG_ACTION",
	}, repoVars...) {
		err = errors.Join(err, os.Unsetenv(name))
	}
	return err
}
