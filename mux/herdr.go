package mux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"farm/internal/fault"
	"farm/internal/text"
)

func insideHerdr() bool { return os.Getenv("HERDR_ENV") == "1" }

// herdrProgram is the server's own binary, as the two must speak the same protocol.
func herdrProgram() string { return cmp.Or(os.Getenv("HERDR_BIN_PATH"), Herdr) }

func checkHerdr() error {
	if !insideHerdr() {
		return fault.New("this is not a herdr pane").WithHint("run farm inside herdr, or choose another --mux")
	}
	return installed(herdrProgram())()
}

// HerdrError is a refusal by herdr, or a lost connection, which has no code.
type HerdrError struct{ Code, Message string }

func (e *HerdrError) Error() string {
	return strings.TrimSuffix("herdr: "+e.Message+" ("+e.Code+")", " ()")
}

// HerdrCode returns the code of err, or "".
func HerdrCode(err error) string {
	if refusal, ok := errors.AsType[*HerdrError](err); ok {
		return refusal.Code
	}
	return ""
}

// herdr runs one of herdr's commands for as long as ctx allows.
func herdr(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, herdrProgram(), args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		refusal := gjson.GetBytes(exit.Stderr, "error")
		err = &HerdrError{Code: refusal.Get("code").Str, Message: cmp.Or(refusal.Get("message").Str, text.Line(string(exit.Stderr), 300), err.Error())}
	}
	return string(out), err
}

// askHerdr runs a command that answers at once.
func askHerdr(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	return herdr(ctx, args...)
}

// openHerdr types the command into the new pane's shell, which is all that herdr's commands offer.
func openHerdr(window Window) (string, error) {
	place := []string{"pane", "split", "--current", "--direction", "right"}
	if window.Tab { // In a pane that is split again and again, herdr misreads an agent's state.
		place = []string{"tab", "create", "--workspace", os.Getenv("HERDR_WORKSPACE_ID"), "--label", window.Name}
	}
	reply, err := askHerdr(append(place, "--cwd", window.Dir, "--no-focus")...)
	if err != nil {
		return "", err
	}
	pane := cmp.Or(gjson.Get(reply, "result.pane.pane_id").Str, gjson.Get(reply, "result.root_pane.pane_id").Str)
	_, err = askHerdr("pane", "run", pane, " exec "+text.ShellWords(window.Argv...))
	return pane, err
}

// HerdrWarnings names the integrations among those of clis that herdr wants updated.
func HerdrWarnings(clis []string) []string {
	status, err := askHerdr("integration", "status")
	if err != nil {
		return []string{fmt.Sprintf("the state of herdr's integrations is unknown: %v", err)}
	}
	var warnings []string
	for line := range strings.Lines(status) {
		cli, state, _ := strings.Cut(line, ": ")
		if slices.Contains(clis, cli) && (strings.HasPrefix(state, "outdated") || strings.HasPrefix(state, "needs repair")) {
			warnings = append(warnings, fmt.Sprintf("herdr's integration for %[1]s is outdated, so the agent's state may be misread: run `herdr integration install %[1]s`", cli))
		}
	}
	return warnings
}
