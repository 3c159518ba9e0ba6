package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Server answers POST */chat/completions, */messages and */responses from a Script.
type Server struct {
	script Script

	mu       sync.Mutex
	failures map[*Step]int
	requests []Request
}

// Request is what a client sent in one call.
type Request struct {
	Model          string
	UserTurns      int
	Prompt         string // the last user message
	Authorization  string
	LastToolResult string
	Context        string // all text that the client added since the model's last answer
}

// NewServer returns a server that follows script.
func NewServer(script Script) *Server {
	return &Server{script: script, failures: map[*Step]int{}}
}

// Requests returns the calls so far, oldest first, the failed ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// protocol translates between one kind of client and the script.
type protocol struct {
	path  string
	read  func(requestBody) conversation
	write func(http.ResponseWriter, requestBody, Step, position)
}

var protocols = []protocol{
	{"/chat/completions", readChat, writeChat},
	{"/messages", readMessages, writeMessages},
	{"/responses", readResponses, writeResponses},
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(protocols, func(p protocol) bool { return strings.HasSuffix(r.URL.Path, p.path) })
	if r.Method != http.MethodPost || i < 0 {
		writeError(w, http.StatusNotFound, "only POST /chat/completions, /messages and /responses are served")
		return
	}
	var body requestBody
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		writeError(w, http.StatusBadRequest, "the request cannot be read: "+err.Error())
		return
	}

	c := protocols[i].read(body)
	step := Step{Say: sideAnswer}
	if !c.side {
		step = s.record(Request{
			Model: body.Model, UserTurns: c.at.userTurns, Prompt: c.prompt, LastToolResult: c.toolResult,
			Authorization: cmp.Or(r.Header.Get("Authorization"), r.Header.Get("X-Api-Key")),
			Context:       strings.Join(c.added, "\n"),
		}, c.at)
	}
	if step.Status != 0 {
		writeError(w, step.Status, step.Error)
		return
	}
	protocols[i].write(w, body, step, c.at)
}

// record keeps a request and returns the step that answers it.
func (s *Server) record(request Request, at position) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	return s.script.next(at, s.failures)
}
