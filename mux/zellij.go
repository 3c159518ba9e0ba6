package mux

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"farm/internal/proc"
)

// zellijSession takes the windows of a caller that is not inside zellij.
const zellijSession = "farm"

// zellijLayout is zellij's default tab around one program. The folder is an
// argument of sh, as zellij would expand a $ in a cwd or a command.
const zellijLayout = `layout {
	pane size=1 borderless=true { plugin location="tab-bar"; }
	pane name=%s command="sh" close_on_exit=true { args %s; }
	pane size=1 borderless=true { plugin location="status-bar"; }
}
`

func insideZellij() bool { return os.Getenv("ZELLIJ_SESSION_NAME") != "" }

// openZellij returns the tab's name, as zellij tells no id. It cannot help taking the focus.
func openZellij(window Window) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	layout := filepath.Join(cache, "farm", "zellij.kdl")
	if err := os.MkdirAll(filepath.Dir(layout), 0o700); err != nil {
		return "", err
	}
	// Calls at the same time make zellij overlook its own session.
	lock, err := proc.AwaitLock(context.Background(), layout+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	args := append([]string{"-c", `cd "$0" && exec "$@"`, window.Dir}, window.Argv...)
	if err := os.WriteFile(layout, fmt.Appendf(nil, zellijLayout, kdlStrings(window.Name), kdlStrings(args...)), 0o600); err != nil {
		return "", err
	}
	session := os.Getenv("ZELLIJ_SESSION_NAME")
	if !insideZellij() {
		session = zellijSession
		// This fails if the session is there already, and any other failure shows in the next call.
		_, _ = call(window.Dir, Zellij, "attach", "--create-background", session)
	}
	// The lock does not hold back calls by the user or by other programs.
	for range 3 {
		if err = newZellijTab(session, window.Name, layout); err == nil {
			break
		}
	}
	return window.Name, err
}

func newZellijTab(session, name, layout string) error {
	reply, err := call("", Zellij, "--session", session, "action", "new-tab", "--name", name, "--layout", layout)
	if strings.Contains(reply, "[Created ") { // It answers an unknown session with a list of the others, and may exit 0.
		return fmt.Errorf("there is no session %q", session)
	}
	return err
}

func kdlStrings(words ...string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + escape.Replace(word) + `"`
	}
	return strings.Join(quoted, " ")
}
