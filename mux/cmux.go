package mux

import (
	"os"
	"strings"

	"farm/internal/text"
)

func insideCmux() bool { return os.Getenv("CMUX_WORKSPACE_ID") != "" }

// openCmux is experimental: it follows cmux's documents and has not met the real program.
func openCmux(window Window) (string, error) {
	reply, err := call("", Cmux, "new-workspace", "--name", window.Name, "--cwd", window.Dir,
		"--command", "exec "+text.ShellWords(window.Argv...), "--focus", "false")
	return strings.TrimPrefix(reply, "OK "), err
}
