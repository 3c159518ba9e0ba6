package proc

import (
	"os"
	"os/exec"
	"sync"
)

// Self returns the path of this program, for starting more of it.
var Self = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
})

// Bash finds the shell also under the short PATH that a git client gives its hooks.
func Bash() string {
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/bash"
}
