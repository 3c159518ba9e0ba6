package farm

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/proc"
	"farm/pairs"
)

// The hidden commands by which farm starts a supervisor. The first only starts
// the second and exits: an agent host that ends a slow command also kills all
// that still descends from it.
const (
	DetachCommand    = "_detach"
	SuperviseCommand = "_supervise"
)

// The files that a supervisor inherits. Both are ready before it starts, so
// there is no moment at which the run looks dead or cannot be reached.
const (
	lockFD = 3 + iota
	listenerFD
)

// launch starts a supervisor, which takes over the task's lock.
func (r *Run) launch(lock proc.Lock) error {
	program, err := r.supervisorProgram()
	if err != nil {
		return err
	}
	listener, socket, err := listen(r.ID)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.WriteFile(r.project.record("open", r.Task), nil, 0o600); err != nil {
		return err
	}
	if err := r.add(Event{Kind: Launched, Socket: socket}); err != nil {
		return err
	}
	crashes, err := os.OpenFile(r.file("supervisor.err"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer crashes.Close()
	cmd := exec.Command(program, DetachCommand, r.dir)
	cmd.Dir, cmd.Stderr, cmd.ExtraFiles = r.Root, crashes, []*os.File{lock.File, listener}
	cmd.Env = pairs.WithoutHostMarkers(git.WithoutRepoVars(os.Environ()))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("start the supervisor (see %s): %w", crashes.Name(), err)
	}
	r.live = true
	return nil
}

// Detach is the first of the two hidden commands.
func Detach(runDir string) error {
	cmd := exec.Command(proc.Self(), SuperviseCommand, runDir)
	cmd.Stderr, cmd.ExtraFiles = os.Stderr, []*os.File{os.NewFile(lockFD, "lock"), os.NewFile(listenerFD, "listener")}
	return cmd.Start()
}

// runtimeDir is a private folder that depends on no variable, and is short: the path of a socket may have only about 100 bytes.
func runtimeDir() (string, error) {
	dir := fmt.Sprintf("/tmp/farm-%d", os.Getuid())
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Getuid() || info.Mode() != fs.ModeDir|0o700 {
		return "", fault.New("%s is not a private folder of this user", dir).WithHint("remove it")
	}
	return dir, nil
}

// listen opens a run's control socket.
func listen(runID string) (*os.File, string, error) {
	dir, err := runtimeDir()
	if err != nil {
		return nil, "", err
	}
	socket := filepath.Join(dir, runID)
	os.Remove(socket) // A supervisor that was killed leaves its socket behind.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	listener.SetUnlinkOnClose(false)
	file, err := listener.File()
	return file, socket, err
}
