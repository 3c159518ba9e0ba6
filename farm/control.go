package farm

import (
	"context"
	"encoding/json"
	"net"
	"time"

	"farm/mux"
)

// A client writes one request to a supervisor's socket, and reads until the
// supervisor closes it.
type request struct {
	Op op `json:"op"`
	// An attached viewer goes on to send requests with these.
	Keys []byte    `json:"keys,omitempty"`
	Size *mux.Size `json:"size,omitempty"`
}

type op string

const (
	opWatch  op = "watch"  // a byte for each addition to the journal
	opStop   op = "stop"   // no reply
	opAttach op = "attach" // the terminal's output
)

func (r *Run) call(q request) (net.Conn, error) {
	conn, err := net.Dial("unix", r.socket)
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(conn).Encode(q); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *supervisor) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.answer(conn)
	}
}

func (s *supervisor) answer(conn net.Conn) {
	defer conn.Close()
	requests := json.NewDecoder(conn)
	var q request
	if requests.Decode(&q) != nil {
		return
	}
	switch q.Op {
	case opWatch:
		for {
			added := s.nextEvent()
			if _, err := conn.Write([]byte{'.'}); err != nil {
				return
			}
			<-added
		}
	case opStop:
		s.end(ending{Stopped, "it was told to stop"})
	case opAttach:
		s.attach(conn, requests)
	}
}

func (s *supervisor) attach(conn net.Conn, requests *json.Decoder) {
	s.viewers.Add(1)
	defer s.viewers.Done()
	ctx, detach := context.WithCancel(context.Background())
	go func() {
		defer detach()
		for {
			var q request
			if requests.Decode(&q) != nil {
				return
			}
			if q.Size != nil {
				s.terminal.Resize(*q.Size)
			}
			if len(q.Keys) > 0 {
				_ = s.terminal.Type(q.Keys) // Between turns, keys have nowhere to go.
			}
		}
	}()
	s.terminal.View(ctx, conn)
}

// awaitViewers lets viewers have the last lines, but not keep the supervisor alive.
func (s *supervisor) awaitViewers() {
	s.terminal.Close()
	done := make(chan struct{})
	go func() {
		s.viewers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(200 * time.Millisecond):
	}
}
