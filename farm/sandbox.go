package farm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"farm/internal/fault"
)

// Explain adds to an error that comes from Codex's sandbox what has to be allowed.
// The variable alone proves nothing: it stays set where a rule lifts the sandbox.
func Explain(err error) *fault.Error {
	explained := fault.From(err)
	if os.Getenv("CODEX_THREAD_ID") != "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		explained.Message = "farm cannot work inside Codex's sandbox: " + explained.Message
		explained.Hint = `run this command with sandbox_permissions "require_escalated"; or allow farm for good with the line ` +
			`prefix_rule(pattern=["farm"], decision="allow") in ~/.codex/rules/farm.rules, and call it without redirects or here-documents`
	}
	return explained
}

// checkAccess finds out, without leaving anything, whether a run could keep its records and open its socket.
func (p Project) checkAccess() error {
	dir := p.records
	for errors.Is(unix.Access(dir, unix.F_OK), fs.ErrNotExist) {
		dir = filepath.Dir(dir)
	}
	probe, err := os.CreateTemp(dir, ".farm-probe-")
	if err != nil {
		return cannotRecord(err)
	}
	listener, socket, err := listen(filepath.Base(probe.Name()))
	if err == nil {
		err = errors.Join(listener.Close(), os.Remove(socket))
	}
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

func cannotRecord(err error) error {
	return fault.New("farm cannot write its records: %w", err).WithHint("make that folder writable, or set XDG_STATE_HOME to one that is")
}
