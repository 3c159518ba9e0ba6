package mux

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"farm/internal/proc"
)

// ShellCommand is the hidden command that gives a herdr pane the caller's environment.
const ShellCommand = "_shell"

// HerdrAgent is an agent that herdr has started in a pane.
type HerdrAgent struct {
	Pane string `json:"pane"`
	Name string `json:"name"`
	// Shell is the id of the pane's first process.
	Shell int `json:"shell"`
}

// OpenHerdrPane opens a pane whose shell has env, and nothing from the user's
// shell files: an alias there could add a flag that skips approvals. The
// environment travels in a file under private, as a command line is public.
func OpenHerdrPane(ctx context.Context, window Window, env []string, private string) (HerdrAgent, error) {
	file := filepath.Join(private, "pane.env")
	if err := os.WriteFile(file, []byte(strings.Join(env, "\x00")), 0o600); err != nil {
		return HerdrAgent{}, err
	}
	defer os.Remove(file)
	window.Argv = []string{proc.Self(), ShellCommand, file}
	pane, err := openHerdr(window)
	agent := HerdrAgent{Pane: pane, Name: agentName(window.Name)}
	if err != nil {
		return agent, err
	}
	taken := func() error {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return fmt.Errorf("the shell in pane %s did not run farm's command", pane)
	}
	if err := retry(ctx, 30*time.Second, taken, func(error) bool { return true }); err != nil {
		return agent, err
	}
	agent.Shell, err = agent.shell()
	return agent, err
}

// agentName fits herdr's rule for names. Its random end keeps it apart from the
// agents of earlier runs, which herdr brings back after a restart.
func agentName(window string) string {
	return window[:min(len(window), 25)] + "-" + strings.ToLower(rand.Text()[:6])
}

func retry(ctx context.Context, limit time.Duration, try func() error, again func(error) bool) error {
	for deadline := time.Now().Add(limit); ; {
		err := try()
		if err == nil || !again(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// BecomeShell is the pane's side of OpenHerdrPane.
func BecomeShell(envFile string) error {
	data, err := os.ReadFile(envFile)
	if err != nil {
		return err
	}
	describesPane := func(entry string) bool {
		return strings.HasPrefix(entry, "HERDR_") || strings.HasPrefix(entry, "TERM") || strings.HasPrefix(entry, "COLORTERM=")
	}
	env := slices.DeleteFunc(strings.Split(string(data), "\x00"), func(entry string) bool {
		return describesPane(entry) || strings.HasPrefix(entry, "TMUX") || strings.HasPrefix(entry, "BASH_FUNC_") || strings.HasPrefix(entry, "PROMPT_COMMAND=")
	})
	env = append(env, slices.DeleteFunc(os.Environ(), func(entry string) bool { return !describesPane(entry) })...)
	if err := os.Remove(envFile); err != nil {
		return err
	}
	return syscall.Exec(proc.Bash(), []string{"bash", "--noprofile", "--norc", "+o", "history", "+H"}, env)
}

func (a HerdrAgent) shell() (int, error) {
	reply, err := askHerdr("pane", "process-info", "--pane", a.Pane)
	return int(gjson.Get(reply, "result.process_info.shell_pid").Int()), err
}

// Start starts the agent. It is no error if the agent waits at a login or trust screen.
func (a *HerdrAgent) Start(ctx context.Context, kind string, args []string) error {
	err := retry(ctx, 15*time.Second, func() error {
		_, err := herdr(ctx, slices.Concat([]string{"agent", "start", a.Name, "--kind", kind, "--pane", a.Pane, "--"}, args)...)
		if HerdrCode(err) == "agent_name_taken" {
			a.Name = agentName(a.Name[:len(a.Name)-7])
		}
		return err
	}, func(err error) bool { // With these, nothing was typed.
		return HerdrCode(err) == "agent_pane_busy" || HerdrCode(err) == "agent_name_taken"
	})
	if HerdrCode(err) == "agent_not_ready" {
		return nil
	}
	return err
}

// Prompt sends one line, and returns when herdr takes the agent for idle or blocked.
func (a HerdrAgent) Prompt(ctx context.Context, line string) error {
	_, err := herdr(ctx, "agent", "prompt", a.Name, line, "--wait")
	return err
}

// HerdrState is herdr's reading of an agent, which is a hint and no more.
type HerdrState struct {
	Status string // idle, done, working, blocked or unknown
	Change int64  // counts the changes of Status
}

// ErrGone says that an agent, its pane or its server has ended.
var ErrGone = errors.New("the agent is gone")

// State asks after the agent. Any error but ErrGone may pass.
func (a HerdrAgent) State() (HerdrState, error) {
	// After a restart herdr may revive the agent under its name, without farm's flags or environment.
	if a.Shell != 0 && syscall.Kill(a.Shell, 0) != nil {
		return HerdrState{}, fmt.Errorf("%w: its pane was closed, or herdr was restarted", ErrGone)
	}
	reply, err := askHerdr("agent", "get", a.Name)
	if code := HerdrCode(err); code == "agent_not_found" || code == "pane_not_found" {
		return HerdrState{}, fmt.Errorf("%w: it has exited", ErrGone)
	}
	agent := gjson.Get(reply, "result.agent")
	return HerdrState{Status: agent.Get("agent_status").Str, Change: agent.Get("state_change_seq").Int()}, err
}

// Screen returns what the pane shows, or "". Reading more than that would scroll the agent's view.
func (a HerdrAgent) Screen() string {
	screen, err := askHerdr("agent", "read", a.Name, "--source", "visible")
	if err != nil {
		screen, _ = askHerdr("pane", "read", a.Pane, "--source", "visible") // The agent may be gone, or the pane too.
	}
	return screen
}

// Exists reports whether the pane is still this agent's. Ids come back after a restart.
func (a HerdrAgent) Exists() bool {
	if shell, err := a.shell(); err == nil && shell == a.Shell {
		return true
	}
	reply, err := askHerdr("agent", "get", a.Name)
	return err == nil && gjson.Get(reply, "result.agent.pane_id").Str == a.Pane
}

// Close closes the pane, if it is still this agent's.
func (a HerdrAgent) Close() error {
	if !a.Exists() {
		return nil
	}
	_, err := askHerdr("pane", "close", a.Pane)
	return err
}
