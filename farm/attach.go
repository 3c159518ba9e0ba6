package farm

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"

	"farm/internal/fault"
	"farm/mux"
)

// Attachment is a viewer's line to a run's terminal. Reading it yields what the terminal shows.
type Attachment struct {
	io.ReadCloser
	mu       sync.Mutex
	requests *json.Encoder
}

// Attach connects to the terminal of a live run.
func (r *Run) Attach() (*Attachment, error) {
	var conn net.Conn
	_, err := r.refresh()
	if err == nil && r.live {
		conn, err = r.call(request{Op: opAttach})
	}
	if conn == nil {
		return nil, errors.Join(r.notRunning(), err)
	}
	return &Attachment{ReadCloser: conn, requests: json.NewEncoder(conn)}, nil
}

// CheckAttachable refuses a run whose worker is not on farm's terminal, where keys would go nowhere.
func (r *Run) CheckAttachable() error {
	if r.live && r.agent != nil && r.agent.Exists() {
		return fault.New("the agent of task %s is in herdr pane %s", r.Task, r.pane).WithHint("go to that pane; `%s` shows its screen", r.command("peek"))
	}
	return nil
}

// Type sends keys to the worker.
func (a *Attachment) Type(keys []byte) error { return a.send(request{Keys: keys}) }

// Resize gives the worker's terminal the viewer's size.
func (a *Attachment) Resize(size mux.Size) error { return a.send(request{Size: &size}) }

func (a *Attachment) send(q request) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests.Encode(q)
}

// Superseded reports whether the task has gone on since this run last ended, or its records are gone.
func (r *Run) Superseded() bool {
	launched := r.launched
	_, err := r.catchUp()
	return err != nil || r.project.latestID(r.Task) != r.ID || !r.launched.Equal(launched) && !r.checkOnly
}
