package forum

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"farm/internal/fault"
	"farm/internal/proc"
	"farm/internal/secret"
	"farm/internal/text"
)

// Workspace is a forum as one project folder takes part in it.
type Workspace struct {
	*Forum
	// Masker cleans what is posted. It starts out knowing the keys in the environment.
	Masker secret.Masker

	key  string
	seat seat
}

// A seat is what a workspace has chosen. It stays on the machine.
type seat struct {
	Name string `json:"name,omitempty"`
	Room string `json:"room,omitempty"`
	// Watches says, of rooms and threads, whether the inbox wants them.
	Watches map[string]bool `json:"watches"`
}

const workspacesFolder = "workspaces"

func (f *Forum) workspace(root string) (*Workspace, error) {
	w := &Workspace{
		Forum: f, Masker: secret.FromEnv(os.Environ()),
		key: fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))), seat: seat{Watches: map[string]bool{}},
	}
	return w, readJSON(w.file(".json"), &w.seat)
}

func (w *Workspace) file(suffix string) string { return w.path(workspacesFolder, w.key+suffix) }

// Name is the author of what the workspace posts.
func (w *Workspace) Name() string { return cmp.Or(w.seat.Name, w.settings.Name) }

// lock orders changes to the seat and the read marks. Nobody holds it across the network.
func (w *Workspace) lock() (proc.Lock, error) {
	lock, err := proc.AwaitLock(context.Background(), w.file(".lock"))
	if err != nil {
		return lock, err
	}
	if err = readJSON(w.file(".json"), &w.seat); err != nil {
		lock.Close()
	}
	return lock, err
}

// changeSeat has the next inbox look through all messages again, as it may now want older ones.
func (w *Workspace) changeSeat(change func(*seat)) error {
	lock, err := w.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unlessMissing(os.Remove(w.cursorFile())); err != nil {
		return err
	}
	change(&w.seat)
	return writeJSON(w.file(".json"), w.seat)
}

// Bind ties the workspace to a room, which it creates if need be.
func (w *Workspace) Bind(ctx context.Context, room string) Outcome {
	if err := checkName("a room", room); err != nil {
		return Refuse(err).Outcome
	}
	if err := w.changeSeat(func(s *seat) { s.Room = room }); err != nil {
		return Refuse(err).Outcome
	}
	if w.checkRoom(room) == nil {
		return w.Sync(ctx)
	}
	// Should another member have made it meanwhile, the first record counts.
	return w.publish(ctx, func() (record, error) { return record{Header: Header{Kind: kindRoom, Room: room}}, nil }).Outcome
}

// Watch says whether the inbox wants a room or a thread.
func (w *Workspace) Watch(target string, wanted bool) error {
	err := w.checkRoom(target)
	if err != nil && isID(target) {
		var thread Thread
		thread, _, err = w.thread(target)
		target = thread.ID
	}
	if err != nil {
		return err
	}
	return w.changeSeat(func(s *seat) { s.Watches[target] = wanted })
}

func (f *Forum) checkRoom(name string) error {
	rooms, err := f.Rooms()
	if err == nil && !slices.ContainsFunc(rooms, func(room Room) bool { return room.Name == name }) {
		return fault.New("there is no room %q", text.Clip(name, 100)).WithHint("see `farm forum rooms`; `farm forum bind ROOM` creates one")
	}
	return err
}
