package mux

import (
	"cmp"
	"os"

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

func openHerdr(window Window) (string, error) {
	reply, err := call("", herdrProgram(), "pane", "split", "--current", "--direction", "right", "--cwd", window.Dir, "--no-focus")
	if err != nil {
		return "", err
	}
	pane := gjson.Get(reply, "result.pane.pane_id").String()
	_, err = call("", herdrProgram(), "pane", "run", pane, "exec "+text.ShellWords(window.Argv...))
	return pane, err
}
