package farm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/charmbracelet/x/ansi"

	"farm/internal/fault"
	"farm/mux"
)

// A client writes one request to a supervisor's socket, and reads until the
// supervisor closes it.
type request struct {
	Op     op             `json:"op"`
	Text   string         `json:"text,omitempty"`
	Rescue *RescueRequest `json:"rescue,omitempty"`
	// An attached viewer goes on to send requests with these.
	Keys []byte    `json:"keys,omitempty"`
	Size *mux.Size `json:"size,omitempty"`
}

type op string

const (
	opWatch  op = "watch"  // a byte for each addition to the journal
	opStop   op = "stop"   // no reply
	opTether op = "tether" // no reply; the run stops when the client is gone
	opAttach op = "attach" // the terminal's output
	opScreen op = "screen" // these three get one reply
	opSend   op = "send"
	opRescue op = "rescue"
)

type reply struct {
	Text string `json:"text,omitempty"`
	// Agent says that Text is an agent's interface, of which the log has little.
	Agent    bool         `json:"agent,omitempty"`
	Delivery Delivery     `json:"delivery,omitempty"`
	Refusal  *fault.Error `json:"refusal,omitempty"`
}

// ask makes a request that gets one reply. A refusal is also the error.
func (r *Run) ask(q request) (answer reply, err error) {
	conn, err := r.call(q)
	if err == nil {
		defer conn.Close()
		err = errors.Join(conn.SetDeadline(time.Now().Add(30*time.Second)), json.NewDecoder(conn).Decode(&answer))
	}
	if err != nil {
		return answer, fault.New("the supervisor of %s did not answer: %v", r.Task, err).WithHint("%s", r.command("status"))
	}
	if answer.Refusal != nil {
		return answer, answer.Refusal
	}
	return answer, nil
}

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
	case opTether:
		_, _ = io.Copy(io.Discard, conn) // However it ends, the client is gone.
		s.end(ending{Stopped, "the farm-fleet worker that started it is gone"})
	case opAttach:
		s.attach(conn, requests)
	case opScreen:
		_, _ = conn.Write(Encode(s.showScreen())) // Here and below, the client reports a lost reply.
	case opSend:
		_, _ = conn.Write(Encode(s.accept(q.Text)))
	case opRescue:
		_, _ = conn.Write(Encode(s.rescue(*q.Rescue)))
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
			// A terminal also answers queries by itself, in escape codes. Between turns, keys have nowhere to go.
			if len(q.Keys) > 0 && s.terminal.Type(q.Keys) == nil && ansi.Strip(string(q.Keys)) != "" {
				s.typed.Store(true)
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
