package mux

import (
	"os"
	"slices"
	"strings"
)

// tmuxSession takes the windows of a caller that is not inside tmux.
const tmuxSession = "farm"

// insideTmux asks the server, as $TMUX outlives it.
func insideTmux() bool {
	if os.Getenv("TMUX") == "" {
		return false
	}
	_, err := call("", Tmux, "list-panes", "-t", os.Getenv("TMUX_PANE"))
	return err == nil
}

func openTmux(window Window) (string, error) {
	// The folder is the client's own, as tmux would expand a # in the value of -c.
	tmux := func(command ...string) (string, error) {
		argv := slices.Concat([]string{Tmux, "-u"}, command, []string{"-d", "-n", window.Name, "-P", "-F", "#{pane_id}", "--"})
		for _, word := range window.Argv {
			if rest, found := strings.CutSuffix(word, ";"); found {
				word = rest + `\;` // or it would end the tmux command
			}
			argv = append(argv, word)
		}
		return call(window.Dir, argv...)
	}
	if insideTmux() {
		return tmux("new-window")
	}
	// Another caller may create the session, or its last window may close, between the two calls.
	var pane string
	var err error
	for range 3 {
		if pane, err = tmux("new-session", "-s", tmuxSession, "-x", "120", "-y", "40"); err == nil {
			break
		}
		if pane, err = tmux("new-window", "-t", "="+tmuxSession+":"); err == nil {
			break
		}
	}
	return pane, err
}
