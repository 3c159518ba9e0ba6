package mux

import (
	"cmp"
	"errors"
	"os"

	"github.com/tidwall/gjson"

	"farm/internal/fault"
	"farm/internal/text"
)

func insideOrca() bool { return os.Getenv("ORCA_TERMINAL_HANDLE") != "" }

func orcaProgram() string { return cmp.Or(os.Getenv("ORCA_CLI_COMMAND"), Orca) }

// checkOrca refuses other terminals, where "orca" may be GNOME's screen reader.
func checkOrca() error {
	if !insideOrca() {
		return fault.New("this is not an Orca terminal").WithHint("run farm inside Orca, or choose another --mux")
	}
	return installed(orcaProgram())()
}

// openOrca is experimental: it follows Orca's documents and has not met the real program.
func openOrca(window Window) (string, error) {
	// The active worktree is the one around the client's folder.
	reply, err := call(window.Dir, orcaProgram(), "terminal", "create", "--worktree", "active", "--title", window.Name,
		"--command", "exec "+text.ShellWords(window.Argv...), "--json")
	if refusal := gjson.Get(reply, "error.message").String(); refusal != "" {
		return "", errors.New(refusal)
	}
	return gjson.Get(reply, "result.terminal.handle").String(), err
}
