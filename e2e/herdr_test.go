package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// herdr puts the script inside a herdr pane: of a real server if herdr is on
// PATH, or else of the stand-in under herdr/. Either server has an environment of its own.
func herdr(ts *testscript.TestScript, _ bool, _ []string) {
	for name, value := range map[string]string{
		"HERDR_BIN_PATH":    filepath.Join(ts.Getenv("SOURCE"), "e2e", "herdr", "herdr"),
		"HERDR_SOCKET_PATH": filepath.Join(ts.Getenv("SOCKETS"), "herdr.sock"),
	} {
		ts.Setenv(name, value)
	}
	if program, err := exec.LookPath("herdr"); err == nil {
		ts.Setenv("REAL_HERDR", program)
	}
	ts.Check(writeIfAbsent(filepath.Join(ts.Getenv("HOME"), ".config", "herdr", "config.toml"),
		"onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n[ui.sound]\nenabled = false\n"))
	ts.Check(os.MkdirAll(filepath.Join(ts.Getenv("WORK"), "fault"), 0o700))
	ts.Defer(func() { _ = ts.Exec(ts.Getenv("HERDR_BIN_PATH"), "server", "stop") }) // The script may have stopped it.
	shell(ts, false, []string{`env -i PATH=/usr/bin:/bin HOME="$HOME" SHELL=/bin/sh LANG=C.UTF-8 WORD=stale WORK="$WORK" REAL_HERDR="${REAL_HERDR-}" ` +
		`HERDR_SOCKET_PATH="$HERDR_SOCKET_PATH" "$HERDR_BIN_PATH" server </dev/null >/dev/null 2>&1 &`})
	await(ts, false, []string{`"$HERDR_BIN_PATH" workspace create --cwd "$WORK"`})
	reply := gjson.Get(ts.ReadFile("stdout"), "result.root_pane")
	ts.Setenv("HERDR_ENV", "1")
	ts.Setenv("HERDR_PANE_ID", reply.Get("pane_id").Str)
	ts.Setenv("HERDR_WORKSPACE_ID", reply.Get("workspace_id").Str)
}
